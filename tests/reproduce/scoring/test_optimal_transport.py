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


@pytest.fixture(params=[10**6, 0], ids=["dense", "lazy"])
def either_solver(request, monkeypatch):
    monkeypatch.setattr(optimal_transport, "MOST_DENSE_PAIRS", request.param)


def in_the_plane(values):
    return np.column_stack([values, np.zeros(len(values))])


def by_assignment(x, y, order):
    costs = cdist(x, y) ** order
    return costs[linear_sum_assignment(costs)].mean() ** (1 / order)


@both_orders
def test_a_shift_by_3_4_is_at_distance_5(order):
    assert wasserstein(X, X + np.array([3, 4]), order) == pytest.approx(5, rel=1e-12)


@both_orders
def test_weights_are_normalised_and_act_like_repeated_points(order, either_solver):
    counts = np.tile([0, 2, 4], 10)
    expected = by_assignment(np.repeat(X[:30], counts, axis=0), Y, order)
    assert wasserstein(X[:30], Y, order, x_weights=counts) == pytest.approx(expected, rel=1e-12)
    assert wasserstein(Y, X[:30], order, y_weights=counts) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-8, 1e-170, 1e140])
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
    assert wasserstein(in_the_plane(x), in_the_plane(y)) == pytest.approx(
        np.sqrt(np.mean((x - y) ** 2))
    )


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
        wasserstein(np.zeros((100_000, 2)), np.ones((100_000, 2)))


def test_a_distant_point_of_tiny_weight_still_counts():
    distance = wasserstein([[0.0], [1e6]], [[0.0]], x_weights=[1 - 1e-10, 1e-10])
    assert distance == pytest.approx(10, rel=1e-5)


@pytest.mark.parametrize("far", [-999999, 1e12, 1e20, 9.97e36, 1e150])
@pytest.mark.parametrize("placed", [np.array, in_the_plane])
def test_a_shared_far_point_costs_no_digits(far, placed, either_solver):
    x, y = placed([0, 1, far]), placed([3, 4, far])
    assert wasserstein(x, y, 2) == pytest.approx(np.sqrt(6), rel=1e-12)
    assert wasserstein(x, y, 1) == pytest.approx(2, rel=1e-12)
    # Both give the far point 0.7, from sums that round differently.
    weighted = wasserstein(x, y, 1, [0.1, 0.2, 0.7], [0.6, 0.3, 2.1])
    assert weighted == pytest.approx(0.1 * 3 + 0.1 * 2 + 0.1 * 3, rel=1e-12)


@both_orders
def test_missing_value_codes_in_several_columns_and_clouds_of_two_sizes(order, either_solver):
    def coded(points, code):
        points = points.copy()
        points[:3, 0], points[3:5, 1], points[5] = code, code, -code
        return points

    expected = by_assignment(coded(X, 1e3), coded(Y, 1e3), order)
    thrice = np.tile(coded(Y, 1e20), (3, 1))
    assert wasserstein(coded(X, 1e20), thrice, order) == pytest.approx(expected, rel=1e-12)


def test_missing_value_codes_among_more_points_than_the_dense_solver_takes():
    x, y = np.sort(np.random.default_rng(2).normal(size=(2, 5001)))
    x[:5] = y[:5] = -999999
    assert wasserstein(x, y) == pytest.approx(np.sqrt(np.mean((x - y) ** 2)), rel=1e-12)


@both_orders
def test_close_clouds_with_a_shared_heavy_tail(order, either_solver):
    tail = in_the_plane(1.5 ** np.arange(10, 110))
    x, y = np.vstack([X, tail]), np.vstack([Y, tail])
    expected = by_assignment(X, Y, order) * (60 / 160) ** (1 / order)
    assert wasserstein(x, y, order) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("shape", [(5,), (5, 3)])
def test_equal_constant_clouds_are_at_distance_zero(shape, either_solver):
    assert wasserstein(np.full(shape, 0.1), np.full(shape, 0.1)[:3]) == 0


@pytest.mark.parametrize("weight", [1e-9, 1e-20, 1e-40, 1e-300])
@pytest.mark.parametrize("placed", [np.array, in_the_plane])
def test_a_far_point_counts_by_its_weight_however_small(weight, placed, either_solver):
    distance = wasserstein(placed([0, 1, 1e20]), placed([3, 4]), 2, [0.5, 0.5, weight])
    assert distance == pytest.approx(np.sqrt(9 + weight * 1e40), rel=1e-6)


def test_a_distance_that_hangs_on_masses_below_rounding_is_refused():
    x, y = in_the_plane([0, 1, 1e20]), in_the_plane([3, 4, 1e20])
    assert wasserstein(x, y, 2, [1, 1, 1e-20], [1, 1, 1e-20]) == pytest.approx(3)
    with pytest.raises(InputError, match="cannot resolve"):
        wasserstein(x, y, 2, [1, 1, 1e-20], [1, 1, 3e-20])
