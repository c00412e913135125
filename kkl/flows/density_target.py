"""A density known up to a constant, as a target of importance-weighted points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import softmax
from torch import Tensor

from kkl.errors import InputError, NotApplicable, require_between, require_count
from kkl.flows.method import Target
from kkl.laws import Array, Law, Normal
from kkl.numerics.memory import require_memory

LogDensity = Callable[[Tensor], Tensor]

# The user's proposal keeps this share of the draws. No weight then exceeds 1/share times what it
# would be without adaptation, whatever the fitted normal law misses.
DEFENSIVE_SHARE = 0.25
# The fitted law's covariance is widened, since a proposal with light tails has wild weights.
WIDENING = 2.0
# Points lighter than this share of a typical weight are thinned. They lie far out, where each adds
# to the Gram matrix's rank, and thinning lowers the effective sample size by this share at most.
LIGHT = 0.1
CHUNK = 4096
BYTES_PER_COORDINATE = 8 * 8


@dataclass(frozen=True, init=False, eq=False, repr=False)
class DensityTarget(Target):
    """Points y_j drawn from a proposal r, with weights ∝ q(y_j)/r(y_j), and the score of q.

    This is an approximation of q, about as good as `effective_sample_size` independent draws.
    No weight can reveal a mode that the proposal never visits.

    Args:
        log_density: log q up to a constant, a torch function from (k, d) points to (k,) values. It
            is −∞ where q is 0.
        proposal: A law that covers q, such as a prior or a wide `kkl.laws.Normal`.
        size: The number of draws in each round.
        rounds: How often a widened normal law is fitted to the weighted draws. It gives three
            quarters of the next draw, and only the last draw is kept.
        least_effective: The effective sample size, (Σ w)²/Σ w², below which the weights are
            refused.
        seed: The seed of the draws.
        device: Where the points are kept.
    """

    density_evaluations: int

    def __init__(
        self,
        log_density: LogDensity,
        proposal: Law,
        size: int = 2000,
        rounds: int = 4,
        least_effective: float = 100,
        seed: int = 0,
        device: str | torch.device = "cpu",
    ) -> None:
        if not callable(log_density):
            raise InputError(f"log_density must be a function of points, got {log_density!r}")
        if not isinstance(proposal, Law):
            raise InputError(f"proposal must be a law such as kkl.laws.Normal, got {proposal!r}")
        require_count("size", size, least=10)
        require_count("rounds", rounds, least=0)
        require_between("least_effective", least_effective, 1, size)
        require_count("seed", seed, least=0)

        require_memory(
            BYTES_PER_COORDINATE * size * proposal.dimension,
            torch.device("cpu"),
            f"a density target of {size:,} draws",
            "Lower its size.",
        )

        rng = np.random.default_rng(seed)
        points = proposal.stratified(size, rng)
        logs = _evaluate(log_density, points, device) - proposal.log_density(points)
        for _ in range(rounds):
            points, log_proposal = _draw_mixed(proposal, _fit_normal(points, logs), size, rng)
            logs = _evaluate(log_density, points, device) - log_proposal

        weights = softmax(logs)
        effective = effective_sample_size(weights)
        if effective < least_effective:
            raise InputError(
                "the importance weights have collapsed: the effective sample size must be at least "
                f"{least_effective:g}, got {effective:.1f} of {size} draws. Give a proposal closer "
                "to the density, or raise size or rounds."
            )
        weights = _thin(weights, LIGHT / effective, rng)
        kept = weights > 0
        super().__init__(
            torch.as_tensor(points[kept], device=device),
            torch.as_tensor(weights[kept], device=device),
            score=partial(_score, log_density),
        )
        object.__setattr__(self, "density_evaluations", size * (rounds + 1))

    @property
    def effective_sample_size(self) -> float:
        """(Σ w)²/Σ w² of the weights that are kept."""
        return effective_sample_size(self.weights.cpu().numpy())

    def __repr__(self) -> str:
        return (
            f"DensityTarget({len(self.points)} weighted points, effective sample size "
            f"{self.effective_sample_size:.0f}, {self.density_evaluations} density evaluations)"
        )


def effective_sample_size(weights: Array) -> float:
    """Kish's (Σ w)²/Σ w²: the number of points for equal weights, and 1 when one has them all."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _evaluate(log_density: LogDensity, points: Array, device: str | torch.device) -> Array:
    chunks = []
    with torch.no_grad():
        for chunk in torch.tensor(points, device=device).split(CHUNK):
            values = torch.as_tensor(log_density(chunk), dtype=torch.float64)
            if values.shape != chunk.shape[:1]:
                raise InputError(
                    f"log_density must return one value per point, of shape ({len(chunk)},), "
                    f"got shape {tuple(values.shape)}"
                )
            chunks.append(values.cpu().numpy())
    logs = np.concatenate(chunks)
    if len(wrong := np.flatnonzero(~(logs < np.inf))):
        raise InputError(
            f"log_density must be finite or -inf, got {logs[wrong[0]]} at {points[wrong[0]]}"
        )
    if (positive := np.isfinite(logs).sum()) <= points.shape[1]:
        raise InputError(
            f"the density must be above 0 on the proposal's draws, got {positive} such draws of "
            f"{len(logs)}. Give a proposal that covers it."
        )
    return logs


def _fit_normal(points: Array, logs: Array) -> Normal:
    """Match the moments, under weights flattened until enough points count to estimate them."""
    positive = np.isfinite(logs)
    points, logs = points[positive], logs[positive]
    enough = min(max(20 * points.shape[1], len(points) / 100), len(points) / 2)

    def surplus(log_power: float) -> float:
        return effective_sample_size(softmax(np.exp(log_power) * logs)) - enough

    power = 1.0 if surplus(0) >= 0 else np.exp(brentq(surplus, -720, 0, xtol=1e-2))
    weights = softmax(power * logs)
    covariance = np.atleast_2d(np.cov(points.T, aweights=weights))
    return Normal(weights @ points, WIDENING * covariance)


def _draw_mixed(
    proposal: Law, fitted: Law, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draws from the mixture of both laws, and its log density at them."""
    own = round(DEFENSIVE_SHARE * size)
    points = np.concatenate([proposal.stratified(own, rng), fitted.stratified(size - own, rng)])
    return points, np.logaddexp(
        np.log(own / size) + proposal.log_density(points),
        np.log(1 - own / size) + fitted.log_density(points),
    )


def _thin(weights: Array, least: float, rng: np.random.Generator) -> Array:
    """Round each weight below `least` up to it or down to 0, keeping its expectation."""
    light = weights < least
    steps = np.floor(rng.random() + np.cumsum(weights * light) / least)
    return np.where(light, least * np.diff(steps, prepend=0), weights)


def _score(log_density: LogDensity, x: Tensor) -> Tensor:
    tracked = x.requires_grad and torch.is_grad_enabled()
    with torch.enable_grad():
        x = x if tracked else x.detach().requires_grad_()
        values = log_density(x)
        if not (isinstance(values, Tensor) and values.requires_grad):
            raise NotApplicable("the score needs a log_density that torch can differentiate")
        return torch.autograd.grad(values.sum(), x, create_graph=tracked)[0]
