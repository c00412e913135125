import math

import numpy as np
import pytest
import torch

import kkl
from kkl.laws import Normal
from kkl.reference_laws import Cosine, Finite
from kkl.theory.counts import sampling_errors
from kkl.theory.error_law import error_laws

POINTS = [[0.0], [0.3], [1.0], [2.5]]
P, Q, KERNEL = Finite(POINTS, [4, 1, 2, 3]), Finite(POINTS, [1, 3, 3, 3]), kkl.Gaussian(1.0)


def test_the_constants_of_the_circle():
    p, q, kernel = Cosine([0.8]), Cosine([0.0]), kkl.Periodic(0.5)
    law = kkl.sample_error_law(p, q, 0.1, kernel)
    variances = law.variance_p.value, law.variance_q.value
    assert variances == pytest.approx((0.16929, 0.19538), abs=1e-5)
    # In the Fourier basis Σ_q is diagonal and Σ_p tridiagonal, and χ² is a geometric series.
    exact = 0.8**2 * 0.5 * math.tanh(0.25) * math.exp(-0.5) / math.expm1(-0.5) ** 2
    estimate = kkl.chi_squared(p, q, kernel)
    assert abs(estimate.value - exact) < estimate.error < 1e-8


def test_the_variances_are_those_of_the_divergences_gradient_in_the_weights():
    a, b = (torch.tensor(law.probabilities, requires_grad=True) for law in (P, Q))
    points = torch.tensor(POINTS, dtype=torch.float64)
    kkl.KKL(0.05, KERNEL)(points, points, x_weights=a, y_weights=b).backward()
    variance = (a.detach() @ a.grad**2 / 100 + b.detach() @ b.grad**2 / 700).item()
    predicted = kkl.sample_error_law(P, Q, 0.05, KERNEL).mean_error(100, 700)
    assert predicted.value == pytest.approx(math.sqrt(2 / math.pi * variance), rel=1e-6)


def test_distant_points_have_the_constants_of_the_ordinary_kl():
    far = [[0], [100], [200]]
    p, q = Finite(far, [2, 1, 1]), Finite(far, [1, 1, 2])
    assert kkl.chi_squared(p, q, KERNEL).value == pytest.approx(1 + 1 / 4 + 1 / 8 - 1)
    # Half a χ² variable with two degrees of freedom.
    predicted = kkl.sample_error_law(p, p, 0.5, KERNEL).mean_error(10, 40)
    assert predicted.value == pytest.approx(0.25 * (1 / 10 + 1 / 40))
    assert kkl.chi_squared(p, Finite(far, [1, 1, 0]), KERNEL).value == math.inf


@pytest.mark.parametrize("q", [Q, P], ids=["p ≠ q", "p = q"])
def test_samples_follow_the_law(q):
    rule, (law,) = error_laws(P, q, [0.1], KERNEL)
    errors, _ = sampling_errors(rule, [0.1], 10**18, 10**17, 10_000, np.random.default_rng(0))
    assert np.abs(errors).mean() / law.mean_error(1e18, 1e17).value == pytest.approx(1, abs=0.03)


def test_no_law_is_claimed_for_equal_laws_with_tails():
    p = Normal([0.0], 1.0)
    assert math.isnan(kkl.sample_error_law(p, p, 0.1, KERNEL).mean_error(100, 100).value)


def test_the_law_needs_a_positive_alpha():
    with pytest.raises(kkl.InputError, match=r"^alpha must"):
        kkl.sample_error_law(P, Q, 0, KERNEL)
