"""What a measurement says about a bound, allowing for the error in both."""

import math

from scipy import stats

from kkl.reproduce.cells import Row
from kkl.theory.covariance_pair import Estimate

HOLDS, VIOLATED, VACUOUS = "holds", "violated", "vacuous"
UNDECIDED, NOT_APPLICABLE = "undecided", "not applicable"
VERDICTS = (HOLDS, VACUOUS, UNDECIDED, NOT_APPLICABLE, VIOLATED)
CONFIDENCE = 0.999  # one-sided, of the allowance for Monte Carlo error in each verdict


def judge(measured: Estimate, bound: Estimate, largest: Estimate) -> Row:
    """The columns that compare `measured` with `bound`, where `measured` ≤ `largest` always.

    `holds` and `violated` are said only if they stay true wherever the true values lie within
    their errors, and `holds` only of a bound that says more than `largest` does.
    """
    highest_bound = bound.value + bound.error
    if measured.value - measured.error > highest_bound:
        verdict, reason = VIOLATED, "the measured error exceeds the bound"
    elif bound.value == math.inf or highest_bound >= largest.value - largest.error:
        verdict, reason = VACUOUS, "the bound exceeds the largest possible error"
    elif measured.value + measured.error <= bound.value - bound.error:
        verdict, reason = HOLDS, ""
    else:
        verdict, reason = UNDECIDED, "the error and the bound agree to within their own errors"
    return _columns(measured, bound, largest, verdict, reason)


def without_bound(measured: Estimate, largest: Estimate, failed_assumption: str) -> Row:
    """The same columns for a case outside the bound's assumptions."""
    unknown = Estimate(math.nan, math.nan)
    return _columns(measured, unknown, largest, NOT_APPLICABLE, failed_assumption)


def allowance(deviation: float, runs: int) -> float:
    """The Monte Carlo error of a mean of `runs` values with that standard deviation."""
    return float(stats.t.ppf(CONFIDENCE, runs - 1)) * deviation / math.sqrt(runs)


def runs_to_decide(deviation: float, margin: float) -> int:
    """The fewest runs whose `allowance` is below a positive `margin`."""
    # The normal quantile is below Student's, so this starts a few runs short of the answer.
    runs = max(2, int((stats.norm.ppf(CONFIDENCE) * deviation / margin) ** 2))
    while allowance(deviation, runs) >= margin:
        runs += 1 + runs // 10**6
    return runs


def _columns(
    measured: Estimate, bound: Estimate, largest: Estimate, verdict: str, reason: str
) -> Row:
    return {
        "measured": measured.value,
        "measured_error": measured.error,
        "bound": bound.value,
        "bound_error": bound.error,
        "ratio": measured.value / bound.value if bound.value > 0 else math.nan,
        "largest": largest.value,
        "verdict": verdict,
        "reason": reason,
    }
