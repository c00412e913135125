"""The points that stand for a pool too large for its whole Gram matrix."""

from collections.abc import Callable

import torch
from torch import Tensor

_LANDMARKS, _MOST_LANDMARKS = 256, 1024
# A pool of more points than this takes fewer landmarks, as most of its time goes on them.
_HUGE_POOL, _HUGE_POOL_LANDMARKS = 100_000, 192
#: Landmarks are chosen among this many points.
PROPOSALS = 2048
# Two points whose kernel is above this are in one place.
_NEAR = 0.5
_BAND = 256


def landmark_count(points: Tensor) -> int:
    """Enough to span the linear functions, which show a shifted mean."""
    least = _HUGE_POOL_LANDMARKS if len(points) > _HUGE_POOL else _LANDMARKS
    return min(max(least, 2 * points.shape[1]), _MOST_LANDMARKS)


def spread_landmarks(
    points: Tensor, gram: Callable[[Tensor, Tensor], Tensor], count: int
) -> Tensor:
    """The first points that are near no earlier one, and then the first of the others.

    Of points in a random order, the first alone would leave out some of many modes.
    """
    if len(points) <= count:
        return points
    proposals = points[:PROPOSALS]
    nearest = [
        gram(band, proposals[: index * _BAND + len(band)]).tril_(index * _BAND - 1).amax(1)
        for index, band in enumerate(proposals.split(_BAND))
    ]
    return proposals[(torch.cat(nearest) > _NEAR).argsort(stable=True)[:count]]
