import math

import numpy as np
import ot
import pytest

import kkl
from kkl.laws import GaussianMixture, Normal, random_covariance
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.problems import SeparatedModes, Transport
from kkl.reproduce.scoring.controls import collapsed_cloud, matching_cloud, nearest_cloud
from kkl.reproduce.scoring.metrics import Metrics
from kkl.reproduce.scoring.mixtures import Modes, modes_of, ranking_metric

MIXTURES = ["mixture", "unequal_mixture", "grid_mixture", "far_mixture", "mixture_10d"]


def drawn(name, **sizes):
    return build(load_option("problem", name) | sizes).draw(0)


def flowed(instance):
    return kkl.flow(instance.source, instance.target.points, kkl.baselines.Energy(), steps=150).x


def test_the_mixture_w2_is_pots_for_the_fitted_mixture():
    rng = np.random.default_rng(0)
    means, covariances = 50 * np.eye(3), np.array([random_covariance(3, rng) for _ in range(3)])
    law = GaussianMixture([1, 2, 3], means, covariances)
    parts = [1.1 * one.sample(k, rng) for one, k in zip(law.components, (9, 20, 31), strict=True)]
    fitted = np.array([part.mean(0) for part in parts]), means
    spreads = np.array([np.cov(part.T, bias=True) for part in parts]), covariances
    expected = ot.gmm.gmm_ot_loss(*fitted, *spreads, np.array([9, 20, 31]) / 60, law.shares)
    assert Modes(law).mixture_w2(np.concatenate(parts)) == pytest.approx(math.sqrt(expected))


def test_an_empty_mode_and_a_lone_particle_are_scored():
    modes = Modes(GaussianMixture([1, 1], [[0, 0], [30, 0]], 1.0))
    assert modes.mixture_w2(np.zeros((1, 2))) == pytest.approx(math.sqrt(2 + 30**2 / 2))


@pytest.mark.parametrize("name", [*MIXTURES, "few_particles", "separated_modes"])
def test_a_perfect_split_exists_and_scores_zero(name):
    instance = drawn(name)
    cloud = matching_cloud(instance.mixture, len(instance.source))
    scores = Metrics(["mixture_w2", "mode_weight_error", "mode_spread"], instance)(cloud)
    assert list(scores.values()) == pytest.approx([0, 0, 1], abs=1e-12)


def test_no_cloud_matches_without_a_perfect_split_or_with_too_few_points():
    law = drawn("mixture").mixture
    assert (matching_cloud(law, 63), matching_cloud(law, 8)) == (None, None)


def test_collapsed_loses_in_ten_dimensions_where_w2_prefers_it_to_a_true_sample():
    instance = drawn("mixture_10d")
    n, rng = len(instance.source), np.random.default_rng(0)
    score = Metrics(["w2", "mixture_w2", "mode_spread"], instance)
    collapsed, flow = score(collapsed_cloud(instance.mixture, n)), score(flowed(instance))
    sample = score(np.concatenate([one.sample(n // 3, rng) for one in instance.mixture.components]))
    assert collapsed["w2"] < min(score(instance.true_sample)["w2"], 1.1 * sample["w2"])
    assert ranking_metric(instance) == "mixture_w2"
    assert collapsed["mixture_w2"] == pytest.approx(0.5 * math.sqrt(10))
    assert collapsed["mixture_w2"] > 2 * max(sample["mixture_w2"], flow["mixture_w2"])
    assert collapsed["mode_spread"] == 0


@pytest.mark.parametrize("name", ["mixture", "grid_mixture"])
def test_in_the_plane_a_flow_lies_between_the_best_possible_and_the_other_controls(name):
    instance = drawn(name)
    n, w2 = len(instance.source), Metrics(["w2"], instance).w2
    best, flow = w2(nearest_cloud(instance.reference, n)), w2(flowed(instance))
    assert ranking_metric(instance) == "w2"
    assert best < flow < 1.1 * best
    assert flow < min(w2(instance.true_sample) / 2, w2(collapsed_cloud(instance.mixture, n)))


def test_the_best_possible_on_a_circle_is_the_known_optimum():
    instance = drawn("three_rings", n=30)
    # The best points are the centres of mass of equal arcs, of half angle π/10 and radius 0.3.
    expected = 0.3 * math.sqrt(1 - np.sinc(1 / 10) ** 2)
    best = Metrics(["w2"], instance).w2(nearest_cloud(instance.reference, 30))
    assert best == pytest.approx(expected, rel=2e-3)


def test_overlapping_modes_and_other_laws_have_no_mixture_scores():
    plain = Normal(np.zeros(5), 1.0)
    for instance in (SeparatedModes(2, 5, n=8).draw(0), Transport(plain, plain, n=8).draw(0)):
        assert (modes_of(instance), ranking_metric(instance)) == (None, "w2")
        assert math.isnan(Metrics(["mixture_w2"], instance)(instance.source)["mixture_w2"])
