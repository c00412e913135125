"""The rules that set our runs against a published number."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from kkl.laws import Array
from kkl.reproduce.experiments.paper.published_numbers import Claim

REPRODUCED, QUALITATIVE, INCONCLUSIVE = "reproduced", "qualitative", "inconclusive"
DIFFERS, NOT_RUN = "differs", "not run"

STANDARD_ERRORS = 3
SAME_RUN_TOLERANCE = {"same run": 0.1, "same run, roughly": 0.25}
CONFIDENCE = 0.95
# Just below 1/ln 2, so that a comparison which passes would have told bits from nats.
RESOLUTION = 1.4
RULES = (
    f"Monte Carlo: reproduced within {STANDARD_ERRORS} standard errors of the difference. "
    f"Same run: reproduced within {SAME_RUN_TOLERANCE['same run']:.0%}, or roughly within "
    f"{SAME_RUN_TOLERANCE['same run, roughly']:.0%} of a number with one digit. "
    f"Lost laws: from low to high is where {CONFIDENCE:.0%} of new draws of the laws would fall. "
    f"A number in that range is qualitative if both ends are within a factor of {RESOLUTION} of "
    f"it, and otherwise inconclusive. Order: from low to high is the {CONFIDENCE:.0%} interval of "
    "our ratio. It is qualitative above 1, as theirs is, and inconclusive if it holds 1."
)


class Ruling(NamedTuple):
    """Our value and its standard error, and the interval on which the verdict rests, if any."""

    verdict: str
    value: float = math.nan
    error: float = math.nan
    low: float = math.nan
    high: float = math.nan


def compare(claim: Claim, values: Array) -> Ruling:
    """`values` has one entry for each run, or for each draw where the laws are random."""
    if claim.rule in ("lost laws", "order"):
        return _compare_draws(claim, values)
    value, error = estimate(claim.statistic, values)
    if claim.rule == "monte carlo":
        assert claim.sd is not None
        effective_runs = 2 * (claim.runs - 1) if claim.statistic == "sd" else claim.runs
        combined = math.hypot(error, claim.sd / math.sqrt(effective_runs))
        allowed = STANDARD_ERRORS * combined + claim.rounding
    else:
        allowed = SAME_RUN_TOLERANCE[claim.rule] * claim.published
    is_close = math.isfinite(value) and abs(value - claim.published) <= allowed
    return Ruling(REPRODUCED if is_close else DIFFERS, value, error)


def estimate(statistic: str, values: Array) -> tuple[float, float]:
    """The statistic and its bootstrap standard error, which one run does not have."""
    statistics: dict[str, Callable[[Array], Array]] = {
        "mean": lambda sample: sample.mean(axis=-1),
        "median": lambda sample: np.median(sample, axis=-1),
        "sd": lambda sample: sample.std(axis=-1, ddof=1),
    }
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    with np.errstate(invalid="ignore"):
        error = statistics[statistic](resamples).std() if len(values) > 1 else math.nan
        return float(statistics[statistic](values)), float(error)


def _compare_draws(claim: Claim, values: Array) -> Ruling:
    """Student's intervals on a logarithmic scale, about the geometric mean."""
    if not (np.isfinite(values) & (values > 0)).all():
        return Ruling(DIFFERS, estimate("mean", values)[0])
    logs, draws = np.log(values), len(values)
    centre, sd = math.exp(logs.mean()), float(logs.std(ddof=1))
    # An order is about the typical draw. Their number is one more draw, with its own scatter.
    variance = 1 / draws if claim.rule == "order" else 1 + 1 / draws
    reach = math.exp(stats.t.ppf((1 + CONFIDENCE) / 2, draws - 1) * sd * math.sqrt(variance))
    low, high, theirs = centre / reach, centre * reach, claim.published
    if claim.rule == "order":
        verdict = QUALITATIVE if low > 1 else DIFFERS if high < 1 else INCONCLUSIVE
    elif not low <= theirs <= high:
        verdict = DIFFERS
    else:
        verdict = QUALITATIVE if max(high / theirs, theirs / low) <= RESOLUTION else INCONCLUSIVE
    return Ruling(verdict, centre, centre * sd / math.sqrt(draws), low, high)
