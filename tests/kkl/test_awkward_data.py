"""Padding, tables, missing-value codes and extreme scales, for every divergence."""

import numpy as np
import pandas as pd
import pytest
import torch

import kkl
from kkl.baselines import KALE, MMD, DrMMD, Energy, NoisyMMD, Sinkhorn, TraceDistance
from kkl.numerics.distances import squared_distances

X, Y = np.random.default_rng(0).normal(size=(2, 6, 3))
WITH_KERNEL = [
    kkl.KKL(),
    MMD(),
    KALE(kkl.Gaussian(), 0.1),
    DrMMD(kkl.Gaussian(), 0.1),
    TraceDistance(),
]


def each(divergences):
    return pytest.mark.parametrize("divergence", divergences, ids=lambda d: type(d).__name__)


every = each([*WITH_KERNEL, Energy(), Sinkhorn(1.0)])


@every
def test_padding_of_weight_zero_changes_nothing(divergence):
    x, y, weights = [50, 51, 52], [53, 54, 55], [1] * 3 + [0] * 5
    expected = pytest.approx(divergence(x, y))
    assert divergence(x + [0] * 5, y, weights) == expected
    assert divergence.bind(y + [0] * 5, weights)(x + [0] * 5, weights) == expected


def test_padding_changes_no_path_and_no_flow():
    x, y, weights = [50, 51, 52], [53, 54, 55], [1] * 3 + [0] * 700
    path = kkl.alpha_path(x + [0] * 700, y, [0.01], x_weights=weights)
    assert path == pytest.approx([2.8905], abs=1e-4)
    for method in (None, kkl.Descent(MMD()), NoisyMMD(kkl.Gaussian(), 0.5, 0.1, 5)):
        padded = kkl.flow(x, y + [1e9] * 700, y_weights=weights, method=method, steps=5)
        np.testing.assert_allclose(padded.x, kkl.flow(x, y, method=method, steps=5).x)


@every
def test_tables_are_matched_by_name(divergence):
    x, y = pd.DataFrame(X, columns=[*"abc"]), pd.DataFrame(Y, columns=[*"abc"])[[*"cab"]]
    assert divergence(x, x[[*"bca"]]) == pytest.approx(0, abs=1e-9)
    assert divergence(x, y) == divergence(x, y.rename(columns=str.upper)) == divergence(X, Y)
    value, gradient = divergence.bind(y).value_and_gradient(x)
    assert value == pytest.approx(divergence(X, Y))
    np.testing.assert_allclose(gradient, divergence.wasserstein_gradient(X, Y), atol=1e-9)


def test_paths_and_flows_match_tables_too():
    x, y = pd.DataFrame(X, columns=[*"abc"]), pd.DataFrame(Y, columns=[*"abc"])[[*"cab"]]
    np.testing.assert_allclose(kkl.alpha_path(x, y, [0.1]), kkl.alpha_path(X, Y, [0.1]))
    np.testing.assert_allclose(kkl.flow(x, y, steps=3).x, kkl.flow(X, Y, steps=3).x)


def test_tables_that_share_no_name_go_by_position_and_other_names_are_refused():
    x = pd.DataFrame(X, columns=[*"abc"])
    assert MMD()(x, pd.DataFrame(Y)) == MMD()(x, Y) == MMD()(X, Y)
    assert MMD()(x, pd.DataFrame(Y, columns=[*"uvw"])) == MMD()(X, Y)
    for names in ("abd", "aab"):
        with pytest.raises(kkl.InputError, match=r"same column names.*\['a', 'b', 'c'\]"):
            MMD().bind(pd.DataFrame(Y, columns=[*names]))(x)


@each(WITH_KERNEL)
@pytest.mark.parametrize("code", [-999999, 1e20, 1e99, 1e150])
@pytest.mark.parametrize("dimension", [1, 7])
def test_a_shared_missing_value_code_is_just_a_far_point(divergence, code, dimension):
    def pair(far):
        return np.outer([0, 1, far], np.ones(dimension)), np.outer([3, 4, far], np.ones(dimension))

    assert divergence(*pair(code)) == pytest.approx(divergence(*pair(1000)), abs=1e-8)
    assert divergence(*pair(code)) > 0.1
    gradients = (divergence.wasserstein_gradient(*pair(far)) for far in (code, 1000))
    np.testing.assert_allclose(*gradients, atol=1e-7)


@pytest.mark.parametrize("dimension", [1, 4, 5, 40])
@pytest.mark.parametrize("code", [1e12, 1e20, 1e150])
def test_distances_keep_their_digits_beside_a_far_point(dimension, code):
    x = torch.tensor(np.random.default_rng(0).normal(size=(30, dimension)))
    x[0] = code
    exact = (x[:, None] - x).square().sum(2)
    torch.testing.assert_close(squared_distances(x, x), exact, rtol=1e-13, atol=0)


@every
def test_equal_constant_clouds_are_at_distance_zero(divergence):
    assert divergence(np.full((5, 2), 0.1), np.full((3, 2), 0.1)) == pytest.approx(0, abs=1e-12)


@every
@pytest.mark.parametrize("pair", [(1e-170 * X, 1e-170 * Y), ([0, 1e155], [1]), ([0], [1, -1e200])])
def test_a_scale_that_cannot_be_squared_is_refused(divergence, pair):
    for call in (divergence, lambda x, y: divergence.bind(y)(x), kkl.flow):
        with pytest.raises(kkl.InputError, match="Rescale the data"):
            call(*pair)


def test_a_median_that_underflows_is_refused():
    with pytest.raises(kkl.InputError, match=r"median distance .* Rescale the data"):
        kkl.KKL()([[1, 0], [1, 1e-170]], [[1, 2e-170]])


@pytest.mark.parametrize("family", [kkl.KKL, MMD])
def test_whole_periods_change_nothing(family):
    divergence, far = family(kernel=kkl.Periodic(0.3)), X + 1e10
    assert divergence(far, Y) == pytest.approx(divergence(far % 1, Y), abs=1e-12)
    gradients = (divergence.wasserstein_gradient(x, Y) for x in (far, far % 1))
    np.testing.assert_allclose(*gradients, atol=1e-10)


@pytest.mark.parametrize("name", ["laws", "baselines", "reference_laws", "driver", "reproduce"])
def test_a_submodule_is_an_attribute(name):
    assert kkl.__getattr__(name).__name__ == f"kkl.{name}"
