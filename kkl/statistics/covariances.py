"""A divergence of kernel covariances under many splits, in time linear in the points.

The covariances are truncated to the leading kernel principal components of the pool, and to the
direction beyond those in which the split's mean embeddings differ. The mass that is still missed
makes one more diagonal entry. Such a truncation can only lower KKL or the trace distance.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from kkl.kernels import Kernel
from kkl.low_rank.features import EXACT_RESIDUAL, Basis, landmarks_of_gram, own_gram, residuals
from kkl.numerics.linalg import row_products, solve_lower, spectrum
from kkl.statistics.splits import Splits, SplitValues

#: The divergence of each pair in two stacks of matrices, each of shape (B, r, r).
OfCovariances: TypeAlias = Callable[[Tensor, Tensor], Tensor]

# Between these, √(n + m) components are kept. More add noise and time, but little power.
LEAST_RANK, MOST_RANK = 16, 32
# The components may miss this much of a point, and still count as exact.
_EXACT = 100 * EXACT_RESIDUAL
# The absolute error that rounding leaves in a divergence of matrices of trace 1.
_ROUNDING = 1e-13
_PART = 512
_TINY = 1e-100


class _Components(NamedTuple):
    """The pool's kernel principal components, as orthonormal columns in a basis."""

    basis: Basis
    leading: Tensor
    others: Tensor

    def along(self, splits: Splits) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Each part of the pool, with its Gram matrix from the landmarks and leading features."""
        coefficients = self.basis.on_landmarks(self.leading).T
        for part in splits.parts(_PART):
            gram = self.basis.kernel.gram(self.basis.landmarks, splits.points[part])
            yield part, gram, coefficients @ gram


def covariance_values(
    splits: Splits, kernel: Kernel, of_covariances: OfCovariances, symmetric: bool
) -> SplitValues:
    """The divergence of the truncated covariances under each split."""
    components = _components(splits, kernel)
    rank = components.leading.shape[1]
    pair = splits.points.new_zeros(2, len(splits), rank + 2, rank + 2)
    pair[..., :rank, :rank], differences, missed = _leading_blocks(splits, components)
    if missed > _EXACT:
        last = _last_rows(splits, components, differences)
        pair[..., rank, :-1] = pair[..., :-1, rank] = last
    pair[..., -1, -1] = (1 - pair.diagonal(0, -2, -1).sum(-1)).clamp_(min=0) * (missed > _EXACT)
    p, q = pair
    backward = None if symmetric else of_covariances(q, p)
    return SplitValues(of_covariances(p, q), backward, missed <= _EXACT, _ROUNDING)


def _components(splits: Splits, kernel: Kernel) -> _Components:
    points = splits.points[: splits.landmark_count]
    basis, features = landmarks_of_gram(points, kernel, own_gram(points, kernel), EXACT_RESIDUAL)
    vectors = spectrum(row_products(features * splits.totals[: len(points)].sqrt())).vectors
    rank = min(max(LEAST_RANK, math.isqrt(sum(splits.sizes))), MOST_RANK)
    if len(splits.points) <= MOST_RANK:
        rank = MOST_RANK
    return _Components(basis, vectors[:, -rank:], vectors[:, :-rank])


def _leading_blocks(splits: Splits, components: _Components) -> tuple[Tensor, Tensor, float]:
    """The samples' covariances in the leading components, of shape (2, B, r, r).

    With them come the differences of the mean embeddings at the landmarks, and the largest part
    of a point that those components miss.
    """
    (size, rank), like = components.leading.shape, splits.points
    rows, columns = torch.tril_indices(rank, rank, device=like.device)
    first, pooled = like.new_zeros(len(splits), len(rows)), like.new_zeros(len(rows))
    differences, missed = like.new_zeros(size, len(splits)), 0.0
    for part, gram, features in components.along(splits):
        products = features[rows].mul_(features[columns])
        first.addmm_(splits.first(part), products.T)
        pooled.addmv_(products, splits.totals[part])
        differences.addmm_(gram, splits.charges(part).T)
        missed = max(missed, float(residuals(features).max()))
    blocks = like.new_empty(2, len(splits), rank, rank)
    entries = torch.stack([first / splits.sizes[0], (pooled - first) / splits.sizes[1]])
    blocks[..., rows, columns] = blocks[..., columns, rows] = entries
    return blocks, differences, missed


def _last_rows(splits: Splits, components: _Components, differences: Tensor) -> Tensor:
    """The covariances of each split's own direction with the components, and then with itself.

    Without it, a difference that is finer than the leading components would never be seen.
    """
    basis, leading, others = components
    rows = leading.new_zeros(2, len(splits), leading.shape[1] + 1)
    beyond = others.T @ solve_lower(basis.factor, differences)
    coefficients = basis.on_landmarks(others @ (beyond / beyond.norm(dim=0).clamp_(min=_TINY))).T
    for part, gram, features in components.along(splits):
        own, counts = coefficients @ gram, splits.first(part)
        for row, weights in zip(rows, (counts, splits.totals[part] - counts), strict=True):
            weighted = weights.mul_(own)
            row[:, :-1] += weighted @ features.T
            row[:, -1] += weighted.mul_(own).sum(1)
    return rows / rows.new_tensor(splits.sizes)[:, None, None]


def kkl_of_covariances(p: Tensor, q: Tensor, alpha: float) -> Tensor:
    """Tr p (log p − log(α p + (1 − α) q)) for each pair of two stacks."""
    own = torch.linalg.eigvalsh(p).clamp_(min=0)
    mixed, vectors = torch.linalg.eigh(torch.lerp(q, p, alpha))
    shares = (p @ vectors).mul_(vectors).sum(-2).clamp_(min=0)
    # Rounding must not take the mixture below α p.
    logs = mixed.maximum(alpha * shares).clamp_(min=_TINY).log_()
    values: Tensor = torch.xlogy(own, own).sum(-1) - (shares * logs).sum(-1)
    return values.clamp_(0, -math.log(alpha))
