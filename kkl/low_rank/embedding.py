"""Clouds as covariance matrices in one shared basis, in memory that does not grow with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.kernels import Kernel
from kkl.low_rank.features import Basis, residuals, select_landmarks
from kkl.numerics.distances import spread_sample
from kkl.numerics.linalg import row_products, solve_lower

# Up to this many points in all, features are computed once and kept.
_KEPT_POINTS = 8192
# A larger cloud proposes this many random points, and as many outlying ones, as landmarks.
_PROPOSALS = 768
# A point outside the proposals may exceed the residual by this factor, and a cloud's mean by 10.
_LONE_POINT_SLACK = 1e3
_MEAN_SLACK = 10
# From this rank on, a chunk leaves out the features that stay below the second number on it.
_SPARSE_RANK, _UNSEEN = 600, 1e-18

Index: TypeAlias = Tensor | slice


#: The gradient, (n, d), and the value, (n,), of a function at a cloud's points, where wanted.
Field: TypeAlias = tuple[Tensor | None, Tensor | None]


class Embedding(Protocol):
    """A cloud in some features f."""

    @property
    def covariance(self) -> Tensor:
        """Σ a_i f(x_i) f(x_i)ᵀ."""

    def quadratic_form(self, operator: Tensor, gradient: bool, value: bool) -> Field:
        """f(z)ᵀ A f(z) at the cloud's points."""


@dataclass(frozen=True)
class KeptEmbedding:
    """A cloud with the features of all its points, one to a column."""

    basis: Basis
    cloud: Cloud
    features: Tensor

    @cached_property
    def covariance(self) -> Tensor:
        return _covariance(self.features, self.cloud.weights)

    def quadratic_form(self, operator: Tensor, gradient: bool, value: bool) -> Field:
        return self.field(self.basis.on_landmarks(operator) @ self.features, gradient, value)

    def field(self, coefficients: Tensor, gradient: bool, value: bool) -> Field:
        """The same, given A f(x_i) as columns of coefficients of k(S, ·)."""
        kernel, landmarks, _ = self.basis
        gram = kernel.gram(landmarks, self.cloud.points)
        return field_of(
            kernel, self.cloud.points, landmarks, gram.T, coefficients.T, gradient, value
        )


@dataclass(frozen=True)
class ChunkedEmbedding:
    """A cloud whose features are computed anew, a chunk at a time, whenever they are needed."""

    basis: Basis
    cloud: Cloud
    covariance: Tensor

    def quadratic_form(self, operator: Tensor, gradient: bool, value: bool) -> Field:
        to_coefficients, points = self.basis.on_landmarks(operator), self.cloud.points
        gradients, values = torch.empty_like(points), torch.empty_like(self.cloud.weights)
        for chunk, seen, basis, gram in _chunks(points, self.basis):
            coefficients = to_coefficients[seen][:, seen] @ solve_lower(basis.factor, gram.clone())
            parts = field_of(
                basis.kernel,
                points[chunk],
                basis.landmarks,
                gram.T,
                coefficients.T,
                gradient,
                value,
            )
            for whole, part in zip((gradients, values), parts, strict=True):
                if part is not None:
                    whole[chunk] = part
        return gradients if gradient else None, values if value else None


LandmarkEmbedding: TypeAlias = KeptEmbedding | ChunkedEmbedding


def field_of(
    kernel: Kernel,
    points: Tensor,
    others: Tensor,
    gram: Tensor,
    coefficients: Tensor,
    gradient: bool,
    value: bool,
) -> Field:
    """⟨φ(z), A φ(z)⟩ at the points z_i, given A φ(z_i) = Σ_j c_ij φ(others_j) and their `gram`."""
    return (
        kernel.pull_back(points, others, gram, coefficients).mul_(2) if gradient else None,
        (coefficients * gram).sum(1) if value else None,
    )


def kept_embeddings(
    clouds: Sequence[Cloud], basis: Basis, features: Tensor
) -> list[LandmarkEmbedding]:
    """The clouds, given the features of all their points in order."""
    parts = features.split_with_sizes([cloud.points.shape[0] for cloud in clouds], 1)
    return [KeptEmbedding(basis, cloud, own) for cloud, own in zip(clouds, parts, strict=True)]


def in_basis(cloud: Cloud, basis: Basis) -> LandmarkEmbedding:
    """The cloud in a basis that is known to serve it."""
    covariance = torch.zeros_like(basis.factor)
    _missed(cloud, basis, covariance)
    return ChunkedEmbedding(basis, cloud, covariance)


def embed(
    clouds: Sequence[Cloud],
    kernel: Kernel,
    residual: float,
    max_rank: int,
    *,
    expect_low_rank: bool = False,
) -> list[LandmarkEmbedding] | None:
    """The clouds in one basis, or None where `select_landmarks` gives up."""
    sizes = [len(cloud.points) for cloud in clouds]
    proposals = _PROPOSALS
    while sum(sizes) > _KEPT_POINTS and 8 * proposals < sum(sizes):
        # Features of a small pool come cheap, and show whether it is large enough.
        pool = torch.cat([c.points[spread_sample(len(c.points), proposals)] for c in clouds])
        pool_rank = min(max_rank, max(len(pool) // 2, 1))
        if selection := select_landmarks(pool, kernel, residual, pool_rank):
            return _embed_in_chunks(clouds, selection[0], proposals, residual, max_rank)
        if pool_rank == max_rank:
            return None
        proposals *= 3
    points = torch.cat([cloud.points for cloud in clouds])
    selection = select_landmarks(
        points, kernel, residual, max_rank, expect_low_rank=expect_low_rank
    )
    return None if selection is None else kept_embeddings(clouds, *selection)


def _embed_in_chunks(
    clouds: Sequence[Cloud], first: Basis, proposals: int, residual: float, max_rank: int
) -> list[LandmarkEmbedding] | None:
    """Add the worst-served points to the pool of landmarks until every cloud is served."""
    coarse = first.leading(max(1, len(first.landmarks) // 3))
    missed = [_missed(cloud, coarse) for cloud in clouds]
    pool = [c.points[spread_sample(len(c.points), proposals)] for c in clouds]
    rank = len(first.landmarks)
    while True:
        for cloud, own in zip(clouds, missed, strict=True):
            count = min(proposals, len(own))
            scores = [own, own * cloud.weights]
            worst = torch.cat([s.topk(count).indices for s in scores]).unique()
            pool.append(cloud.points[worst])
            own[worst] = -1
        selection = select_landmarks(torch.cat(pool), first.kernel, residual, max_rank)
        if selection is None:
            return None
        added, rank = len(selection[0].landmarks) - rank, len(selection[0].landmarks)
        # While many proposals become landmarks, more will, and a pass over all points is wasted.
        if 2 * added > proposals:
            continue
        covariances = [torch.zeros_like(selection[0].factor) for _ in clouds]
        missed = [_missed(c, selection[0], own) for c, own in zip(clouds, covariances, strict=True)]
        if all(
            own.max() <= _LONE_POINT_SLACK * residual
            and own @ cloud.weights <= _MEAN_SLACK * residual
            for cloud, own in zip(clouds, missed, strict=True)
        ):
            return [
                ChunkedEmbedding(selection[0], *each)
                for each in zip(clouds, covariances, strict=True)
            ]
        proposals *= 2


def _missed(cloud: Cloud, basis: Basis, covariance: Tensor | None = None) -> Tensor:
    """Each point's residual. On the way, the cloud's covariance is added to `covariance`."""
    missed = torch.empty_like(cloud.weights)
    for chunk, seen, part, gram in _chunks(cloud.points, basis):
        features = solve_lower(part.factor, gram)
        missed[chunk] = residuals(features)
        if covariance is not None:
            block = (seen, seen) if isinstance(seen, slice) else (seen[:, None], seen)
            covariance[block] += _covariance(features, cloud.weights[chunk])
    return missed


def _covariance(features: Tensor, weights: Tensor) -> Tensor:
    return row_products(features * weights.sqrt())


def _chunks(points: Tensor, basis: Basis) -> Iterator[tuple[Index, Index, Basis, Tensor]]:
    """Points whose features fit the processor's cache, or keep a GPU busy.

    Each chunk comes with the features that it reaches, as indices and as a basis, and with the
    Gram matrix from that basis to its points. A high rank is often that of a few outliers, whose
    features the bulk never reaches, so the points are then taken from the centre outwards.
    """
    kernel, landmarks, factor = basis
    entries = 2**25 if points.is_cuda else 2**19
    width = max(1024, min(2**17, entries // len(landmarks)))
    if len(landmarks) < _SPARSE_RANK or not points.is_cpu:
        for start in range(0, len(points), width):
            chunk = slice(start, start + width)
            yield chunk, slice(None), basis, kernel.gram(landmarks, points[chunk])
        return
    mixing = torch.randn(width, 3, generator=torch.Generator().manual_seed(0), dtype=points.dtype)
    for indices in (points - points.median(0).values).norm(dim=1).argsort().split(width):
        gram = kernel.gram(landmarks, points[indices])
        mixed = gram @ mixing[: len(indices)]
        sizes = mixed.abs().amax(1) + solve_lower(factor, mixed).abs().amax(1)
        (seen,) = (sizes > _UNSEEN).nonzero(as_tuple=True)
        if not 0 < len(seen) < 0.8 * len(landmarks):
            yield indices, slice(None), basis, gram
        else:
            yield indices, seen, Basis(kernel, landmarks[seen], factor[seen][:, seen]), gram[seen]
