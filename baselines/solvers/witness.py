"""What KALE and DrMMD share. Each fits masses u on the target's points, and has the witness

    h = (μ_p − Σ u_j φ(y_j))/λ

Only k(y, y) is replaced by its low-rank factor. The source enters through exact kernel sums, so
it may lie anywhere, and nothing is factorised again when it moves.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.pair_sums import Charges, Pairs
from kkl.clouds import Cloud
from kkl.divergence import Wanted
from kkl.errors import InputError, require_between
from kkl.kernels import Kernel
from kkl.low_rank.features import select_landmarks
from kkl.numerics.distances import spread_sample
from kkl.numerics.memory import available_memory, fits

# Rounding and the factor's residual enter the value at about 1e-14/λ.
SMALLEST_REGULARISATION, LARGEST_REGULARISATION = 1e-7, 1e12
# The factor, the Hessian's two copies of it, and the matrices of size r × r.
BYTES_PER_FEATURE = 8 * 8
# The largest rank of a target whose whole Gram matrix does not fit.
MAX_RANK = 2048


def require_regularisation(value: float) -> None:
    require_between("regularisation", value, SMALLEST_REGULARISATION, LARGEST_REGULARISATION)


class Fit(NamedTuple):
    """The inner problem's minimum, its minimiser u, and how far that may be from optimal."""

    value: float
    masses: Tensor
    gap: float = 0.0


#: Solves the inner problem, given μ_p at the target's points and ‖μ_p‖².
InnerSolver = Callable[[Tensor, float], Fit]


class Witness:
    """The witness against one target. Weightless points of the target take no part in the fit."""

    def __init__(self, kernel: Kernel, regularisation: float, y: Cloud) -> None:
        self.interaction, self.regularisation, self.y = interaction_of(kernel), regularisation, y
        self.points, self.weights = y.points[y.weights > 0], y.weights[y.weights > 0]
        self.features = gram_factor(kernel, self.points)

    @torch.inference_mode()  # a sixth of a small flow's time is autograd's bookkeeping otherwise
    def fit(
        self, x: Cloud, solve: InnerSolver, wanted: Wanted
    ) -> tuple[Fit, Tensor | None, Tensor | None]:
        """The inner solution, and the fields of h at x and at y where they are wanted."""
        both, n = torch.cat([x.points, self.points]), len(x.points)
        pairs = Pairs(self.interaction, x.points, both)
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


class Hessian:
    """I + F Fᵀ U/λ for masses U = diag(u), inverted in the r dimensions of the features.

    By Woodbury's identity the inverse is I − F (λ + Fᵀ U F)⁻¹ Fᵀ U.
    """

    def __init__(self, features: Tensor, masses: Tensor, regularisation: float) -> None:
        inner = features.T @ (masses[:, None] * features)
        inner.diagonal().add_(regularisation)
        factor = torch.linalg.cholesky(inner)
        self.whitened = torch.linalg.solve_triangular(factor.T, features, upper=True, left=False)
        self.masses = masses

    def newton_step(self, residual: Tensor) -> Tensor:
        """Minus the inverse, applied to `residual`."""
        projected = (self.masses * residual) @ self.whitened
        return torch.addmv(residual, self.whitened, projected, beta=-1)


def gram_factor(kernel: Kernel, points: Tensor) -> Tensor:
    """F of shape (m, r) with k(y, y) = F Fᵀ to rounding, unless that would not fit in memory."""
    m = max_rank = len(points)
    selection = None
    if not fits(BYTES_PER_FEATURE * m**2, points.device):
        max_rank = min(MAX_RANK, available_memory(points.device) // (BYTES_PER_FEATURE * m))
    # A sample shows in seconds that the rank is too high, where all points would take minutes.
    sample = points[spread_sample(m, 2 * max_rank + 1)]
    if len(sample) == m or select_landmarks(sample, kernel, max_rank=max_rank):
        selection = select_landmarks(points, kernel, max_rank=max_rank)
    if selection is None:
        largest = math.isqrt(available_memory(points.device) // BYTES_PER_FEATURE)
        raise InputError(
            f"the Gram matrix of {m:,} target points under {kernel!r} has a rank above "
            f"{max_rank:,}, and at full rank only about {largest:,} points fit on {points.device}. "
            "Subsample the target, or lower the rank with a wider or smoother kernel."
        )
    return selection[1].T.contiguous()
