"""From values under permutations to scores and p-values. Column 0 is the observed split."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

# Values that differ by this share of the largest are equal but for rounding.
_ROUNDING = 1e-10
# The same for scores, whose division by a small spread has magnified it.
_SCORE_ROUNDING = 1e-7


class Standardised(NamedTuple):
    """Each split's scores against all the other splits, and their moments for the observed one."""

    scores: Floats
    null_mean: float
    null_sd: float


def is_same(first: Floats, second: Floats, rounding: float) -> bool:
    """Whether two rows of values are equal but for rounding."""
    return bool(np.abs(first - second).max() <= _ROUNDING * _scale(first, rounding))


def standardised(values: Floats, rounding: float) -> Standardised:
    """Rows of values that have one law under permutations, in that law's standard deviations.

    Every split is treated as the observed one is, which keeps the level exact. Leaving each out
    of its own moments keeps a large value from inflating the reference that it is shown beside.
    """
    scale = _scale(values, rounding)
    tied = _tied(values / scale)
    centre = np.median(tied)
    centred, others = tied - centre, tied.size - len(tied)
    means = _sums_of_others(centred) / others
    spreads = np.sqrt(np.maximum(_sums_of_others(centred**2) / others - means**2, 0))
    scores = (centred - means) / np.maximum(spreads, _ROUNDING)
    return Standardised(scores, float(scale * (centre + means[0])), float(scale * spreads[0]))


def adjusted_pvalues(scores: Floats) -> Floats:
    """For each row, the share of splits whose highest score reaches that row's observed one."""
    observed = scores[:, :1]
    reached = scores.max(0) >= observed - _SCORE_ROUNDING * np.maximum(np.abs(observed), 1)
    pvalues: Floats = reached.mean(1)
    return pvalues


def _scale(values: Floats, rounding: float) -> float:
    """The size of the values, or that of their terms if those leave an error of `rounding`."""
    return max(float(np.abs(values).max()), rounding / _ROUNDING) or 1.0


def _tied(values: Floats) -> Floats:
    """The values, with those that only rounding separates made equal."""
    ordered = np.sort(values, axis=None)
    levels = ordered[np.diff(ordered, prepend=-np.inf) > _ROUNDING]
    return levels[np.searchsorted(levels, values, side="right") - 1]


def _sums_of_others(values: Floats) -> Floats:
    """The sum of all columns but each. Taking it from the total would cancel for a large one."""
    padded = np.pad(values.sum(0), 1)
    sums: Floats = padded.cumsum()[:-2] + padded[::-1].cumsum()[::-1][2:]
    return sums
