import math

import numpy as np
import pytest
from scipy.stats import special_ortho_group

import kkl
from kkl.baselines import MMD
from kkl.laws import Normal, random_covariance
from kkl.theory.quadrature import rules
from kkl.theory.two_gaussians import gaussian_cross_term, gaussian_kl, gaussian_mmd


def test_the_values_on_the_line():
    assert kkl.gaussian_kkl(0.5, 0.5, 0, 1.5, 1) == pytest.approx(0.23549184023603, abs=1e-13)
    assert gaussian_cross_term(0.5, 0.5, 0, 1.5, 1) == pytest.approx(-1.02943724440748, abs=1e-13)


def test_the_value_of_the_papers_pair_in_the_plane():
    first, second = np.array([[1 / 2, 1 / 3], [1 / 4, -2]]), np.array([[1 / 5, -1], [1 / 2, 1 / 2]])
    value = kkl.gaussian_kkl([2, 2], first @ first.T, [0, 0], second @ second.T, bandwidth=2)
    assert value == pytest.approx(5.8040165111, abs=1e-10)


def test_independent_coordinates_add_up_however_they_are_rotated():
    rng = np.random.default_rng(0)
    shift, (first, second) = rng.normal(size=30), rng.uniform(0.2, 3, (2, 30))
    turn = special_ortho_group.rvs(30, random_state=rng)
    whole = kkl.gaussian_kkl(
        turn @ shift, turn * first @ turn.T, np.zeros(30), turn * second @ turn.T, 0.7
    )
    parts = [
        kkl.gaussian_kkl(m, s, 0, t, 0.7) for m, s, t in zip(shift, first, second, strict=True)
    ]
    assert whole == pytest.approx(sum(parts), rel=1e-12)


def test_it_rises_to_the_ordinary_kl_as_the_bandwidth_shrinks():
    rng = np.random.default_rng(1)
    p, q = (Normal(rng.normal(size=4), random_covariance(4, rng) + np.eye(4)) for _ in "pq")
    values = [
        kkl.gaussian_kkl(p.mean, p.matrix, q.mean, q.matrix, bandwidth)
        for bandwidth in (10, 1, 0.1, 1e-10)
    ]
    assert values == sorted(values)
    assert values[-1] == pytest.approx(gaussian_kl(p, q), rel=1e-9)


def test_tiny_variances_keep_their_digits():
    # To leading order in the variances, KKL = s log(s/t) − s + t.
    value = kkl.gaussian_kkl(0, 1e-20, 0, 3e-20, 1)
    assert value == pytest.approx(1e-20 * (2 - math.log(3)), rel=1e-9, abs=0)


def test_a_singular_q_is_infinitely_far_only_from_what_leaves_its_support():
    line = np.array([[1.0, 2.0], [2.0, 4.0]])
    along = kkl.gaussian_kkl([1, 2], line, [0, 0], 2 * line, 1)
    assert along == pytest.approx(kkl.gaussian_kkl(math.sqrt(5), 5, 0, 10, 1), rel=1e-12)
    assert kkl.gaussian_kkl([1, 0], line, [0, 0], 2 * line, 1) == math.inf
    assert kkl.gaussian_kkl(3, 0, 3, 0, 1) == 0


def test_mmd_agrees_with_the_baseline_on_quadrature_nodes():
    p, q = Normal([1.0], 0.5), Normal([0.0], 1.5)
    nodes = next(rules(p, q, 0.3))
    expected = MMD(kkl.Gaussian(0.7))(
        nodes.points, nodes.points, x_weights=nodes.p, y_weights=nodes.q
    )
    assert gaussian_mmd(p, q, 0.7) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], 1, [0], 1, 1), "share a dimension"),
        (([0, 0], [[1, 2], [2, 1]], [0, 0], 1, 1), "semi-definite"),
        (([0, 0], [[1, 0.5], [0, 1]], [0, 0], 1, 1), "symmetric"),
        (([0, 0], np.eye(3), [0, 0], 1, 1), "2 × 2"),
        ((math.nan, 1, 0, 1, 1), "finite"),
        ((0, 1, 0, 1, 0), "bandwidth"),
    ],
)
def test_bad_moments_are_refused(arguments, message):
    with pytest.raises(kkl.InputError, match=message):
        kkl.gaussian_kkl(*arguments)
