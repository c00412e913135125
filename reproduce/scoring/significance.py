"""What chance explains: Holm's rule among several tests, and the interval of a share."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from kkl.laws import Array

Key = TypeVar("Key", bound=Hashable)

LEVEL = 0.05


def holm(pvalues: Mapping[Key, float]) -> set[Key]:
    """The tests that reject, with a chance of at most `LEVEL` that any does so falsely.

    >>> sorted(holm({"a": 0.04, "b": 0.02})), sorted(holm({"a": 0.04, "b": 0.03}))
    (['a', 'b'], [])
    """
    rejected: set[Key] = set()
    for key in sorted(pvalues, key=pvalues.__getitem__):
        if pvalues[key] > LEVEL / (len(pvalues) - len(rejected)):
            break
        rejected.add(key)
    return rejected


def binomial_interval(counts: ArrayLike, totals: ArrayLike) -> tuple[Array, Array]:
    """The ends of Clopper and Pearson's 95% interval for each share."""
    yes = np.asarray(counts, dtype=float)
    no = np.asarray(totals, dtype=float) - yes
    low = np.where(yes > 0, stats.beta.ppf(LEVEL / 2, yes, no + 1), 0)
    return low, np.where(no > 0, stats.beta.isf(LEVEL / 2, yes + 1, no), 1)
