import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from source_tree import ROOT

from kkl.reproduce.config.command import Command
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.engine.plan import plan
from kkl.reproduce.experiments.paper.ledger import (
    Claim,
    is_as_published,
    judge,
    ledger,
    published_claims,
)
from kkl.reproduce.experiments.paper.report.ledger import draw
from kkl.reproduce.store import Results

FIRST_CONFIGS = json.loads((ROOT / "tests/data/paper_configs_version_1.json").read_bytes())
CLAIM = Claim("an_experiment", "a number", "a source", 1.0, "same run", "value", why="a reason")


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
        ("lost draw", 1.0, "qualitative"),
        ("lost draw", 2.1, "differs"),
        ("lost draw", 0.4, "differs"),
        ("at most", 0.01, "qualitative"),
        ("at most", 1.01, "differs"),
    ],
)
def test_each_rule_can_pass_and_fail(rule, value, verdict):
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
    share = judge(replace(claim, statistic="share", threshold=1.5), rows)
    assert share["reproduced"] == pytest.approx(2 / 3)


def config_of(experiment, *overrides):
    return plan(experiment, Command.parse(overrides)).config


def judged(experiment, config):
    """The methods whose claims these settings are fit for."""
    claims = [claim for claim in published_claims() if claim.experiment == experiment]
    return {claim.where.get("method") for claim in claims if is_as_published(claim, config)}


METHODS = {claim.experiment: set() for claim in published_claims()}
for claim in published_claims():
    METHODS[claim.experiment].add(claim.where.get("method"))


@pytest.mark.parametrize("experiment", METHODS)
def test_todays_experiments_and_those_of_the_first_release_have_the_papers_settings(experiment):
    assert judged(experiment, config_of(experiment, "scale=paper")) == METHODS[experiment]
    assert judged(experiment, FIRST_CONFIGS[experiment]) == METHODS[experiment]


@pytest.mark.parametrize(
    ("experiment", "override", "left"),
    [
        ("rings_as_published", "scale=quick", {"kkl", "kkl_fixed_step"}),
        ("rings_as_published", "method=mmd", {"mmd"}),
        ("rings_as_published", "budgets.kale.steps=60000", {"kkl", "kkl_fixed_step"}),
        ("rings_as_published", "budget.steps=400", {"kkl", "kale", "mmd"}),
        ("rings_seeds", "methods.kkl_our_lbfgs.divergence.alpha=0.5", {"kkl"}),
        ("rings_seeds", "+methods.kkl.divergence.tolerance=0.01", set()),
        ("rings_seeds", "+settings.three_rings.kkl.bandwidth=1", set()),
        ("rings_seeds", "+grids.kkl.bandwidth=[1]", set()),
        ("rings_seeds", "problems.three_rings.radius=0.2", set()),
        ("rings_seeds", "kernel=laplace", set()),
        ("rings_seeds", "metrics=[w2]", set()),
        ("rings_seeds", "m=120", set()),
        ("gaussian_descent", "bandwidth=2", set()),
        ("concentration_2d", "q.mean=[1,0]", set()),
        ("concentration_2d", "sizes=[1000]", {None}),
    ],
)
def test_an_override_voids_the_claims_that_depend_on_it(experiment, override, left):
    scale = [] if override.startswith("scale") else ["scale=paper"]
    assert judged(experiment, config_of(experiment, *scale, override)) == left


def test_a_users_class_is_not_taken_for_ours_of_that_name():
    config = config_of("concentration_2d", "scale=paper")
    config["p"]["_target_"] = "mine.Normal"
    assert judged("concentration_2d", config) == set()


def stored_concentration():
    rows = runs(2.778 + np.tile([-0.049, 0.049], 10), n=1000, alpha=0.01)
    config = config_of("concentration_2d", "scale=paper")
    return {"concentration_2d": Results("concentration_2d", rows, {}, config, {})}


def test_results_with_other_settings_are_not_taken_for_the_papers():
    stored = stored_concentration()
    assert (ledger(stored)["verdict"] == "reproduced").sum() == 2
    stored["concentration_2d"].config["bandwidth"] = 7.0
    assert set(ledger(stored)["verdict"]) == {"not run"}


def test_the_report_writes_the_ledger_only_where_there_are_claims(tmp_path):
    draw({}, Page(tmp_path))
    assert not list(tmp_path.iterdir())
    draw(stored_concentration(), Page(tmp_path))
    written = pd.read_csv(tmp_path / "ledger.csv")
    assert {"published", "reproduced", "uncertainty", "verdict"} <= set(written)
    assert written.dropna(subset="reproduced")["published"].tolist() == [2.778, 0.049]
