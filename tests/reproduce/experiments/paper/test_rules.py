import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kkl.reproduce.experiments.paper.ledger import judge
from kkl.reproduce.experiments.paper.published_numbers import Claim
from kkl.reproduce.experiments.paper.rules import compare

CLAIM = Claim("an_experiment", "a number", "a source", 1.0, "same run", "value", why="a reason")
LOST_LAWS = replace(CLAIM, rule="lost laws", runs=6)
ORDER = replace(CLAIM, rule="order", published=2.0, runs=6, where={"n": 2}, over={"n": 1})
SCATTER = np.tile([-1, 1], 3)


def runs(values, **columns):
    seeds = range(len(values))
    return pd.DataFrame({"cell": seeds, "seed": seeds, "value": values} | columns)


@pytest.mark.parametrize(
    ("rule", "value", "verdict"),
    [
        ("same run", 1.09, "reproduced"),
        ("same run", 0.89, "differs"),
        ("same run", math.nan, "differs"),
        ("same run, roughly", 1.2, "reproduced"),
        ("same run, roughly", 1.3, "differs"),
    ],
)
def test_one_run_can_pass_and_fail(rule, value, verdict):
    row = judge(replace(CLAIM, rule=rule), runs([value]))
    assert row["verdict"] == verdict
    assert row["why"] == ("a reason" if verdict == "differs" else "")


@pytest.mark.parametrize(("shift", "verdict"), [(0.09, "reproduced"), (0.1, "differs")])
def test_monte_carlo_allows_three_standard_errors_of_the_difference(shift, verdict):
    claim = replace(CLAIM, rule="monte carlo", sd=0.1, runs=20)
    row = judge(claim, runs(1 + shift + np.tile([-0.1, 0.1], 10)))
    assert row["uncertainty"] == pytest.approx(0.1 / math.sqrt(20), rel=0.05)
    assert row["verdict"] == verdict


def test_too_few_runs_or_another_size_get_no_verdict():
    assert judge(replace(CLAIM, runs=3), runs([1.0, 1.0]))["verdict"] == "not run"
    assert judge(replace(CLAIM, where={"n": 9}), runs([1.0], n=8))["verdict"] == "not run"


def test_a_run_that_diverged_before_the_claims_step_still_counts():
    rows = runs([1.0, 1.0, 1.0], step=[9, 9, 4], status=["finished", "finished", "diverged"])
    claim = replace(CLAIM, where={"step": 9}, runs=3)
    assert judge(claim, rows)["reproduced"] == math.inf
    assert judge(claim, rows)["verdict"] == "differs"


@pytest.mark.parametrize(
    ("centre", "scatter", "verdict"),
    [
        (1.05, 0.05, "qualitative"),
        (1.05 / math.log(2), 0.05, "differs"),
        (1.2, 0.05, "differs"),
        (0.8, 0.05, "differs"),
        (1.0, 0.2, "inconclusive"),
        (3.0, 0.2, "differs"),
        (math.inf, 0.05, "differs"),
        (0.0, 0.05, "differs"),
    ],
)
def test_a_number_on_lost_laws_must_lie_in_a_narrow_range_of_our_draws(centre, scatter, verdict):
    assert judge(LOST_LAWS, runs(centre * np.exp(scatter * SCATTER)))["verdict"] == verdict


def test_the_range_holds_95_per_cent_of_new_draws_and_no_pass_survives_an_error_of_44_per_cent():
    draws = np.random.default_rng(0).lognormal(sigma=0.08, size=(1000, 6 + 1))
    verdicts = []
    for *ours, theirs in draws:
        claim = replace(LOST_LAWS, published=theirs)
        verdicts.append(compare(claim, np.array(ours)).verdict)
        if verdicts[-1] == "qualitative":
            assert compare(claim, 1.44 * np.array(ours)).verdict == "differs"
            assert compare(claim, np.array(ours) / 1.44).verdict == "differs"
    assert verdicts.count("qualitative") > 500
    assert 30 < verdicts.count("differs") < 70


def test_runs_on_one_draw_of_the_laws_count_as_one_draw():
    row = judge(replace(LOST_LAWS, runs_per_draw=3), runs([0.5, 1, 1.5, 3, 4, 5]))
    assert row["reproduced"] == pytest.approx(2)
    # Student's law with one degree of freedom has 12.706 as its 97.5% point.
    assert math.log(row["high"] / 2) == pytest.approx(12.706 * math.log(2) * math.sqrt(3), rel=1e-4)


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1.2, "qualitative"), (1.05, "inconclusive"), (0.8, "differs")]
)
def test_an_order_is_judged_on_paired_runs(ratio, verdict):
    lower = 10.0 ** np.arange(6)
    higher = runs(lower * ratio * np.exp(0.1 * SCATTER), n=2)[::-1]
    row = judge(ORDER, pd.concat([runs(lower, n=1), higher], ignore_index=True))
    assert (row["verdict"], row["reproduced"]) == (verdict, pytest.approx(ratio))
    assert judge(ORDER, higher)["verdict"] == "not run"
