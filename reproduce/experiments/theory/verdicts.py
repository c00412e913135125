"""What a measurement says about a bound, allowing for the error in both."""

import math

from kkl.reproduce.cells import Row
from kkl.theory.covariance_pair import Estimate

HOLDS, VIOLATED, VACUOUS, NOT_APPLICABLE = "holds", "violated", "vacuous", "not applicable"
VERDICTS = (HOLDS, VACUOUS, NOT_APPLICABLE, VIOLATED)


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
        verdict, reason = NOT_APPLICABLE, "the values are not resolved well enough to decide"
    return _columns(measured, bound, largest, verdict, reason)


def without_bound(measured: Estimate, largest: Estimate, failed_assumptions: list[str]) -> Row:
    """The same columns for a case outside the bound's assumptions."""
    unknown = Estimate(math.nan, math.nan)
    return _columns(measured, unknown, largest, NOT_APPLICABLE, "; ".join(failed_assumptions))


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
