import numpy as np
import ot
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kkl.errors import InputError
from kkl.reproduce.scoring import optimal_transport
from kkl.reproduce.scoring.optimal_transport import wasserstein

X, Y = np.random.default_rng(0).normal(size=(2, 60, 2))
both_orders = pytest.mark.parametrize("order", [1, 2])


def by_assignment(x, y, order):
    costs = cdist(x, y) ** order
    return costs[linear_sum_assignment(costs)].mean() ** (1 / order)


@both_orders
def test_a_shift_by_3_4_is_at_distance_5(order):
    assert wasserstein(X, X + np.array([3, 4]), order) == pytest.approx(5, rel=1e-12)


@both_orders
@pytest.mark.parametrize("dense_pairs", [10**6, 0], ids=["dense", "lazy"])
def test_weights_are_normalised_and_act_like_repeated_points(order, dense_pairs, monkeypatch):
    monkeypatch.setattr(optimal_transport, "MOST_DENSE_PAIRS", dense_pairs)
    counts = np.tile([0, 2, 4], 10)
    expected = by_assignment(np.repeat(X[:30], counts, axis=0), Y, order)
    assert wasserstein(X[:30], Y, order, x_weights=counts) == pytest.approx(expected, rel=1e-12)
    assert wasserstein(Y, X[:30], order, y_weights=counts) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-8, 1e-100, 1e100])
def test_the_scale_of_the_coordinates_does_not_matter(scale):
    assert wasserstein(scale * X, scale * Y) / scale == pytest.approx(by_assignment(X, Y, 2))


def test_float32_clouds_far_from_the_origin_keep_their_distance():
    x, y = np.float32(X + 1e4), np.float32(Y + 1e4)
    assert wasserstein(x, y) == pytest.approx(by_assignment(np.float64(x), np.float64(y), 2))


@pytest.mark.parametrize("gap", [1e3, 1e6, 1e9])
def test_a_shared_distant_cluster_does_not_hide_the_detail(gap):
    x, y = np.vstack([X, X + gap]), np.vstack([Y, Y + gap])
    assert wasserstein(x, y) == pytest.approx(by_assignment(X, Y, 2), rel=1e-6)


def test_integer_points_and_weights_are_not_truncated():
    assert wasserstein([[0], [1]], [[0], [2]], 1, [1, 1], [1, 1]) == pytest.approx(0.5)


def test_equal_clouds_are_at_distance_zero():
    assert wasserstein(X, X[::-1]) == 0
    assert wasserstein([[1.0, 2.0]], [[1.0, 2.0]]) == 0


def test_the_answer_is_exact_where_pots_default_iteration_cap_stops_early():
    x, y = np.sort(np.random.default_rng(1).normal(size=(2, 1500)))
    with pytest.warns(UserWarning, match="numItermax"):
        ot.emd2([], [], (x[:, None] - y) ** 2)
    assert wasserstein(x[:, None], y[:, None]) == pytest.approx(np.sqrt(np.mean((x - y) ** 2)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_point_that_is_not_finite_is_refused_rather_than_scored_zero(bad):
    with pytest.raises(InputError, match="finite"):
        wasserstein(np.vstack([X, [bad, 0]]), Y)


def test_a_solve_that_is_not_optimal_gives_no_number(monkeypatch):
    monkeypatch.setattr(ot, "emd", lambda *_, **__: (0.0, {"result_code": 3, "warning": "cap"}))
    with pytest.raises(RuntimeError, match="cap"):
        wasserstein(X, Y)


def test_mismatched_dimensions_other_orders_and_hopeless_sizes_are_refused():
    with pytest.raises(InputError, match="same dimension"):
        wasserstein(X, np.zeros((3, 5)))
    with pytest.raises(InputError, match="1 or 2"):
        wasserstein(X, Y, order=3)
    with pytest.raises(InputError, match="100,000 × 100,000"):
        wasserstein(np.zeros((100_000, 1)), np.ones((100_000, 1)))


def test_a_distant_point_of_tiny_weight_still_counts():
    distance = wasserstein([[0.0], [1e6]], [[0.0]], x_weights=[1 - 1e-10, 1e-10])
    assert distance == pytest.approx(10, rel=1e-5)
