"""A divergence of kernel covariances under many splits, in time linear in the points.

The covariances are truncated to the leading kernel principal components of the pool, and to two
more directions that each split chooses. The mass that is still missed makes one more diagonal
entry. Such a truncation can only lower KKL or the trace distance.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from kkl.kernel_kl.ceiling import kkl_ceiling
from kkl.kernels import Kernel
from kkl.low_rank.features import EXACT_RESIDUAL, Basis, landmarks_of_gram, own_gram, residuals
from kkl.numerics.linalg import row_products, solve_lower, spectrum
from kkl.statistics.landmarks import PROPOSALS, landmark_count, spread_landmarks
from kkl.statistics.splits import Splits, SplitValues

#: The divergence of each pair in two stacks of matrices, each of shape (B, r, r).
OfCovariances: TypeAlias = Callable[[Tensor, Tensor], Tensor]

# Between these, √(n + m) components are kept. More add noise and time, but little power.
_LEAST_RANK, _MOST_RANK = 14, 24
#: Up to this many distinct points, nothing is truncated.
UNTRUNCATED_POINTS = 32
# The components may miss this much of a point, and still count as exact.
_EXACT = 100 * EXACT_RESIDUAL
# The absolute error that rounding leaves in a divergence of matrices of trace 1.
_ROUNDING = 1e-13
_PART = 256
_TINY = 1e-300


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
    pair, means, missed = _leading_blocks(splits, components)
    if missed > _EXACT:
        rows = _rows_along(_own_directions(components, means), splits, components)
        rank, size = pair.shape[-1], rows.shape[-1]
        pair = torch.nn.functional.pad(pair, (0, size + 1 - rank) * 2)
        pair[..., rank:size, :size], pair[..., :size, rank:size] = rows, rows.mT
        pair[..., size, size] = (1 - pair.diagonal(0, -2, -1).sum(-1)).clamp_(min=0)
    p, q = pair
    backward = None if symmetric else of_covariances(q, p)
    return SplitValues(of_covariances(p, q), backward, missed <= _EXACT, _ROUNDING)


def _components(splits: Splits, kernel: Kernel) -> _Components:
    points = spread_landmarks(splits.points, kernel.gram, landmark_count(splits.points))
    basis, features = landmarks_of_gram(points, kernel, own_gram(points, kernel), EXACT_RESIDUAL)
    if len(points) < len(splits.points):
        features = basis.features(splits.points[:PROPOSALS])
    vectors = spectrum(row_products(features * splits.totals[:PROPOSALS].sqrt())).vectors
    rank = min(max(_LEAST_RANK, math.isqrt(sum(splits.sizes))), _MOST_RANK)
    if len(splits.points) <= UNTRUNCATED_POINTS:
        rank = UNTRUNCATED_POINTS
    return _Components(basis, vectors[:, -rank:], vectors[:, :-rank])


def _leading_blocks(splits: Splits, components: _Components) -> tuple[Tensor, Tensor, float]:
    """The samples' covariances in the leading components, of shape (2, B, r, r).

    With them come their mean embeddings at the S landmarks, of shape (2, B, S), and the largest
    part of a point that those components miss.
    """
    (size, rank), like = components.leading.shape, splits.points
    rows, columns = torch.tril_indices(rank, rank, device=like.device)
    first, pooled = like.new_zeros(len(splits), len(rows) + size), like.new_zeros(len(rows) + size)
    work, missed = like.new_empty(len(pooled), _PART), 0.0
    for part, gram, features in components.along(splits):
        terms = work[:, : gram.shape[1]]
        *products, rest = terms.split([*range(1, rank + 1), size])
        for index, row in enumerate(products):
            torch.mul(features[: index + 1], features[index], out=row)
        rest.copy_(gram)
        first.addmm_(splits.first(part), terms.T)
        pooled.addmv_(terms, splits.totals[part])
        missed = max(missed, float(residuals(features).max()))
    both = torch.stack([first / splits.sizes[0], (pooled - first) / splits.sizes[1]])
    entries, means = both.split([len(rows), size], dim=-1)
    blocks = like.new_empty(2, len(splits), rank, rank)
    blocks[..., rows, columns] = blocks[..., columns, rows] = entries
    return blocks, means, missed


def _own_directions(components: _Components, means: Tensor) -> Tensor:
    """Up to two orthonormal directions beyond the components, as (B, 2, S) coefficients.

    The difference of the mean embeddings shows a wide, faint change, such as a shift in many
    dimensions. The landmark at which they differ most shows a local one, such as a lost mode.
    """
    basis, _, others = components
    roots = means.clamp(min=0).sqrt_()
    peaks = (roots[0] - roots[1]).abs_().argmax(1)
    difference = solve_lower(basis.factor, (means[0] - means[1]).T).T
    beyond = torch.stack([difference, basis.factor[peaks]], dim=1) @ others
    directions = torch.linalg.qr(beyond.mT).Q.mT @ others.T
    return basis.on_landmarks(directions.flatten(0, 1).T).T.contiguous().view_as(directions)


def _rows_along(directions: Tensor, splits: Splits, components: _Components) -> Tensor:
    """The samples' covariances of each direction with the components, and then the directions."""
    count, rank = directions.shape[1], components.leading.shape[1]
    rows = directions.new_zeros(2, len(splits), count, rank + count)
    for part, gram, features in components.along(splits):
        own, counts = directions @ gram, splits.first(part)
        for row, weights in zip(rows, (counts, splits.totals[part] - counts), strict=True):
            weighted = own * weights[:, None]
            row[..., :rank] += weighted @ features.T
            row[..., rank:] += weighted @ own.mT
    return rows / rows.new_tensor(splits.sizes).view(2, 1, 1, 1)


def kkl_of_covariances(p: Tensor, q: Tensor, alpha: float) -> Tensor:
    """Tr p (log p − log(α p + (1 − α) q)) for each pair of two stacks."""
    own = torch.linalg.eigvalsh(p).clamp_(min=0)
    mixed, vectors = torch.linalg.eigh(torch.lerp(q, p, alpha))
    shares = (p @ vectors).mul_(vectors).sum(-2).clamp_(min=0)
    # Rounding must not take the mixture below α p.
    logs = mixed.maximum(alpha * shares).clamp_(min=_TINY).log_()
    values: Tensor = torch.xlogy(own, own).sum(-1) - (shares * logs).sum(-1)
    return values.clamp_(0, kkl_ceiling(alpha))
