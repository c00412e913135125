"""Seeded subsamples of two clouds, and the permutation test that they make affordable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kkl.reproduce.seeds import generator

Array = NDArray[np.float64]


class TwoClouds(NamedTuple):
    """Two clouds, in the order of a divergence's arguments."""

    x: Array
    y: Array
    x_weights: Array | None = None
    y_weights: Array | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.x), len(self.y)


Statistic = Callable[[TwoClouds], float]


@dataclass(frozen=True)
class PermutationTest:
    """`observed` and `shuffled`, the median over the permutations, are of the tested points."""

    observed: float
    shuffled: float
    p_value: float


def subsample(pair: TwoClouds, most: int | None, seed: int) -> TwoClouds:
    """At most `most` points a side, drawn at random: the top of a sorted file is no sample."""
    # Both sides draw from the same stream, so that equal clouds stay equal.
    x, x_weights = _draw(pair.x, pair.x_weights, most, generator(seed, "subsample"))
    y, y_weights = _draw(pair.y, pair.y_weights, most, generator(seed, "subsample"))
    return TwoClouds(x, y, x_weights, y_weights)


def _draw(
    points: Array, weights: Array | None, most: int | None, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    if most is None or len(points) <= most:
        return points, weights
    if weights is None:
        return points[rng.choice(len(points), most, replace=False)], None
    # A uniform draw could miss the few points that carry the mass.
    counts = rng.multinomial(most, weights / weights.sum())
    return points[counts > 0], counts[counts > 0].astype(np.float64)


def exchangeable_sample(pair: TwoClouds, most: int, seed: int) -> TwoClouds:
    """At most `most` unweighted points a side, which are exchangeable if the two laws are equal.

    Points are kept with a chance in proportion to their weight. Drawing with replacement would
    count a point twice, and find differences that are not there.
    """
    rng = generator(seed, "test sample")
    sides = []
    for points, weights in ((pair.x, pair.x_weights), (pair.y, pair.y_weights)):
        kept = (
            points if weights is None else points[rng.random(len(points)) < weights / weights.max()]
        )
        sides.append(_draw(kept, None, most, rng)[0])
    return TwoClouds(*sides)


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
