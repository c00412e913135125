"""Clouds as covariance matrices in one shared basis, in memory that does not grow with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.kernels import Kernel
from kkl.low_rank.features import Basis, residuals, select_landmarks
from kkl.numerics.distances import spread_sample
from kkl.numerics.linalg import Spectrum, solve_lower, spectrum

# Up to this many points in all, features are computed once and kept.
_KEPT_POINTS = 8192
# A larger cloud proposes this many random points, and as many outlying ones, as landmarks.
_PROPOSALS = 768
# A point outside the proposals may exceed the residual by this factor, and a cloud's mean by 10.
_LONE_POINT_SLACK = 1e3
_MEAN_SLACK = 10


@dataclass(frozen=True)
class Embedding:
    """A cloud with its covariance Σ a_i f(x_i) f(x_i)ᵀ."""

    basis: Basis
    cloud: Cloud
    covariance: Tensor
    kept_features: Tensor | None = None

    def spectrum(self) -> Spectrum:
        """The covariance's spectrum. Some of its null space may be left out."""
        features = self.kept_features
        if features is not None and 2 * features.shape[1] < len(features):
            root = features * self.cloud.weights.sqrt()
            vectors, roots, _ = torch.linalg.svd(root, full_matrices=False)
            return Spectrum(roots.square(), vectors)
        return spectrum(self.covariance)

    def quadratic_form(self, operator: Tensor) -> tuple[Tensor, Tensor]:
        """The gradient, (n, d), and the value, (n,), of f(z)ᵀ A f(z) at the cloud's points."""
        kernel, landmarks, factor = self.basis
        to_coefficients = self.basis.on_landmarks(operator)
        gradient, value = map(torch.empty_like, self.cloud)
        for chunk in _chunks(self.cloud.points, self.basis):
            points = self.cloud.points[chunk]
            gram = kernel.gram(landmarks, points)
            if self.kept_features is None:
                features = solve_lower(factor, gram.clone())
            else:
                features = self.kept_features[:, chunk]
            coefficients = to_coefficients @ features
            gradient[chunk] = kernel.pull_back(points, landmarks, gram.T, coefficients.T)
            value[chunk] = coefficients.mul_(gram).sum(0)
        return gradient.mul_(2), value


def embed(
    clouds: Sequence[Cloud],
    kernel: Kernel,
    residual: float,
    max_rank: int,
    *,
    expect_low_rank: bool = False,
) -> list[Embedding] | None:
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
    if selection is None:
        return None
    basis, features = selection
    return [
        Embedding(basis, cloud, _covariance(own, cloud.weights), own)
        for cloud, own in zip(clouds, features.split(sizes, dim=1), strict=True)
    ]


def _embed_in_chunks(
    clouds: Sequence[Cloud], first: Basis, proposals: int, residual: float, max_rank: int
) -> list[Embedding] | None:
    """Add the worst-served points to the pool of landmarks until every cloud is served."""
    coarse = first.leading(max(1, len(first.landmarks) // 3))
    missed = [
        torch.cat(
            [residuals(coarse.features(c.points[part])) for part in _chunks(c.points, coarse)]
        )
        for c in clouds
    ]
    pool = [c.points[spread_sample(len(c.points), proposals)] for c in clouds]
    while True:
        for cloud, own in zip(clouds, missed, strict=True):
            count = min(proposals, len(own))
            scores = [own, own * cloud.weights]
            pool.append(cloud.points[torch.cat([s.topk(count).indices for s in scores]).unique()])
        selection = select_landmarks(torch.cat(pool), first.kernel, residual, max_rank)
        if selection is None:
            return None
        embeddings, missed = [], []
        for cloud in clouds:
            embedding, own = _accumulate(cloud, selection[0])
            embeddings.append(embedding)
            missed.append(own)
        if all(
            own.max() <= _LONE_POINT_SLACK * residual
            and own @ cloud.weights <= _MEAN_SLACK * residual
            for cloud, own in zip(clouds, missed, strict=True)
        ):
            return embeddings
        proposals *= 2


def _accumulate(cloud: Cloud, basis: Basis) -> tuple[Embedding, Tensor]:
    covariance = torch.zeros_like(basis.factor)
    missed = torch.empty_like(cloud.weights)
    for chunk in _chunks(cloud.points, basis):
        features = basis.features(cloud.points[chunk])
        missed[chunk] = residuals(features)
        covariance += _covariance(features, cloud.weights[chunk])
    return Embedding(basis, cloud, covariance), missed


def _covariance(features: Tensor, weights: Tensor) -> Tensor:
    return (features * weights) @ features.T


def _chunks(points: Tensor, basis: Basis) -> Iterator[slice]:
    """Slices whose features fit the processor's cache, or keep a GPU busy."""
    entries = 2**25 if points.is_cuda else 2**19
    width = max(512, min(2**17, entries // len(basis.landmarks)))
    return (slice(start, start + width) for start in range(0, len(points), width))
