import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kkl
from kkl.reproduce.config.objects import build
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.experiments.paper.concentration import (
    random_normal,
    sample_values,
    shrinking_bandwidth,
)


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


def test_each_run_also_gives_the_largest_size_on_laws_of_its_own(run):
    rows = run("concentration_10d", "sizes=[5,40]", "seeds=2", "alphas=[0.1]", "draw=false")
    assert rows["redrawn"].notna().tolist() == (rows["n"] == 40).tolist()
    p, q = random_normal(10, 0.4, 2, "p"), random_normal(10, 0, 2, "q")
    (direct,) = sample_values(p, q, [0.1], 10.0, [40], seed=1).rows
    assert rows.query("seed == 1 and n == 40")["redrawn"].item() == pytest.approx(direct["value"])


def test_the_shrinking_bandwidth_is_the_papers_rule():
    x, y = np.random.default_rng(0).normal([[[0]], [[2]]], size=(2, 30, 3))
    rms = math.sqrt(cdist(x, y, "sqeuclidean").mean())
    assert shrinking_bandwidth(x, y) == pytest.approx(rms / 2 * 60 ** (-1 / 7))


def test_p_and_q_get_different_random_covariances():
    assert not np.allclose(random_normal(3, 0, 0, "p").matrix, random_normal(3, 0, 0, "q").matrix)
