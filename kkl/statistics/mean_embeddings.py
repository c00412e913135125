"""A squared distance between mean embeddings under many splits: MMD and the energy distance."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import torch
from torch import Tensor

from kkl.numerics.linalg import spectrum
from kkl.statistics.landmarks import landmark_count, spread_landmarks
from kkl.statistics.splits import Splits, SplitValues

#: Up to this many distinct points, all their pairs are summed.
ALL_PAIRS_POINTS = 10_000
# Directions below this share of the largest are rounding noise.
_NOISE = 1e-13
_PART = 512


def mean_embedding_values(splits: Splits, gram: Callable[[Tensor, Tensor], Tensor]) -> SplitValues:
    """Σ c_i c_j k(z_i, z_j) for each split's charges c, which sum to 0.

    `gram` gives k, which need be positive definite only on such charges. Of a large pool, only
    the projection on the span of some landmarks is kept, which can only lower the value.
    """
    exact = len(splits.points) <= ALL_PAIRS_POINTS
    values = _of_all_pairs(splits, gram) if exact else _of_landmarks(splits, gram)
    return SplitValues(values.clamp_(min=0), None, exact)


def _of_all_pairs(splits: Splits, gram: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    points, charges = splits.points, splits.charges(slice(None))
    values = points.new_zeros(len(splits))
    for rows, columns in combinations_with_replacement(splits.parts(_PART), 2):
        fields = charges[:, rows] @ gram(points[rows], points[columns])
        values.add_(fields.mul_(charges[:, columns]).sum(1), alpha=1 if rows == columns else 2)
    return values


def _of_landmarks(splits: Splits, gram: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    # One pass over the points, where covariances take two, pays for twice the landmarks.
    landmarks = spread_landmarks(splits.points, gram, 2 * landmark_count(splits.points))
    fields = landmarks.new_zeros(len(splits), len(landmarks))
    for part in splits.parts(_PART):
        fields.addmm_(splits.charges(part), gram(landmarks, splits.points[part]).T)
    values, vectors = spectrum(_centred(_centred(gram(landmarks, landmarks)).T))
    kept = values > _NOISE * values[-1]
    return torch.square(_centred(fields) @ vectors[:, kept]) @ values[kept].reciprocal()


def _centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(1, keepdim=True)
