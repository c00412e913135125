"""A divergence of kernel covariances under many splits, in time linear in the points.

The covariances keep the leading kernel principal components of the pool, and the mass that those
miss as one more diagonal entry. Such a truncation can only lower KKL or the trace distance.
"""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from kkl.kernels import Kernel
from kkl.low_rank.features import own_gram
from kkl.numerics.linalg import spectrum
from kkl.statistics.splits import Splits, SplitValues

#: The divergence of each pair in two stacks of matrices, each of shape (B, r, r).
OfCovariances: TypeAlias = Callable[[Tensor, Tensor], Tensor]

RANK = 24
LANDMARKS = 512
# Components below this share of the largest are rounding noise.
_NOISE = 1e-14
# The features of a point may miss this much of it, and still count as exact.
_EXACT = 1e-11
_PART = 1024
_TINY = 1e-300


def covariance_values(
    splits: Splits, kernel: Kernel, of_covariances: OfCovariances, symmetric: bool
) -> SplitValues:
    """The divergence of the truncated covariances under each split."""
    landmarks, roots = splits.points[:LANDMARKS], splits.totals[:LANDMARKS, None].sqrt()
    values, vectors = spectrum(own_gram(landmarks, kernel) * roots * roots.T)
    rank = min(RANK, int((values > _NOISE * values[-1]).sum()))
    components = (vectors[:, -rank:] * roots * values[-rank:].rsqrt()).T
    rows, columns = torch.tril_indices(rank, rank, device=roots.device)
    first, pooled = roots.new_zeros(len(splits), len(rows)), roots.new_zeros(len(rows))
    exact = True
    for part in splits.parts(_PART):
        features = components @ kernel.gram(landmarks, splits.points[part])
        products = features[rows].mul_(features[columns])
        first.addmm_(splits.first(part), products.T)
        pooled.addmv_(products, splits.totals[part])
        exact = exact and bool(features.square().sum(0).min() >= 1 - _EXACT)

    def matrices(entries: Tensor) -> Tensor:
        stack = entries.new_zeros(len(entries), rank + 1, rank + 1)
        stack[:, rows, columns] = stack[:, columns, rows] = entries
        stack[:, -1, -1] = (1 - stack.diagonal(0, 1, 2).sum(1)).clamp_(min=0)
        return stack

    p, q = matrices(first / splits.sizes[0]), matrices((pooled - first) / splits.sizes[1])
    return SplitValues(of_covariances(p, q), None if symmetric else of_covariances(q, p), exact)


def kkl_of_covariances(p: Tensor, q: Tensor, alpha: float) -> Tensor:
    """Tr p (log p − log(α p + (1 − α) q)) for each pair of two stacks."""
    own = torch.linalg.eigvalsh(p).clamp_(min=0)
    mixed, vectors = torch.linalg.eigh(torch.lerp(q, p, alpha))
    shares = (p @ vectors).mul_(vectors).sum(-2).clamp_(min=0)
    # Rounding must not take the mixture below α p.
    logs = mixed.maximum(alpha * shares).clamp_(min=_TINY).log_()
    return (torch.xlogy(own, own).sum(-1) - (shares * logs).sum(-1)).clamp_(min=0)
