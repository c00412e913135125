import numpy as np
import pytest
from oracles import precise

import kkl
from kkl.theory.counts import divergences, frequencies, sampling_errors
from kkl.theory.covariance_pair import CovariancePair
from kkl.theory.quadrature import Nodes

POINTS = np.array([[0], [0.05], [0.4], [1], [3.0]])
P, Q = np.array([4, 1, 2, 8, 1]) / 16, np.array([1, 4, 4, 3, 4]) / 16
ALPHAS = [0.001, 0.5]


def rule(p, q):
    return CovariancePair(Nodes(POINTS, p, q), kkl.Gaussian(1.0))


def in_70_digits(p, q):
    return np.array([precise("Gaussian", 1, alpha, POINTS, POINTS, p, q)[0] for alpha in ALPHAS])


@pytest.mark.parametrize("n", [1000, 10**18, 9 * 10**18 + 1, 10**19])
def test_frequencies_have_the_multinomial_moments_at_any_size(n):
    # One draw of NumPy's has a variance 17% too large at 9 × 10¹⁸, and refuses 10¹⁹.
    p, runs = np.array([0.5, 0, 0.49, 0.01]), 8000
    drawn = frequencies(p, n, runs, np.random.default_rng(0))
    assert not drawn[:, 1].any()
    scores = (drawn - p)[:, p > 0] / np.sqrt(p * (1 - p) / float(n))[p > 0]
    assert scores.mean(axis=0) == pytest.approx(0, abs=4 / runs**0.5)
    assert scores.var(axis=0) == pytest.approx(1, abs=4 * (2 / runs) ** 0.5)


@pytest.mark.parametrize("n", [3, 10**6, 10**18])
@pytest.mark.parametrize("q", [Q, P], ids=["p ≠ q", "p = q"])
def test_each_runs_error_is_the_true_one_to_within_the_floor(q, n):
    errors, floors = sampling_errors(rule(P, q), ALPHAS, n, 2 * n, 2, np.random.default_rng(0))
    rng_p, rng_q = np.random.default_rng(0).spawn(2)
    draws = zip(frequencies(P, n, 2, rng_p), frequencies(q, 2 * n, 2, rng_q), strict=True)
    true = np.array([in_70_digits(*weights) for weights in draws]) - in_70_digits(P, q)
    assert (np.abs(errors - true) < floors).all()
    assert (floors < np.abs(true).mean(axis=0) / 100).all()


def test_counts_give_the_divergence_of_the_draws_themselves():
    counts_p, counts_q = np.array([3, 0, 1, 0, 2]), np.array([0, 0, 4, 3, 1])
    x, y = (np.repeat(POINTS, counts, axis=0) for counts in (counts_p, counts_q))
    (values,) = divergences(rule(P, Q), counts_p[None] / 6, counts_q[None] / 8, ALPHAS)
    assert values == pytest.approx(kkl.alpha_path(x, y, ALPHAS, kkl.Gaussian(1.0)), abs=1e-8)


@pytest.mark.parametrize("alpha", [1e-12, 1e-4, 0.5])
def test_the_regularisation_error_keeps_its_digits_at_any_alpha(alpha):
    values = [precise("Gaussian", 1, each, POINTS, POINTS, P, Q)[0] for each in (1e-25, alpha)]
    pair = rule(P, Q)
    gap = pair.regularisation_error(alpha)
    assert gap.error < 1e-10 * gap.value
    # The oracle's values are rounded to float64, so the smallest α is held to the slope.
    assert gap.value == pytest.approx(values[0] - values[1], abs=gap.error + 1e-15)
    assert 0 < 1 - gap.value / (alpha * pair.chi_squared().value) < 3 * alpha
