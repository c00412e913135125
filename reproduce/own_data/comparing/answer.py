"""Whether two files differ and, if they do, at which scale, which way and in which rows."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Kernel
from kkl.laws import Array
from kkl.reproduce.own_data.comparing.references import LEVEL, run_test
from kkl.reproduce.own_data.comparing.row_scores import row_scores
from kkl.reproduce.own_data.comparing.settings import CompareSettings
from kkl.reproduce.own_data.pool import Drawn, Indices, Pool
from kkl.statistics.entropy import kernel_entropy
from kkl.statistics.two_sample import TwoSampleTest, two_sample_test

# Under a shift both directions score alike. If one file has a part that the other lacks, its KKL
# exceeds the shuffles' by this factor more, or its highest scores are this many times the other's.
_VALUE_RATIO, _SCORE_RATIO = 2, 3
_ROUNDING = 1e-9
_DIVERSITY_POINTS, _DIVERSITY_PERMUTATIONS = 150, 39


class Diversity(NamedTuple):
    """Vendi scores of equally many rows of each file, and which is higher beyond chance."""

    a: float
    b: float
    points: int
    higher: Literal["A", "B"] | None


@dataclass(frozen=True)
class Difference:
    """`direction` is the file that has what the other lacks. `scores` has one for each row."""

    direction: Literal["A", "B", "both"]
    diversity: Diversity
    scores: tuple[Array, Array]
    top_rows: tuple[Indices, Indices]


@dataclass(frozen=True)
class FileAnswer:
    """There is a `difference` if the test found one."""

    test: TwoSampleTest
    difference: Difference | None


def find_answer(
    pool: Pool, drawn: Drawn, searched: Kernel, shared: Kernel, settings: CompareSettings
) -> FileAnswer:
    """The test tries the bandwidths of `searched`. `shared` is the table's kernel."""
    test = run_test(pool, drawn, KKL(kernel=searched), settings)
    if test.pvalue > LEVEL:
        return FileAnswer(test, None)
    best = test.best.divergence
    assert isinstance(best, KKL)
    diversity = _diversity(pool, drawn, shared, settings.seed)
    a, b = row_scores(pool, best, settings.seed, settings.device)
    top = _ranked(a, pool.sides[0].row_points), _ranked(b, pool.sides[1].row_points)
    difference = Difference(_direction(test, (a, b), diversity), diversity, (a, b), top)
    return FileAnswer(test, difference)


def _direction(
    test: TwoSampleTest, scores: tuple[Array, Array], diversity: Diversity
) -> Literal["A", "B", "both"]:
    views = [view for view in test.views if view.bandwidth == test.best.bandwidth]
    excess_a, excess_b = (view.value - view.null_mean for view in (views[0], views[-1]))
    # The same share of each file, as more rows would reach higher.
    share = 1 / min(map(len, scores))
    peak_a, peak_b = (max(np.nanquantile(own, 1 - share), _ROUNDING) for own in scores)
    in_a = excess_a > _VALUE_RATIO * excess_b or peak_a > _SCORE_RATIO * peak_b
    in_b = excess_b > _VALUE_RATIO * excess_a or peak_b > _SCORE_RATIO * peak_a
    leader: Literal["A", "B"] = "A" if in_a else "B"
    # The dense core of a shrunken sample also scores high, yet it is nothing that the other lacks.
    return leader if in_a != in_b and diversity.higher in (leader, None) else "both"


def _diversity(pool: Pool, drawn: Drawn, kernel: Kernel, seed: int) -> Diversity:
    def gap(x: Tensor, y: Tensor) -> Tensor:
        return torch.as_tensor(kernel_entropy(x, kernel) - kernel_entropy(y, kernel))

    # The score grows with the number of points.
    count = min(*drawn.sizes, _DIVERSITY_POINTS)
    x, y = (pool.points[own[:count]] for own in drawn)
    a, b = (math.exp(kernel_entropy(points, kernel)) for points in (x, y))
    diversity = Diversity(a, b, count, None)
    if two_sample_test(x, y, gap, permutations=_DIVERSITY_PERMUTATIONS, seed=seed).pvalue > LEVEL:
        return diversity
    return diversity._replace(higher="A" if a > b else "B")


def _ranked(scores: Array, row_points: Indices) -> Indices:
    """The rows that score above the mean, from the highest. Of equal rows, only the first."""
    firsts = np.unique(row_points, return_index=True)[1]
    firsts = firsts[scores[firsts] > _ROUNDING]
    ranked: Indices = firsts[np.argsort(-scores[firsts], kind="stable")]
    return ranked
