import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kkl.reproduce.experiments.power.report import verdicts


def rows_of(**rejected):
    """From a string of 0 and 1 for each method. A – is a run that did not finish."""
    point = {"study": "main", "scenario": "a", "n": 100, "dimension": 2}
    return pd.DataFrame(
        point | {"method": method, "seed": seed, "rejected": float(mark.replace("–", "nan"))}
        for method, marks in rejected.items()
        for seed, mark in enumerate(marks)
    )


def verdicts_of(**rejected):
    return verdicts.wins_and_losses(rows_of(**rejected)).set_index("rival")["verdict"].to_dict()


def test_a_loss_is_called_as_a_win_is():
    found = verdicts_of(kkl="1" * 10 + "0" * 10, worse="0" * 20, better="1" * 20, other="01" * 10)
    assert found == {"worse": "wins", "better": "loses", "other": "ties"}


def test_the_comparison_is_paired():
    kkl = "1" * 56 + "0" * 44
    assert verdicts_of(kkl=kkl, mmd="1" * 50 + "0" * 50) == {"mmd": "wins"}
    assert verdicts_of(kkl=kkl, mmd="0" * 50 + "1" * 50) == {"mmd": "ties"}


def test_more_rivals_need_more_evidence():
    assert verdicts_of(kkl="1" * 6, mmd="0" * 6) == {"mmd": "wins"}
    assert verdicts_of(kkl="1" * 6, mmd="0" * 6, energy="1" * 6)["mmd"] == "ties"


def test_a_method_with_an_unfinished_run_gets_no_verdict():
    assert verdicts_of(kkl="1" * 9, mmd="0" * 9, mine="0" * 8 + "–") == {"mmd": "wins"}
    assert verdicts_of(kkl="1" * 8 + "–", mmd="0" * 9) == {}
    assert verdicts_of(mmd="0" * 9) == {}


@pytest.mark.parametrize("count", [0, 7, 20])
def test_the_intervals_are_scipys(count):
    (found,) = verdicts.rates(rows_of(kkl="1" * count + "0" * (20 - count))).itertuples()
    expected = stats.binomtest(count, 20).proportion_ci()
    assert (found.rate, found.low, found.high) == pytest.approx((count / 20, *expected))


def test_too_many_false_alarms_fail_the_level():
    rates = verdicts.rates(rows_of(fair="1" * 30 + "0" * 470, eager="1" * 45 + "0" * 455))
    assert verdicts.level_holds(rates, 0.05).tolist() == [True, False]


def test_pvalues_agree_only_if_they_estimate_the_same_numbers():
    rng = np.random.default_rng(0)
    exact = rng.random(400)
    ours, same, other = (
        pd.Series((1 + rng.binomial(199, p)) / 200) for p in (exact, exact, exact**1.2)
    )
    assert verdicts.agreement(ours, same, 199) == (pytest.approx(1, abs=0.1), True)
    assert not verdicts.agreement(ours, other, 199).agree
