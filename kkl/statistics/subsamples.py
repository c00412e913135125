"""How a divergence changes when its samples are halved, or gain a little mass."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.divergence import Divergence
from kkl.errors import NotApplicable
from kkl.kernel_divergence import KernelDivergence
from kkl.laws import Array

_BATCH_ENTRIES = 2**20
# A large sample is stood for by a quarter of it, as all of it would cost eight times as much.
_FEWEST_ADDED = 256
# In radii of the data. A kernel bounds what a far point can add, so it may be very far.
_FAR_FOR_KERNELS, _FAR = 100.0, 2.0


class NullValues(NamedTuple):
    """The divergence between random disjoint parts of one sample, whose laws are equal."""

    halves: Array
    quarters: Array


def halved_values(
    divergence: Divergence, x: Tensor, y: Tensor, splits: int, rng: np.random.Generator
) -> Array:
    """D(x₁‖y₁) and D(x₂‖y₂) for random splits of both samples in halves, of shape (splits, 2)."""
    in_x, in_y = (_disjoint(len(z), len(z) // 2, splits, rng).flatten(0, 1) for z in (x, y))
    return _values(divergence, x, in_x, y, in_y).reshape(splits, 2)


def null_values(
    divergence: Divergence, points: Tensor, splits: int, rng: np.random.Generator
) -> NullValues:
    def between_parts(size: int) -> Array:
        first, second = _disjoint(len(points), size, splits, rng).unbind(1)
        return _values(divergence, points, first, points, second)

    return NullValues(between_parts(len(points) // 2), between_parts(len(points) // 4))


def with_unseen_mass(
    divergence: Divergence, x: Tensor, y: Tensor, count: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The divergence if each sample had missed `count` points: like the other's, or far away."""
    pooled = torch.cat([x, y])
    centre = pooled.mean(0, keepdim=True)
    farthest = pooled[(pooled - centre).norm(dim=1).argmax()] - centre
    offset = farthest if farthest.any() else torch.ones_like(farthest)
    offset = offset * (_FAR_FOR_KERNELS if isinstance(divergence, KernelDivergence) else _FAR)

    def value(for_x: Tensor, for_y: Tensor) -> float:
        p, q = _mixed(x, for_x, count), _mixed(y, for_y, count)
        try:
            return float(divergence(p.points, q.points, p.weights, q.weights))
        except NotApplicable:  # A function that takes no weights gets whole points.
            for_x, for_y = (z[rng.choice(len(z), math.ceil(count))] for z in (for_x, for_y))
            return float(divergence(torch.cat([x, for_x]), torch.cat([y, for_y])))

    def some(points: Tensor) -> Tensor:
        return points[rng.permutation(len(points))[: max(_FEWEST_ADDED, len(points) // 4)]]

    return value(some(y), some(x)), value(centre + offset, centre - offset)


def _mixed(points: Tensor, added: Tensor, count: float) -> Cloud:
    """The points, and the added ones with the weight of `count` points between them."""
    weights = [points.new_ones(len(points)), points.new_full((len(added),), count / len(added))]
    return Cloud(torch.cat([points, added]), torch.cat(weights) / (len(points) + count))


def _disjoint(count: int, size: int, splits: int, rng: np.random.Generator) -> Tensor:
    """Pairs of disjoint random sets of indices, of shape (splits, 2, size)."""
    draws = np.stack([rng.permutation(count)[: 2 * size] for _ in range(splits)])
    return torch.from_numpy(draws).view(splits, 2, size)


def _values(divergence: Divergence, x: Tensor, in_x: Tensor, y: Tensor, in_y: Tensor) -> Array:
    """The divergence for each row of indices, in batches of bounded memory."""
    rows = max(1, _BATCH_ENTRIES // (x.numel() + y.numel()))
    batches = zip(in_x.split(rows), in_y.split(rows), strict=True)
    return torch.cat([divergence(x[i], y[j]) for i, j in batches]).numpy(force=True)
