"""KKL's witness at every row of both files, in time linear in their number."""

import numpy as np
import torch
from torch import Tensor

from kkl.kernel_kl.divergence import KKL
from kkl.kernel_terms import Linear
from kkl.kernels import Kernel
from kkl.laws import Array
from kkl.low_rank.features import own_gram
from kkl.numerics.linalg import spectrum
from kkl.reproduce.own_data.comparing.costs import FEW_POINTS
from kkl.reproduce.own_data.pool import Pool

_LANDMARKS, _RANK, _PART = 512, 32, 4096
# Components below this share of the largest are rounding noise.
_NOISE = 1e-12


def row_scores(pool: Pool, divergence: KKL, seed: int, device: str) -> tuple[Array, Array]:
    """A score for each row of each file, or NaN for one of weight 0."""
    points = torch.as_tensor(pool.points, device=device)
    if len(points) > FEW_POINTS:
        landmarks = points[np.concatenate(pool.draw(_LANDMARKS // 2, seed))]
        points = _features(points, landmarks, divergence.kernel)
        divergence = divergence.with_kernel(Linear(1.0))
    a, b = (points.new_tensor(side.masses) for side in pool.sides)
    witness = divergence.witness(points[a > 0], points[b > 0], a[a > 0], b[b > 0])
    scores = []
    for side, found in zip(pool.sides, witness, strict=True):
        by_point = np.zeros(len(points))
        by_point[side.masses > 0] = found.numpy(force=True)
        scores.append(np.where(side.row_points < 0, np.nan, by_point[side.row_points]))
    return scores[0], scores[1]


def _features(points: Tensor, landmarks: Tensor, kernel: Kernel) -> Tensor:
    """The leading kernel principal components of each point, and the length that they miss."""
    values, vectors = spectrum(own_gram(landmarks, kernel))
    rank = min(_RANK, int((values > _NOISE * values[-1]).sum()))
    components = vectors[:, -rank:] * values[-rank:].rsqrt()
    leading = torch.cat([kernel.gram(part, landmarks) @ components for part in points.split(_PART)])
    missed = (1 - leading.square().sum(1, keepdim=True)).clamp_(min=0).sqrt_()
    return torch.nn.functional.normalize(torch.cat([leading, missed], dim=1))
