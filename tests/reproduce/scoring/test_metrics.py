import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kkl.errors import InputError
from kkl.flows.method import Target
from kkl.laws import GaussianMixture, Normal
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.problems.instances import Instance, Transport
from kkl.reproduce.scoring.metrics import METRICS, Metrics

FITTED = [name for name, metric in METRICS.items() if metric.fitted]
SOURCE = Normal([0, 0], 1.0)
TWO_MODES = Transport(SOURCE, GaussianMixture([1, 3], [[0, 0], [10, 0]], 0.1), n=40).draw(0)


def test_memorising_the_target_is_perfect_only_in_the_fitted_metrics():
    scores = Metrics(list(METRICS), TWO_MODES)(TWO_MODES.target.points.numpy())
    assert [scores[name] for name in FITTED] == pytest.approx([0, 0, 0], abs=1e-6)
    assert 0.1 < scores["w1"] < scores["w2"]


def test_a_shift_has_its_length_in_w1_and_w2_and_less_when_sliced():
    scores = Metrics(FITTED, TWO_MODES)(TWO_MODES.target.points.numpy() + np.array([3, 4]))
    assert [scores["w1_fitted"], scores["w2_fitted"]] == pytest.approx([5, 5])
    assert scores["sliced_w2_fitted"] == pytest.approx(5 / math.sqrt(2), rel=0.15)


def test_the_targets_weights_count():
    instance = Instance(np.zeros((1, 1)), Target([[0.0], [2.0]], [3, 1]))
    scores = Metrics(FITTED, instance)(instance.source)
    assert scores == pytest.approx({"w2_fitted": 1, "w1_fitted": 0.5, "sliced_w2_fitted": 1})


def test_the_energy_distance_follows_its_formula():
    x, y, b = TWO_MODES.source, TWO_MODES.reference.points, TWO_MODES.reference.weights
    expected = 2 * (cdist(x, y) @ b).mean() - cdist(x, x).mean() - b @ cdist(y, y) @ b
    assert Metrics(["energy"], TWO_MODES)(x)["energy"] == pytest.approx(expected)


def test_strays_and_mode_weights_are_counted():
    x = np.repeat([[0.0, 0.0], [10.0, 0.0], [10.0, 5.0]], [5, 3, 2], axis=0)
    scores = Metrics(["stray_share", "mode_weight_error"], TWO_MODES)(x)
    assert scores == pytest.approx({"stray_share": 0.2, "mode_weight_error": 0.25})


def test_what_cannot_be_measured_is_nan():
    one_mode = Transport(SOURCE, SOURCE, n=5).draw(0)
    assert math.isnan(
        Metrics(["mode_weight_error"], one_mode)(one_mode.source)["mode_weight_error"]
    )
    points_only = Instance(one_mode.source, one_mode.target)
    assert math.isnan(Metrics(["w2"], points_only)(one_mode.source)["w2"])


def test_a_misspelt_metric_gets_a_suggestion():
    with pytest.raises(InputError, match=r"Did you mean 'w2_fitted'.*stray_share"):
        Metrics(["w2_fited"], TWO_MODES)


@pytest.mark.parametrize(
    ("overrides", "sizes"),
    [(["n=10001"], "10,001 × 100,010"), (["n=40000", "metrics=[w1_fitted]"], "40,000 × 320,000")],
)
def test_an_exact_distance_beyond_its_limit_is_refused_before_any_cell(overrides, sizes):
    with pytest.raises(InputError, match=f"{sizes}.*sliced_w2_fitted"):
        next(load_experiment("mixture", overrides).cells())


@pytest.mark.parametrize("overrides", ["n=10000", "n=40000 metrics=[]", "n=40000 dimension=1"])
def test_sizes_within_reach_are_planned(overrides):
    assert list(load_experiment("mixture_alphas", overrides.split()).cells())
