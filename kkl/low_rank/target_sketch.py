"""A large fixed target, stored on a few hundred points."""

from typing import NamedTuple

import torch
from torch import Tensor

from kkl.clouds import Cloud, as_cloud
from kkl.kernels import Kernel
from kkl.low_rank.embedding import embed
from kkl.low_rank.features import EXACT_RESIDUAL, Basis, select_landmarks
from kkl.numerics.distances import spread_sample
from kkl.numerics.linalg import graded_spectrum, solve_lower

_MAX_RANK = 1024
_HALO_POINTS = 3 * _MAX_RANK
_HALO_BANDWIDTHS = 0.1


class TargetSketch(NamedTuple):
    """Σ_q = Σ_k g_k g_kᵀ, where g_k = Σ_s coefficients[s, k] φ(support[s]).

    Landmarks of the target alone would miss 1e-7 of each φ(y), and a particle beside the target
    can see all of that. So the support also spans a halo around the target, which shrinks the
    missed part to rounding. `skeleton` holds points that any basis must serve to serve the target.
    """

    support: Tensor
    coefficients: Tensor
    skeleton: Cloud

    def covariance(self, basis: Basis) -> Tensor:
        values = basis.kernel.gram(basis.landmarks, self.support) @ self.coefficients
        root = solve_lower(basis.factor, values)
        return root @ root.T


def sketch_target(y: Cloud, kernel: Kernel) -> TargetSketch | None:
    """The sketch of y, or None if its rank is too high for one to pay."""
    sample = y.points[spread_sample(len(y.points), _HALO_POINTS)]
    if select_landmarks(sample, kernel, max_rank=_MAX_RANK) is None:
        return None
    alone = embed([y], kernel, EXACT_RESIDUAL, _MAX_RANK)
    if alone is None:
        return None
    own = alone[0].basis.landmarks
    centres = own[torch.arange(_HALO_POINTS) % len(own)]
    noise = torch.randn(centres.shape, generator=torch.Generator().manual_seed(0), dtype=own.dtype)
    halo = centres + _HALO_BANDWIDTHS * kernel.sigma * noise.to(own.device)
    together = embed([y, as_cloud(halo)], kernel, EXACT_RESIDUAL, _MAX_RANK)
    if together is None:
        return None
    target = together[0]
    values, vectors = graded_spectrum(target.covariance)
    coefficients = target.basis.on_landmarks(vectors * values.clamp(min=0).sqrt())
    skeleton = as_cloud(torch.cat([own, sample[: 2 * len(own)]]))
    return TargetSketch(target.basis.landmarks, coefficients, skeleton)
