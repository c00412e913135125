"""A target's Gram matrix K, and the systems I + K U/λ in it, for masses U = diag(u)."""

from functools import cached_property

import torch
from torch import Tensor

from kkl.errors import InputError
from kkl.kernels import Kernel
from kkl.low_rank.features import landmarks_of_gram, own_gram, select_landmarks
from kkl.low_rank.limits import largest_whole, rank_limit
from kkl.numerics.distances import spread_sample

# Above this share of the points as its rank, K costs less whole than as a factor.
LOW_RANK_SHARE = 1 / 3
# Below this many operations, factorising with all features costs less than any iteration.
CHEAP_FACTORISATION = 4e6
# A feature whose mean square is below this share of λ is left to conjugate gradients.
WEAK_FEATURE = 0.5
# They stop when the squared residual has shrunk by this much.
CG_CONTRACTION, CG_STEPS = 1e-5, 50


class TargetGram:
    """K to rounding: as `whole`, or if its rank is low as F Fᵀ for the `features` F."""

    def __init__(self, kernel: Kernel, points: Tensor, regularisation: float) -> None:
        self.kernel, self.points, self.regularisation = kernel, points, regularisation
        self.factor = _low_rank_factor(kernel, points)
        self.whole = own_gram(points, kernel) if self.factor is None else None

    @cached_property
    def features(self) -> Tensor:
        """F, of shape (m, r). Beside `whole`, only the features that matter at this λ."""
        if self.whole is None:
            assert self.factor is not None
            return self.factor
        residual = min(0.1 * self.regularisation, 0.5)
        return landmarks_of_gram(self.points, self.kernel, self.whole.clone(), residual)[1].T

    @cached_property
    def squares(self) -> Tensor:
        return self.features.square()

    def times(self, vector: Tensor) -> Tensor:
        if self.whole is None:
            return self.features @ (vector @ self.features)
        return self.whole @ vector


class FeatureHessian:
    """I + F Fᵀ U/λ. By Woodbury's identity its inverse is I − F (λ + Fᵀ U F)⁻¹ Fᵀ U."""

    def __init__(self, features: Tensor, masses: Tensor, regularisation: float) -> None:
        inner = features.T @ (masses[:, None] * features)
        inner.diagonal().add_(regularisation)
        self.features, self.masses, self.factor = features, masses, torch.linalg.cholesky(inner)

    def solve(self, right: Tensor) -> Tensor:
        projected = _cholesky_solve(self.factor, (self.masses * right) @ self.features)
        return torch.addmv(right, self.features, projected, alpha=-1)


class WholeHessian:
    """I + K U/λ for positive masses, by a factor of λ + √U K √U."""

    def __init__(self, gram: Tensor, masses: Tensor, regularisation: float) -> None:
        self.roots, self.regularisation = masses.sqrt(), regularisation
        inner = (gram * self.roots).mul_(self.roots[:, None])
        inner.diagonal().add_(regularisation)
        self.factor = torch.linalg.cholesky(inner)

    def solve(self, right: Tensor) -> Tensor:
        return _cholesky_solve(self.factor, self.roots * right) * (self.regularisation / self.roots)


class Hessian:
    """I + K U/λ for masses that will soon change, solved as well as a Newton step needs.

    The masses sum to about 1, so few eigenvalues of K U exceed λ, whatever the rank of K. Only
    the features that make those are factorised, and conjugate gradients see to the others.
    """

    def __init__(self, gram: TargetGram, masses: Tensor, regularisation: float) -> None:
        self.gram, self.masses, self.regularisation = gram, masses, regularisation
        features = gram.features
        if features.numel() * features.shape[1] > CHEAP_FACTORISATION:
            strong = masses @ gram.squares > WEAK_FEATURE * regularisation
            features = features.T[strong].T
        self.is_exact = gram.whole is None and features.shape == gram.features.shape
        self.rough = FeatureHessian(features, masses, regularisation)

    def newton_step(self, residual: Tensor) -> Tensor:
        """Minus the inverse, applied to `residual`."""
        left, masses = -residual, self.masses
        direction = self.rough.solve(left)
        if self.is_exact:
            return direction
        # Both operators are symmetric in the inner product that the masses weight.
        step, enough = torch.zeros_like(left), CG_CONTRACTION * float(masses @ left.square())
        product = float((masses * left) @ direction)
        for _ in range(CG_STEPS):
            if not product > 0:
                break
            pushed = masses * direction
            image = torch.add(direction, self.gram.times(pushed), alpha=1 / self.regularisation)
            length = product / float(pushed @ image)
            step.add_(direction, alpha=length)
            left.sub_(image, alpha=length)
            if float(masses @ left.square()) <= enough:
                break
            solved = self.rough.solve(left)
            last, product = product, float((masses * left) @ solved)
            direction = solved.add_(direction, alpha=product / last)
        # Light points hardly count in that product. This settles them, and moves the others little.
        return step + self.rough.solve(left)


def _cholesky_solve(factor: Tensor, right: Tensor) -> Tensor:
    """Unlike torch's own, it does not copy the factor."""
    half = torch.linalg.solve_triangular(factor, right[:, None], upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.T, half, upper=True)
    return solution[:, 0]


def _low_rank_factor(kernel: Kernel, points: Tensor) -> Tensor | None:
    """F with K = F Fᵀ to rounding, or None if K serves better whole."""
    m = len(points)
    max_rank = rank_limit(m, points.device, kept=True)
    if max_rank >= m:
        low_rank = m if m**3 <= CHEAP_FACTORISATION else int(LOW_RANK_SHARE * m)
        selection = select_landmarks(points, kernel, max_rank=low_rank)
        return None if selection is None else selection[1].contiguous().T
    # A sample shows in seconds that the rank is too high, where all points would take minutes.
    sample = points[spread_sample(m, 2 * max_rank + 1)]
    promising = len(sample) == m or select_landmarks(sample, kernel, max_rank=max_rank)
    if promising and (selection := select_landmarks(points, kernel, max_rank=max_rank)):
        return selection[1].contiguous().T
    raise InputError(
        f"the Gram matrix of {m:,} target points under {kernel!r} has a rank above {max_rank:,}, "
        f"and at full rank only about {largest_whole(points.device):,} points fit on "
        f"{points.device}. Subsample the target, or lower the rank with a wider or smoother kernel."
    )
