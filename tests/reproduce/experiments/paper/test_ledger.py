import json

import numpy as np
import pandas as pd
import pytest
from source_tree import ROOT

from kkl.reproduce.config.command import Command
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.engine.plan import plan
from kkl.reproduce.experiments.paper.ledger import context, ledger
from kkl.reproduce.experiments.paper.published_numbers import is_as_published, published_claims
from kkl.reproduce.experiments.paper.report.ledger import draw
from kkl.reproduce.store import Results

FIRST_CONFIGS = json.loads((ROOT / "tests/data/paper_configs_version_1.json").read_bytes())


def runs(values, **columns):
    seeds = range(len(values))
    return pd.DataFrame({"cell": seeds, "seed": seeds, "value": values} | columns)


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
def test_todays_experiments_have_the_papers_settings(experiment):
    assert judged(experiment, config_of(experiment, "scale=paper")) == METHODS[experiment]


def test_results_of_the_first_release_are_judged_where_their_design_is_todays():
    for name in ("concentration_2d", "rings_as_published", "rings_seeds"):
        assert judged(name, FIRST_CONFIGS[name]) == METHODS[name]
    for name in ("heart_to_spiral", "gaussian_descent", "mixture_alphas"):
        assert judged(name, FIRST_CONFIGS[name]) == set()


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
        ("gaussian_descent", "problems.gaussian.runs_per_draw=30", set()),
        ("heart_to_spiral", "problem=heart_to_thin_spiral", set()),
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


def shape_transfer(finals, *overrides):
    scatter = np.linspace(0.99, 1.01, 12)
    rows = pd.concat(
        [
            runs(0 * scatter, method=name, step=100, w2_fitted=final * scatter**power, seconds=1.0)
            for power, (name, final) in enumerate(zip(("mmd", "kkl", "kale"), finals, strict=True))
        ],
        ignore_index=True,
    )
    config = config_of("heart_to_spiral", "scale=paper", *overrides)
    return {"heart_to_spiral": Results("heart_to_spiral", rows, {}, config, {})}


def test_the_shape_transfer_is_judged_by_its_order_alone():
    as_theirs, reversed_mmd = (ledger(shape_transfer([mmd, 0.2, 0.3])) for mmd in (0.1, 0.5))
    assert as_theirs["quantity"].str[-10:].tolist() == [" KKL ÷ MMD", "KALE ÷ KKL"]
    assert as_theirs["verdict"].tolist() == ["qualitative", "qualitative"]
    assert reversed_mmd["verdict"].tolist() == ["differs", "qualitative"]
    other_mmd = shape_transfer([0.1, 0.2, 0.3], "methods.mmd.optimiser.step_size=0.1")
    assert ledger(other_mmd)["verdict"].tolist() == ["not run", "qualitative"]


def test_times_and_stopping_iterations_get_a_reason_and_no_verdict():
    unfit = [claim for claim in published_claims() if claim.column in ("seconds", "step")]
    assert {claim.rule for claim in unfit} == {"none"}
    assert all(claim.why for claim in published_claims() if claim.rule == "none")
    lines = context(shape_transfer([0.1, 0.2, 0.3])).set_index("quantity")
    assert lines.loc["seconds, KKL", ["published", "ours"]].tolist() == [1051, 1]
    assert "verdict" not in lines
