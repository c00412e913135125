"""A Bayesian logistic regression small enough for quadrature to give its posterior exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from kkl.errors import InputError, require_count, require_positive
from kkl.laws import Array, Law, even_cube, finite_array

# The grid starts this many prior deviations wide, and zooms in on the cells that hold any mass.
PRIOR_DEVIATIONS = 8
ZOOMS = 3
NEGLIGIBLE_LOG_RATIO = -25


class PosteriorGrid(NamedTuple):
    """The midpoint rule: each axis's edges, the cells' masses, and log ∫ prior · likelihood."""

    edges: Array
    masses: Array
    log_evidence: float


@dataclass(frozen=True)
class LogisticPosterior(Law):
    """The law of (intercept, slope) given outcomes with P(1) = sigmoid(intercept + slope · input).

    The prior is N(0, prior_deviation² I). Draws invert the distribution function on a grid of
    `cells` × `cells`, so they involve no Markov chain and no importance weights.
    """

    inputs: Any
    outcomes: Any
    prior_deviation: float
    cells: int = 256

    def __post_init__(self) -> None:
        inputs = finite_array("inputs", self.inputs, 1)
        outcomes = finite_array("outcomes", self.outcomes, 1)
        if outcomes.shape != inputs.shape or not np.isin(outcomes, (0, 1)).all():
            raise InputError(f"outcomes must be {len(inputs)} zeros or ones, got {self.outcomes!r}")
        require_positive("prior_deviation", self.prior_deviation)
        require_count("cells", self.cells, least=16)

    @property
    def dimension(self) -> int:
        return 2

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        design = x.new_tensor(self._signed_design)
        score = (-x @ design.T).sigmoid() @ design - x / self.prior_deviation**2
        return self._log_joint(x) - self.grid.log_evidence, score

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._from_square(rng.random((n, 2)))

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        return self._from_square(even_cube(n, 2, rng))

    @cached_property
    def grid(self) -> PosteriorGrid:
        reach = PRIOR_DEVIATIONS * self.prior_deviation
        low, high = np.full(2, -reach), np.full(2, reach)
        for _ in range(ZOOMS):
            edges, widths = np.linspace(low, high, self.cells + 1).T, (high - low) / self.cells
            nodes = torch.cartesian_prod(*torch.tensor(edges[:, :-1] + widths[:, None] / 2))
            logs = self._log_joint(nodes).numpy()
            held = nodes.numpy()[logs > logs.max() + NEGLIGIBLE_LOG_RATIO]
            low, high = held.min(axis=0) - 2 * widths, held.max(axis=0) + 2 * widths
        total = logsumexp(logs)
        masses = np.exp(logs - total).reshape(self.cells, self.cells)
        return PosteriorGrid(edges, masses, float(total + np.log(widths).sum()))

    @cached_property
    def _signed_design(self) -> Array:
        """Rows ±(1, input), with the sign of the outcome."""
        signs = 2 * np.asarray(self.outcomes, dtype=np.float64) - 1
        return np.stack([signs, signs * np.asarray(self.inputs)], axis=1)

    def _log_joint(self, x: Tensor) -> Tensor:
        variance = self.prior_deviation**2
        log_prior = -x.square().sum(dim=1) / (2 * variance) - float(np.log(2 * np.pi * variance))
        margins = x @ x.new_tensor(self._signed_design).T
        return log_prior + torch.nn.functional.logsigmoid(margins).sum(dim=1)

    def _from_square(self, uniform: Array) -> Array:
        """The intercept from its marginal, and then the slope given the intercept's cell."""
        (intercept_edges, slope_edges), masses, _ = self.grid
        intercepts = _quantile(uniform[:, 0], masses.sum(axis=1), intercept_edges)
        rows = np.searchsorted(intercept_edges[1:-1], intercepts)
        slopes = np.empty_like(intercepts)
        for row in np.unique(rows):
            slopes[rows == row] = _quantile(uniform[rows == row, 1], masses[row], slope_edges)
        return np.stack([intercepts, slopes], axis=1)


def _quantile(levels: Array, masses: Array, edges: Array) -> Array:
    return np.asarray(np.interp(levels * masses.sum(), np.append(0, masses.cumsum()), edges))
