"""What the manual promises of the committed tuning and leaderboard."""

import json
from functools import cache

import pytest
from source_tree import ROOT

from kkl.reproduce import load
from kkl.reproduce.scoring.columns import CONTROLS

PLANE_MIXTURES = ["mixture", "unequal_mixture", "grid_mixture", "far_mixture", "few_particles"]
SEE_THE_SCORE = ["svgd", "ksd"]


@cache
def stored(name):
    return load(ROOT / "results" / name)


def scores(problem, metric):
    """By seed and method."""
    rows = stored("leaderboard").rows
    final = rows[rows["final"].eq(True) & (rows["problem"] == problem)]
    return final.pivot(index="seed", columns="method", values=metric)


def flows(table):
    return table.drop(columns=list(CONTROLS), errors="ignore")


def test_every_chosen_setting_has_a_tried_neighbour_on_every_side():
    rows = stored("tuning").rows
    assert rows.loc[rows["chosen"], "edge"].fillna("").eq("").all()
    for _, own in rows[rows["status"] != "skipped"].groupby(["problem", "method"]):
        (best,) = map(json.loads, own.loc[own["chosen"], "setting"].unique())
        tried = list(map(json.loads, own["setting"].unique()))
        for name, value in best.items():
            line = [one[name] for one in tried if one == best | {name: one.get(name)}]
            numbers = [other for other in line if not isinstance(other, str)]
            assert isinstance(value, str) or min(numbers) < value < max(numbers)


def test_tuning_and_run_share_no_seed_and_take_at_most_100_cpu_minutes():
    tuning, run = stored("tuning"), stored("leaderboard")
    assert set(tuning.rows["seed"]).isdisjoint(run.rows["seed"])
    assert run.rows["seed"].nunique() >= 12
    assert tuning.provenance["cpu_seconds"] + run.provenance["cpu_seconds"] <= 100 * 60


def test_no_method_beats_the_best_possible():
    for problem in stored("leaderboard").rows["problem"].unique():
        w2 = scores(problem, "w2")
        # Lloyd's steps find a local minimum, which another can undercut slightly.
        assert (flows(w2).min(axis=1) > 0.99 * w2["best_possible"]).all(), problem


@pytest.mark.parametrize("problem", PLANE_MIXTURES)
def test_the_best_flow_on_points_ends_below_half_a_true_sample(problem):
    medians = scores(problem, "w2").median()
    assert medians.drop([*CONTROLS, *SEE_THE_SCORE]).min() < medians["true_sample"] / 2


def test_collapsed_loses_on_every_mixture():
    for problem, metric in [
        *((one, "w2") for one in PLANE_MIXTURES),
        ("mixture_10d", "mixture_w2"),
    ]:
        table = scores(problem, metric)
        assert (flows(table).min(axis=1) < table["collapsed"]).all(), problem
