"""The exponent of a power law, fitted on logarithmic axes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


@dataclass(frozen=True)
class Rate:
    """An exponent and its 95% confidence interval. What the data cannot give is NaN."""

    exponent: float = math.nan
    low: float = math.nan
    high: float = math.nan


def fit_rate(x: ArrayLike, y: ArrayLike) -> Rate:
    """The least-squares slope of log y against log x, with Student's interval.

    The interval comes from the residuals, so it grows with curvature as well as with noise.
    One y that is infinite, missing or not positive leaves no rate, rather than dropping out.
    """
    xs, ys = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    if len(set(xs)) < 2 or not (np.isfinite(ys) & (ys > 0)).all():
        return Rate()
    line = stats.linregress(np.log(xs), np.log(ys))
    reach = stats.t.ppf(0.975, len(xs) - 2) * line.stderr
    return Rate(float(line.slope), float(line.slope - reach), float(line.slope + reach))
