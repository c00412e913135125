"""What the seeds support: intervals, digits, and groups of methods that cannot be told apart."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from kkl.reproduce.scoring.significance import LEVEL, holm

# Smaller differences are ties. Tuning does not chase them, and they may be a matter of rounding.
MARGIN = 0.01
MOST_DIGITS = 3


@dataclass(frozen=True)
class Ranking:
    """Tie groups of the entries of a mapping, numbered from 1.

    An entry's group is one after the last group that holds an entry that beats it. So no entry
    beats another of its own group, and each loses to one of the group before.

    Attributes:
        groups: empty if the seeds are too few for any difference to be significant.
        beats: the pairs (winner, loser).
    """

    groups: dict[int, int]
    beats: set[tuple[int, int]]


def rank(scores: Mapping[int, "pd.Series[float]"]) -> Ranking:
    """Rank entries by their scores, each indexed by seed. Lower is better.

    Every pair gets Wilcoxon's signed-rank test that the ratio of its scores is beyond `MARGIN`,
    and Holm's rule holds the chance of any false difference among the pairs to `LEVEL`.
    """
    order = sorted(scores, key=lambda entry: np.median(scores[entry]))
    pairs = list(itertools.combinations(order, 2))
    if not pairs or max(map(len, scores.values())) < seeds_needed(len(order)):
        return Ranking({}, set())
    beats = holm({pair: _p_value(scores[pair[0]], scores[pair[1]]) for pair in pairs})
    groups: dict[int, int] = {}
    for entry in order:
        ahead = (groups[winner] for winner, loser in beats if loser == entry)
        groups[entry] = 1 + max(ahead, default=0)
    return Ranking(groups, beats)


def seeds_needed(entries: int) -> int:
    """The fewest seeds at which winning on all of them is significant among so many entries.

    >>> seeds_needed(2), seeds_needed(3), seeds_needed(13)
    (6, 7, 12)
    """
    return math.ceil(math.log2(2 * max(math.comb(entries, 2), 1) / LEVEL))


def _p_value(better: "pd.Series[float]", worse: "pd.Series[float]") -> float:
    """Doubled, since the medians chose the side."""
    limits = np.finfo(float)
    first, second = (one.clip(limits.tiny, limits.max).map(math.log) for one in (better, worse))
    gaps = (second - first).dropna().to_numpy() - math.log1p(MARGIN)
    if not (gaps > 0).any():
        return 1.0
    # SciPy's exact law is that of distinct gaps, so equal ones take consecutive ranks.
    ranks = np.sign(gaps) * stats.rankdata(np.abs(gaps), "ordinal")
    return 2 * float(stats.wilcoxon(ranks, alternative="greater").pvalue)


def quartiles(scores: ArrayLike) -> tuple[float, float]:
    """Rounded outwards to a seed's own score, since nothing interpolates to an infinite one."""
    ordered = np.sort(scores)
    outer = (len(ordered) - 1) // 4
    return float(ordered[outer]), float(ordered[-1 - outer])


def median_interval(scores: ArrayLike) -> tuple[float, float]:
    """The order statistics that hold the median with a probability of at least 95%.

    It assumes nothing about the scores' law. Below six scores there is no such interval: NaN.
    """
    ordered = np.sort(scores)
    outside = int(stats.binom.ppf(LEVEL / 2, len(ordered), 0.5))
    if outside == 0:
        return math.nan, math.nan
    return float(ordered[outside - 1]), float(ordered[-outside])


def supported_digits(scores: ArrayLike) -> int:
    """The median's significant digits, down to the first that its standard error can change.

    >>> supported_digits([1.021, 1.034, 1.052]), supported_digits([1.1, 1.5, 1.9])
    (3, 2)
    """
    low, high = quartiles(scores)
    median = abs(float(np.median(np.asarray(scores))))
    if not math.isfinite(high - low):
        return 1
    # For a normal law the median's standard error is 0.93 interquartile ranges over √n.
    error = (high - low) / math.sqrt(np.size(scores))
    if error == 0 or median == 0:
        return MOST_DIGITS
    digits = math.floor(math.log10(median)) - math.floor(math.log10(error)) + 1
    return min(max(digits, 1), MOST_DIGITS)
