"""The permutation test of `kkl compare`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from kkl.baselines import MMD
from kkl.divergence import Divergence
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Kernel
from kkl.numerics.memory import require_memory
from kkl.reproduce.own_data.pool import Pool, TwoClouds
from kkl.reproduce.seeds import generator

Statistic = Callable[[TwoClouds], float]
#: A test that cannot reach this p-value is not run.
LEVEL = 0.05


@dataclass(frozen=True)
class PermutationTest:
    """`observed` and `shuffled`, the median over the permutations, are of the tested points."""

    observed: float
    shuffled: float
    p_value: float


def exchangeable_sample(pool: Pool, most: int, seed: int) -> TwoClouds:
    """At most `most` unweighted rows a side, which are exchangeable if the two laws are equal.

    A weighted row is kept with a chance in proportion to its weight. Drawing with replacement
    would count it twice, and find differences that are not there.
    """
    count = sum(min(size, most) for size in pool.sizes)
    remedy = "Lower test_points."
    require_memory(24 * count**2, torch.device("cpu"), f"a test on {count:,} points", remedy)
    rng, clouds = generator(seed, "test sample"), []
    for counts, weighted_rows in pool.sides:
        if weighted_rows is not None:
            index, chances = weighted_rows
            counts = np.bincount(index, rng.random(len(index)) < chances).astype(float)
        ends = counts.cumsum()
        rows = rng.choice(int(ends[-1]), min(int(ends[-1]), most), replace=False)
        clouds.append(pool.points[np.searchsorted(ends, rows, side="right")])
    return TwoClouds(*clouds)


def least_p_value(sizes: tuple[int, int], permutations: int) -> float:
    """Few points have few splits. With equal sizes, a split and its mirror image score alike."""
    n, m = sizes
    return max(1 / (1 + permutations), (2 if n == m else 1) / math.comb(n + m, min(n, m, 30)))


def permutation_test(
    statistic: Statistic, pair: TwoClouds, permutations: int, seed: int
) -> PermutationTest:
    """p = (1 + the number of shuffles that score as high) / (1 + permutations), exact in level."""
    rng, pool = generator(seed, "permutations"), np.concatenate([pair.x, pair.y])
    observed = statistic(pair)
    null = np.array(
        [
            statistic(TwoClouds(*np.split(rng.permutation(pool), [len(pair.x)])))
            for _ in range(permutations)
        ]
    )
    # The same split in another order differs by rounding, and must count as a tie.
    lower = (null < observed) & ~np.isclose(null, observed, rtol=1e-7, atol=0)
    p_value = (1 + np.sum(~lower)) / (1 + permutations)
    return PermutationTest(observed, float(np.median(null)), float(p_value))


@dataclass(frozen=True, eq=False)
class _Tabulated(Kernel):
    """A kernel on the row numbers of a Gram matrix."""

    table: Tensor = field(kw_only=True)

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return self.table[x[:, 0].long()][:, y[:, 0].long()]


def tabulated(divergence: Divergence, pair: TwoClouds, device: str) -> tuple[Divergence, TwoClouds]:
    """The same divergence and points, with one Gram matrix for all permutations where it serves."""
    # At α = 0 KKL must see which points coincide.
    if not (isinstance(divergence, MMD) or (isinstance(divergence, KKL) and divergence.alpha > 0)):
        return divergence, pair
    pool = torch.as_tensor(np.concatenate([pair.x, pair.y]), device=device)
    kernel = _Tabulated(1.0, table=divergence.kernel.resolve(pool, pool).gram(pool, pool))
    numbers = np.split(np.arange(len(pool), dtype=np.float64)[:, None], [len(pair.x)])
    return replace(divergence, kernel=kernel), TwoClouds(*numbers)
