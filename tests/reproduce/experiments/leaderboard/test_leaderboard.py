import json
import math
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from workspace import Workspace

from kkl.errors import InputError
from kkl.reproduce import load
from kkl.reproduce.cli import main
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.experiments.leaderboard.experiment import TUNED
from kkl.reproduce.experiments.leaderboard.search import Search, read_tuned

ROOT = Path(__file__).parents[4]


def cells(name, *overrides):
    return list(load_experiment(name, ["problem=few_particles", *overrides]).cells())


def test_every_method_gets_the_same_budget_and_every_optimiser():
    found = cells("tuning", "scale=paper")
    labels = pd.DataFrame(cell.labels for cell in found)
    assert set(Counter(labels["method"]).values()) == {12 * 2}
    assert {cell.arguments["budget"]["evaluations"] for cell in found} == {500}
    optimisers = labels.dropna(subset="optimiser").groupby("method")["optimiser"].agg(frozenset)
    assert set(optimisers) == {frozenset({"LBFGS", "FixedStep"})}


def test_lengths_follow_the_problems_extent():
    search = Search(({"a": (1, "median"), "b": (2,), "c": (3,)},), {"a": 1, "b": 2})
    assert search.settings(10.0) == [{"a": 10, "b": 200, "c": 3}, {"a": "median", "b": 200, "c": 3}]


def test_a_setting_is_chosen_by_its_mean_and_only_if_it_finished_on_every_seed():
    scores = {
        "diverged once": [0.01, math.inf],
        "failed once": [0.01],
        "lucky once": [0.1, 0.9],
        "steady": [0.3, 0.4],
    }
    rows = pd.DataFrame(
        {"problem": "p", "method": method, "setting": setting, "w2": w2, "final": True}
        | {"status": "finished" if w2 < math.inf and method == "m" else "diverged"}
        for method in ("m", "hopeless")
        for setting, values in scores.items()
        for w2 in values
    )
    summary = load_experiment("tuning", ["scale=paper"]).summarise(rows)
    chosen = summary.loc[summary["chosen"], ["method", "setting", "mean_w2"]]
    assert chosen.to_numpy().tolist() == [["m", "steady", 0.35]] * 2


def test_the_built_in_settings_are_the_committed_tunings_and_reach_every_method():
    assert read_tuned(TUNED) == read_tuned(ROOT / "results" / "tuning" / "tuned.csv")
    found = load_experiment("leaderboard", ["seeds=1", "true_sample=false"]).cells()
    untuned = {(c.labels["problem"], c.labels["method"]) for c in found if not c.labels["tuned"]}
    assert untuned == {("heart_to_spiral", "svgd")}  # which has no score


@pytest.mark.parametrize("override", ["alpha=0.123", "methods.kkl.divergence.alpha=0.123"])
def test_a_users_override_beats_the_tuned_setting_and_the_rows_say_so(override):
    first = cells("leaderboard", "method=kkl", override)[0]
    assert (first.labels["alpha"], first.labels["tuned"]) == (0.123, False)


@pytest.mark.parametrize(
    ("override", "is_tuned"), [("problems.three_rings.radius=30", False), ("n=90", True)]
)
def test_a_setting_is_not_tuned_for_another_law(override, is_tuned):
    experiment = load_experiment("leaderboard", ["problem=three_rings", "method=mmd", override])
    assert next(experiment.cells()).labels["tuned"] == is_tuned


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("tuning", "seeds=[3]", "tuning seed .* got 3"),
        ("leaderboard", "seeds=[1000]", "kept for tuning, got 1000"),
        ("tuning", "settings=11", "may try 11 settings, got 12"),
        ("tuning", "search.mmd.grids=[{alpha:[1]}]", "parameter of mmd: 'alpha'"),
        ("leaderboard", "+budgets={kkl:{steps:9}}", "one budget"),
        ("leaderboard", "+thresholds.few_particle=1", "Did you mean 'few_particles'"),
        ("tuning", "+search.mdd={grids:[{bandwidth:[1]}]}", "Did you mean 'mmd'"),
        ("leaderboard", "metrics=[w1]", "must include w2"),
        ("leaderboard", "tuned=missing.csv", "tuned must be .* missing.csv"),
    ],
)
def test_what_would_be_unfair_or_wrong_is_refused(name, override, message):
    with pytest.raises(InputError, match=message):
        cells(name, override)


def test_a_users_own_method_is_tuned_and_ranked(tmp_path, monkeypatch):
    workspace = Workspace.create(tmp_path, ROOT / "docs" / "example")
    monkeypatch.chdir(workspace.path)
    monkeypatch.syspath_prepend(workspace.path)
    common = ["problem=heart_to_spiral", "budget.evaluations=5", "jobs=1"]
    assert main(["run", "experiment=tuning", "method=sliced", *common]) == 0
    tuned = "outputs/tuning/tuned.csv"
    assert pd.read_csv(tuned)["problem_version"].item().startswith("v")
    methods = "method=[sliced,energy,svgd]"
    assert main(["run", "experiment=leaderboard", methods, f"tuned={tuned}", *common]) == 0

    rows = load("outputs/leaderboard").rows
    own = rows[rows["method"] == "sliced"]
    assert own["tuned"].all()
    for name, value in json.loads(pd.read_csv(tuned)["setting"].item()).items():
        assert (own[name] == value).all()
    standings = pd.read_csv("outputs/leaderboard/standings_heart_to_spiral.csv", index_col="method")
    assert sorted(standings.loc[["sliced", "Energy distance"], "rank"]) == [1, 2]
    assert standings.loc["SVGD", "unfinished"] == "2 skipped"
    assert rows.loc[rows["method"] == "svgd", "reason"].str.contains("score").all()
