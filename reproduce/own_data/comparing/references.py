"""What a value is read against: a p-value, and the value after shuffling."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kkl.divergence import Divergence
from kkl.reproduce.own_data.comparing.settings import CompareSettings
from kkl.reproduce.own_data.pool import Drawn, Pool, TwoClouds
from kkl.reproduce.seeds import generator
from kkl.statistics.two_sample import TwoSampleTest, two_sample_test

#: A p-value up to this finds a difference, and a test that cannot reach it is not run.
LEVEL = 0.05
# Larger files get fewer shuffles, as each costs as much as the value.
_FEWEST_SHUFFLES, _MOST_SHUFFLES, _SHUFFLED_POINTS = 3, 19, 8000


@dataclass(frozen=True)
class PermutationTest:
    """`observed` and `shuffled`, its mean over the permutations, are D(A‖B) on the same `points`.

    Unless it is `exact`, both are of a truncation. The p-value is of both directions.
    """

    observed: float
    shuffled: float
    p_value: float
    points: tuple[int, int]
    exact: bool

    @classmethod
    def of(cls, test: TwoSampleTest, points: tuple[int, int]) -> "PermutationTest":
        view = next(view for view in test.views if view.direction != "y")
        return cls(view.value, view.null_mean, test.pvalue, points, view.exact)


def least_p_value(sizes: tuple[int, int], permutations: int) -> float:
    """Few points have few splits. With equal sizes, a split and its mirror image score alike."""
    n, m = sizes
    return max(1 / (1 + permutations), (2 if n == m else 1) / math.comb(n + m, min(n, m, 30)))


def run_test(
    pool: Pool, drawn: Drawn, tested: Divergence | Callable[..., Tensor], settings: CompareSettings
) -> TwoSampleTest:
    x, y = (torch.as_tensor(pool.points[own], device=settings.device) for own in drawn)
    return two_sample_test(x, y, tested, permutations=settings.permutations, seed=settings.seed)


def shuffled_value(
    statistic: Callable[[TwoClouds], float], pool: Pool, drawn: Drawn, seed: int
) -> float:
    """The mean of the statistic when the drawn rows are dealt out at random."""
    rng, rows, size = generator(seed, "shuffles"), np.concatenate(drawn), len(pool.points)
    values = []
    for _ in range(np.clip(_SHUFFLED_POINTS // size, _FEWEST_SHUFFLES, _MOST_SHUFFLES)):
        dealt = np.split(rng.permutation(rows), [len(drawn.x)])
        masses = (np.bincount(own, minlength=size).astype(float) for own in dealt)
        values.append(statistic(pool.clouds(*masses)))
    return float(np.mean(values))
