import math

import pytest

import kkl
from kkl.theory.bounds import informative_size, largest_sample_error

CIRCLE = {"alpha": 0.1, "mu": 1 / 1.8, "c": 61.1}
CIRCLE_VALUE = 0.1397641265


def test_the_bound_in_alpha_by_hand():
    # [0.5 · (1 + 4) + 0.25 · (1 + 16)/0.5] · 2
    assert kkl.alpha_bound(0.5, 0.25, -2.0) == pytest.approx(22)
    assert kkl.alpha_bound(0, 0.25, -2.0) == 0


def test_the_bound_in_n_on_the_circle():
    assert kkl.sample_bound(1000, 1000, **CIRCLE) == pytest.approx(1.1e5, rel=0.01)


@pytest.mark.parametrize(("n", "m", "size_ratio"), [(400, 100, 4), (100, 400, 1)])
def test_the_bound_in_n_by_hand_for_unequal_sizes(n, m, size_ratio):
    slow = 35 * (6 + math.log(n)) / (0.25 * 10)
    fast = (3 + 9 * 576 * math.log(n) ** 2 * (1 + size_ratio) * 8) / 100
    assert kkl.sample_bound(n, m, 0.5, 0.5, 9.0) == pytest.approx(slow + fast)


@pytest.mark.parametrize("m_over_n", [1, 0.1, 10])
def test_the_informative_size_is_where_the_bound_meets_the_largest_error(m_over_n):
    largest = largest_sample_error(0.1, CIRCLE_VALUE)
    n = informative_size(lambda n: kkl.sample_bound(n, n * m_over_n, **CIRCLE), largest, 20)
    bound = kkl.sample_bound(round(n), round(n * m_over_n), **CIRCLE)
    assert bound == pytest.approx(math.log(10) - CIRCLE_VALUE, rel=1e-6)
    assert 1e8 < n < 1e11


def test_the_largest_error_is_to_the_further_end():
    assert largest_sample_error(0.1, 2.0) == 2.0
    assert largest_sample_error(0.1, 0.5) == pytest.approx(math.log(10) - 0.5)


def test_a_tiny_mu_gives_an_infinite_bound_rather_than_an_overflow():
    assert kkl.alpha_bound(0.1, 1e-200, -1.0) == math.inf
    assert informative_size(lambda n: kkl.sample_bound(n, n, 0.1, 1e-200, 1), 2, 2) == math.inf


def test_the_informative_size_is_the_last_crossing_or_the_least_size():
    assert informative_size(lambda n: (n > 50) * 1e3 / n**0.5, 1, 2) == pytest.approx(1e6)
    assert informative_size(lambda n: 1 / n, 1, 2) == 2


def test_the_sharp_bound_is_the_smaller_of_two_and_survives_the_loss_of_either():
    assert kkl.sharp_alpha_bound(0.5, 0.1, 8) == pytest.approx(math.log(5.5))
    assert kkl.sharp_alpha_bound(0.5, 0.1, math.inf) == pytest.approx(math.log(5.5))
    assert kkl.sharp_alpha_bound(0.5, 0, 8) == 4
    assert kkl.sharp_alpha_bound(0, 0, math.inf) == kkl.sharp_alpha_bound(0.5, 1, 0) == 0


@pytest.mark.parametrize(
    ("bound", "arguments", "name"),
    [
        (kkl.alpha_bound, (1, 0.5, -1), "alpha"),
        (kkl.alpha_bound, (0.1, 0, -1), "mu"),
        (kkl.alpha_bound, (0.1, 1.8, -1), "mu"),
        (kkl.alpha_bound, (0.1, 0.5, math.nan), "cross_term"),
        (kkl.sharp_alpha_bound, (0.1, 1.8, 1), "mu"),
        (kkl.sharp_alpha_bound, (0.1, 0.5, math.nan), "chi_squared"),
        (kkl.sample_bound, (10, 10, 0.6, 0.5, 1), "alpha"),
        (kkl.sample_bound, (10, 0, 0.1, 0.5, 1), "m"),
        (kkl.sample_bound, (10, 10, 0.1, 0.5, math.inf), "c"),
    ],
)
def test_arguments_outside_the_assumptions_are_refused(bound, arguments, name):
    with pytest.raises(kkl.InputError, match=f"^{name} must"):
        bound(*arguments)
