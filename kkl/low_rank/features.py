"""Finite features that reproduce a kernel on given points, by pivoted Cholesky."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.kernels import Kernel, require_unit_diagonal
from kkl.numerics.linalg import band_height, from_bands, pivoted_cholesky, solve_lower

#: The squared part of φ(z) that features may miss. Rounding noise begins just below it.
EXACT_RESIDUAL = 1e-14
_CANDIDATES = 160
#: Up to this many points, the whole Gram matrix costs less than the bookkeeping of rounds.
ONE_ROUND_POINTS = 512
# A round stops at this share of the largest residual. A smaller pivot might be explained by a
# point outside the round's candidates, and would cost rank and stability.
_ROUND_DEPTH = 1e-7


class Basis(NamedTuple):
    """Landmarks S with k(S, S) = C Cᵀ. The features of a point z are f(z) = C⁻¹ k(S, z)."""

    kernel: Kernel
    landmarks: Tensor
    factor: Tensor

    def features(self, points: Tensor) -> Tensor:
        """One column per point, of shape (rank, n)."""
        return solve_lower(self.factor, self.kernel.gram(self.landmarks, points))

    def on_landmarks(self, functions: Tensor) -> Tensor:
        """Functions given as columns of feature coordinates, as coefficients of k(S, ·)."""
        coefficients: Tensor = torch.linalg.solve_triangular(self.factor.T, functions, upper=True)
        return coefficients

    def leading(self, rank: int) -> "Basis":
        return Basis(self.kernel, self.landmarks[:rank], self.factor[:rank, :rank])


def residuals(features: Tensor) -> Tensor:
    """1 − |f(z)|²: the squared part of each φ(z) that the features miss."""
    return 1 - features.square().sum(0)


def own_gram(points: Tensor, kernel: Kernel) -> Tensor:
    """k(points, points), checked."""
    count = points.shape[0]
    gram = from_bands(
        lambda rows, columns: kernel.gram(points[rows], points[columns]),
        count,
        # Each band passes over all the coordinates, so in many dimensions it must be tall.
        max(band_height(points, count), 2 * points.shape[1]),
    )
    require_unit_diagonal(gram, kernel)
    return gram


def landmarks_of_gram(
    points: Tensor, kernel: Kernel, gram: Tensor, residual: float
) -> tuple[Basis, Tensor]:
    """What `select_landmarks` gives, from the whole Gram matrix, which it may overwrite."""
    order, factor = pivoted_cholesky(gram, residual)
    rank = factor.shape[1]
    basis = Basis(kernel, points.index_select(0, order[:rank]), factor[:rank])
    return basis, factor.T.gather(1, order.argsort().expand(rank, -1))


def select_landmarks(
    points: Tensor,
    kernel: Kernel,
    residual: float = EXACT_RESIDUAL,
    max_rank: int | None = None,
    *,
    expect_low_rank: bool = False,
) -> tuple[Basis, Tensor] | None:
    """A basis that misses at most `residual` of any point, and the points' features (rank, n).

    Each round draws candidates in proportion to their residuals and pivots greedily among them.
    The result is None if it takes over `max_rank` landmarks or, with `expect_low_rank`, as soon
    as the pivots shrink so slowly that the whole Gram matrix is cheaper.
    """
    count = len(points)

    def gives_up(rank: int, factor: Tensor) -> bool:
        if expect_low_rank and _heads_for_high_rank(rank, count, float(factor.diagonal()[-1])):
            return True
        return max_rank is not None and rank > max_rank

    if count <= ONE_ROUND_POINTS:
        basis, features = landmarks_of_gram(points, kernel, own_gram(points, kernel), residual)
        return None if gives_up(len(features), basis.factor) else (basis, features)

    # A race of exponential clocks draws without replacement. The seed keeps results repeatable.
    clocks = torch.rand(count, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    speeds = clocks.log_().reciprocal_().neg_().to(points.device)
    missed = points.new_ones(count)
    features = points.new_empty(min(count, 2 * _CANDIDATES), count)
    chosen = []
    rank, worst = 0, 1.0
    while worst > residual:
        draws = min(max(_CANDIDATES, rank // 4), int((missed > residual).sum()))
        candidates = missed.mul(speeds).masked_fill_(missed <= residual, 0).topk(draws).indices
        pool, known = points[candidates], features[:rank].index_select(1, candidates)
        schur = kernel.gram(pool, pool)
        if rank == 0:
            require_unit_diagonal(schur, kernel)
        schur.addmm_(known.T, known, alpha=-1)
        schur.diagonal().copy_(missed[candidates])
        depth = 0.0 if draws < _CANDIDATES else worst * _ROUND_DEPTH
        order, factor = pivoted_cholesky(schur, max(residual, depth))
        added = factor.shape[1]
        grown = rank + added
        if gives_up(grown, factor):
            return None
        if grown > len(features):
            larger = points.new_empty(min(count, 2 * grown, max_rank or count), count)
            larger[:rank] = features[:rank]
            features = larger
        order = order[:added]
        pivots = candidates[order]
        block = features[rank:grown]
        gram = kernel.gram(pool[order], points)
        torch.addmm(gram, known[:, order].T, features[:rank], alpha=-1, out=block)
        solve_lower(factor[:added], block)
        block[:, pivots] = factor[:added].T
        missed -= torch.square(block, out=gram).sum(0)
        missed[pivots] = 0
        chosen.append(pivots)
        rank, worst = grown, float(missed.max())
    landmarks = torch.cat(chosen)
    features = features[:rank]
    return Basis(kernel, points[landmarks], features[:, landmarks].triu_().T), features


def _heads_for_high_rank(rank: int, count: int, last_root: float) -> bool:
    """Whether pivots that go on shrinking at their rate so far would take half of the points."""
    return 8 * rank >= count and count * math.log(last_root) > rank * math.log(EXACT_RESIDUAL)
