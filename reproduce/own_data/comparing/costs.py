"""How many points each computation can afford."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from kkl.kernels import Kernel
from kkl.reproduce.own_data.comparing.settings import CompareSettings
from kkl.reproduce.own_data.pool import Pool
from kkl.reproduce.seeds import generator

#: With a Gram matrix of full rank, KKL of this many points in all takes a fifth of a second.
FEW_POINTS = 1000
_LINEAR_AT_LOW_RANK = ("kkl", "trace", "mmd")
# These take n² time but little memory, so in few dimensions they afford more points.
_PAIR_SUMS, _PAIR_SUM_FACTOR, _FEW_DIMENSIONS = ("mmd", "energy"), 8, 16
# Across more bandwidths than this, Sinkhorn needs many times as many iterations.
_WIDE = 100
# These are tested in linear time. Any other is computed afresh for each permutation.
_FAST_TESTS = ("kkl", "trace", "mmd", "energy")
_FAST_TEST_POINTS, _SLOW_TEST_POINTS = 10**6, 200
_MOST_INTERVAL_POINTS = 200_000
_PROBE_POINTS = 1024


@dataclass(frozen=True)
class Costs:
    """The limits for one pair of files. `value_points` and `test_points` are for one side."""

    pool: Pool
    kernel: Kernel
    settings: CompareSettings

    def value_points(self, name: str) -> int | None:
        most, points = self.settings.max_points, self.pool.points
        if most is None or self.pool.fits(most):
            return most
        if name in _LINEAR_AT_LOW_RANK and self.has_low_rank:
            return None
        if name in _PAIR_SUMS and points.shape[1] <= _FEW_DIMENSIONS:
            return _PAIR_SUM_FACTOR * most
        if name == "sinkhorn" and np.ptp(points, axis=0).max() > _WIDE * self.kernel.sigma:
            return math.ceil(most / 2)
        return most

    def test_points(self, name: str) -> int:
        usual = _FAST_TEST_POINTS if name in _FAST_TESTS else _SLOW_TEST_POINTS
        return self.settings.test_points or usual

    def affords_interval(self, sizes: tuple[int, int]) -> bool:
        """An interval takes some thirty values, on rows that are written out."""
        rows = sum(sizes)
        return rows <= FEW_POINTS or (rows <= _MOST_INTERVAL_POINTS and self.has_low_rank)

    def can_repeat(self, name: str) -> bool:
        """Whether a few more values on all the points would be quick."""
        is_small = len(self.pool.points) <= FEW_POINTS
        return is_small or (name in _LINEAR_AT_LOW_RANK and self.has_low_rank)

    @cached_property
    def has_low_rank(self) -> bool:
        """Whether KKL's cost is linear in the number of points, judged from a probe.

        It is far points that raise the rank, and a random probe would miss them. So most of this
        one takes a point from each of the cells, half a bandwidth wide, that hold any.
        """
        rng, points = generator(0, "probe"), self.pool.points
        cells = np.floor(points * (2 / self.kernel.sigma)) @ rng.random(points.shape[1])
        spread = rng.permutation(np.unique(cells, return_index=True)[1])[: 3 * _PROBE_POINTS // 4]
        others = rng.permutation(len(points))[: _PROBE_POINTS - len(spread)]
        probe = torch.as_tensor(points[np.union1d(spread, others)])
        rank = torch.linalg.matrix_rank(self.kernel.gram(probe, probe), atol=1e-10, hermitian=True)
        return 2 * int(rank) < len(probe)
