"""The concentration experiments, kernel_limit and flow_scaling."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import kkl
from kkl.reproduce import cli, load_rows
from kkl.reproduce.config.objects import build
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.experiments.paper.concentration import random_normal, shrinking_bandwidth
from kkl.reproduce.experiments.theory.kernel_limit import divergences


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(experiment, *settings):
        assert cli.main(["run", f"experiment={experiment}", "jobs=1", "out=out", *settings]) == 0
        return load_rows("out")

    return run


def test_the_papers_pair_in_the_plane_is_configured_exactly():
    experiment = load_experiment("concentration_2d", [])
    p, q = build(experiment.p), build(experiment.q)
    value = kkl.gaussian_kkl(p.mean, p.matrix, q.mean, q.matrix, experiment.bandwidth)
    assert value == pytest.approx(5.8040165111, abs=1e-10)


def test_samples_concentrate_on_the_population_value_beside_them(run):
    rows = run("concentration_exponential", "sizes=[5,2000]", "seeds=6", "alphas=[0.01,0.1]")
    assert len(rows) == 2 * 6 * 2
    errors = (rows["value"] - rows["population"]).abs().groupby(rows["n"]).mean()
    assert errors[2000] < 0.05 < errors[5]
    assert rows["population_error"].max() < 1e-5


def test_each_dimension_has_its_own_laws_and_a_bandwidth_that_follows_the_sample(run):
    rows = run("concentration_by_dimension", "sizes=[5,10]", "seeds=2", "dimensions=[2,7]")
    assert sorted(rows["dimension"].unique()) == [2, 7]
    assert rows["bandwidth"].nunique() == len(rows) == 8
    assert rows["population"].isna().all()


def test_the_shrinking_bandwidth_is_the_papers_rule():
    x, y = np.random.default_rng(0).normal([[[0]], [[2]]], size=(2, 30, 3))
    rms = math.sqrt(cdist(x, y, "sqeuclidean").mean())
    assert shrinking_bandwidth(x, y) == pytest.approx(rms / 2 * 60 ** (-1 / 7))


def test_p_and_q_get_different_random_covariances():
    assert not np.allclose(random_normal(3, 0, 0, "p").matrix, random_normal(3, 0, 0, "q").matrix)


def test_kkl_follows_kl_where_mmd_vanishes_or_saturates():
    def values(distance, bandwidth):
        return [row["value"] for row in divergences(0.5, 1.5, distance, bandwidth, [0.001]).rows]

    exact, _, kl, mmd = values(2, 0.1)
    assert exact == pytest.approx(kl, rel=0.01)
    assert mmd < kl / 10
    exact, regularised, kl, mmd = values(30, 1)
    assert 0.8 * kl < exact < kl
    assert regularised == pytest.approx(math.log(1000))
    assert mmd == pytest.approx(2**-0.5 + 0.5)


def test_kernel_limit_tabulates_both_sweeps(run):
    run("kernel_limit", "bandwidths=[1.0,2.0]", "distances=[1.0,2.0]")
    by_bandwidth, by_distance = (
        pd.read_csv(f"out/kernel_limit/by_{name}.csv", index_col=0)
        for name in ("bandwidth", "distance")
    )
    assert list(by_bandwidth.loc[1.0]) == list(by_distance.loc[2.0])


def test_flow_scaling_scores_every_method_at_every_alpha(run):
    sizes = ["n=[12,48]", "alpha=[0.01,0.1]", "seeds=2", "budget.evaluations=20"]
    rows = run("flow_scaling", "problem=mixture", "score_alphas=[0.01,0.1]", *sizes)
    assert rows.groupby("method").size().to_dict() == {
        "kkl": 16,
        "mmd": 8,
        "svgd": 8,
        "true_sample": 8,
    }
    assert rows["kkl"].between(0, -np.log(rows["score_alpha"])).all()
    floor = rows[rows["method"] == "true_sample"]
    slope = np.polyfit(np.log(floor["n"]), np.log(floor["w2"]), 1)[0]
    table = pd.read_csv("out/flow_scaling/summary.csv", index_col="method")
    assert len(table) == 5
    assert table.loc["True sample", "rate of W₂"].startswith(f"{slope:.2f}".replace("-", "−"))
