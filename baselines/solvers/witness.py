"""What KALE and DrMMD share. Each fits masses u on the target's points, and has the witness

    h = (μ_p − Σ u_j φ(y_j))/λ

Only k(y, y) is ever replaced by a low-rank factor. The source enters through exact kernel sums, so
it may lie anywhere, and nothing is factorised again when it moves.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.pair_sums import Charges, Pairs
from kkl.baselines.solvers.target_gram import TargetGram
from kkl.clouds import Cloud
from kkl.errors import require_between
from kkl.evaluation import Wanted
from kkl.kernel_terms import charge_term
from kkl.kernels import Kernel

# Rounding and the factor's residual enter the value at about 1e-14/λ.
SMALLEST_REGULARISATION, LARGEST_REGULARISATION = 1e-7, 1e12
# The source's kernel values serve twice, and are kept in between if they fill no more tiles.
KEPT_TILES = 8


def require_regularisation(value: float) -> None:
    require_between("regularisation", value, SMALLEST_REGULARISATION, LARGEST_REGULARISATION)


class Fit(NamedTuple):
    """The inner problem's minimum, its minimiser u, and how far that may be from optimal."""

    value: float
    masses: Tensor
    gap: float = 0.0


#: Solves the inner problem, given μ_p at the target's points and ‖μ_p‖².
InnerSolver = Callable[[Tensor, float], Fit]


class WitnessFunction:
    """The witness against one target. Weightless points of the target take no part in the fit."""

    def __init__(self, kernel: Kernel, regularisation: float, y: Cloud) -> None:
        self.interaction, self.regularisation, self.y = interaction_of(kernel), regularisation, y
        self.points, self.weights = y.points[y.weights > 0], y.weights[y.weights > 0]
        self.gram = TargetGram(kernel, self.points, regularisation)

    @torch.inference_mode()  # a sixth of a small flow's time is autograd's bookkeeping otherwise
    def fit(
        self, x: Cloud, solve: InnerSolver, wanted: Wanted
    ) -> tuple[Fit, Tensor | None, Tensor | None]:
        """The inner solution, and the fields of h at x and at y where they are wanted."""
        both, n = torch.cat([x.points, self.points]), len(x.points)
        pairs = Pairs(self.interaction, x.points, both, kept_tiles=KEPT_TILES)
        embedding = pairs.at_y(Charges(x.weights))[0]
        fit = solve(embedding[n:], float(embedding[:n] @ x.weights))

        weights = torch.cat([x.weights, -fit.masses]).div_(self.regularisation)
        at_x = at_y = None
        if wanted.x_gradient or wanted.x_variation:
            at_x = pairs.at_x(Charges(weights, wanted.x_gradient))
        if wanted.y_gradient or wanted.y_variation:
            pairs = Pairs(self.interaction, self.y.points, both)
            at_y = pairs.at_x(Charges(weights, wanted.y_gradient))
        return fit, at_x, at_y

    def kernel_term(self, x: Cloud, solve: InnerSolver, live: Kernel) -> Tensor:
        """The term of ‖μ_p − Σ u φ‖²/λ. The masses u are optimal, so their change costs nothing."""
        points, masses = torch.cat([x.points, self.points]), self.fit(x, solve, Wanted())[0].masses
        term = charge_term(self.gram.kernel, points, torch.cat([x.weights, -masses]), live)
        return term / self.regularisation
