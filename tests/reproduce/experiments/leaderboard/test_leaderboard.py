import json
from pathlib import Path

import pandas as pd
import pytest
from workspace import Workspace

from kkl.errors import InputError
from kkl.reproduce import load
from kkl.reproduce.cli import main
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import configure
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute

ROOT = Path(__file__).parents[4]


def cells(name, *overrides):
    return list(load_experiment(name, ["problem=few_particles", *overrides]).cells())


def test_every_method_gets_the_same_budget_seeds_and_cap():
    terms = [
        [cell.arguments[key] for key in ("budget", "seeds", "most", "metric")]
        for cell in cells("tuning", "scale=paper")
    ]
    assert len(terms) == 13
    assert all(own == terms[0] for own in terms)


def test_annealed_methods_all_jump_and_their_searches_start_from_their_config():
    for cell in cells("tuning"):
        if cell.labels["method"].endswith("_annealed"):
            spec = json.loads(cell.arguments["config"])
            assert "jumps" in spec["method"]
            assert build(configure(spec, cell.arguments["starts"][0][0], "")) == build(spec)


def test_targets_are_stratified_and_large_but_for_the_papers_rings():
    found = load_experiment("leaderboard", ["scale=paper", "seeds=1", "method=energy"]).cells()
    for cell in found:
        problem, n, m = (cell.labels[key] for key in ("problem", "n", "m"))
        assert n >= 64 or problem == "few_particles"
        assert problem == "three_rings" or (cell.arguments["problem"]["stratified"] and m >= 8 * n)


def test_a_mixture_in_ten_dimensions_is_tuned_by_the_mixture_w2():
    (cell,) = cells("tuning", "problem=mixture_10d", "method=energy", "budget.evaluations=10")
    rows = pd.DataFrame(compute(cell).rows)
    (chosen,) = rows[rows["chosen"]].itertuples()
    assert (chosen.ranked_by, chosen.edge) == ("mixture_w2", "")
    assert chosen.mean_w2 == chosen.mixture_w2 <= rows["mixture_w2"].min() / 0.99


def test_a_setting_that_a_method_refuses_is_counted_and_not_chosen():
    search = "search.kkl.grids=[{alpha:[0.1,2.0]}]"
    (cell,) = cells("tuning", "method=kkl", search, "settings=2", "budget.evaluations=2")
    rows = pd.DataFrame(compute(cell).rows)
    assert rows[["status", "chosen"]].to_numpy().tolist() == [["finished", True], ["failed", False]]
    assert rows["edge"][0] == "alpha (cap)"


def test_the_sweep_reports_fresh_seeds_at_the_tuned_setting():
    overrides = ["method=mmd", "separation=9", "dimension=4", "budget.evaluations=5"]
    first, *controls = load_experiment("separation", overrides).cells()
    rows = pd.DataFrame(compute(first).rows)
    assert (first.labels["separation"], first.labels["dimension"]) == (9, 4)
    assert (rows["seed"].tolist(), rows["setting"].nunique()) == ([0, 1], 1)
    assert {"true_sample", "best_possible", "collapsed"} == {c.labels["method"] for c in controls}


@pytest.mark.parametrize("name", ["three_rings", "mixture"])
def test_the_short_comparisons_are_runs_of_the_leaderboard(name):
    def runs(experiment, *overrides):
        found = load_experiment(experiment, ["scale=paper", "seeds=1", *overrides]).cells()
        return [
            (build(run["problem"]), build(run["method"]), run["budget"]["evaluations"])
            for cell in found
            if "method" in (run := cell.arguments)
        ]

    assert runs(name) == runs("leaderboard", f"problem={name}", "method=[kkl,mmd,svgd]")


def test_baseline_tuning_is_a_part_of_the_tuning():
    part = ["scale=paper", "problem=[three_rings,mixture]", "method=[kkl,mmd,svgd]"]
    whole = load_experiment("tuning", part).cells()
    assert list(load_experiment("baseline_tuning", part[:1]).cells()) == list(whole)


def test_the_built_in_settings_reach_every_method():
    found = load_experiment("leaderboard", ["seeds=1", "true_sample=false"]).cells()
    untuned = {(c.labels["problem"], c.labels["method"]) for c in found if not c.labels["tuned"]}
    assert untuned == {("heart_to_spiral", "svgd"), ("heart_to_spiral", "ksd")}  # It has no score.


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
        ("tuning", "settings=2", "may try 2 settings, got 5"),
        ("tuning", "search.mmd.grids=[{alpha:[1]}]", "parameter of mmd: 'alpha'"),
        ("leaderboard", "+budgets={kkl:{steps:9}}", "one budget"),
        ("leaderboard", "+thresholds.few_particle=1", "Did you mean 'few_particles'"),
        ("tuning", "+search.mdd={grids:[{bandwidth:[1]}]}", "Did you mean 'mmd'"),
        ("leaderboard", "subject=mdd", "Did you mean 'mmd'"),
        ("leaderboard", "+names.mdd=Ours", "Did you mean 'mmd'"),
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
    own = [f"tuned={tuned}", "seeds=6", "subject=sliced", "+names.sliced=Ours"]
    assert main(["run", "experiment=leaderboard", methods, *own, *common]) == 0

    rows = load("outputs/leaderboard").rows
    own = rows[rows["method"] == "sliced"]
    assert own["tuned"].all()
    for name, value in json.loads(pd.read_csv(tuned)["setting"].item()).items():
        assert (own[name] == value).all()
    standings = pd.read_csv("outputs/leaderboard/standings_heart_to_spiral.csv", index_col="method")
    assert standings.loc[["Ours", "Energy distance"], "rank"].min() == 1
    assert (standings.loc[["Ours", "True sample"], "÷ best possible"] > 1).all()
    assert pd.read_csv("outputs/leaderboard/verdicts.csv")["subject"].tolist() == ["Ours"]
    assert standings.loc["SVGD", "unfinished"] == "6 skipped"
    assert rows.loc[rows["method"] == "svgd", "reason"].str.contains("score").all()
