import math

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import kkl
from kkl.laws import GaussianMixture, Normal, Ring
from kkl.reference_laws import Cosine, Exponential, Finite, Mixture
from kkl.theory.quadrature import rules

LINE = Normal([0.5], 0.5), Normal([0.0], 1.5)
CIRCLE = Cosine([0.8]), Cosine([0.0])
ALPHAS = [0, 0.01, 0.1, 0.5]


def by_quadrature(law):
    """The same law, in a form for which no closed form is known."""
    return Mixture([1], [law])


def values(*arguments, **options):
    return [estimate.value for estimate in kkl.population_path(*arguments, **options)]


def exact_finite(points, p, q, alpha, digits=400):
    """KKL_α under the Gaussian kernel of bandwidth 1, in arithmetic with many digits."""
    with mpmath.workdps(digits):
        x, a, b = ([mpmath.mpf(float(v)) for v in array] for array in (points, p, q))
        a, b = [v / sum(a) for v in a], [v / sum(b) for v in b]
        gram = mpmath.matrix([[mpmath.exp(-((u - v) ** 2) / 2) for u in x] for v in x])
        factor = mpmath.cholesky(gram)
        sigma_p, sigma_q = (factor.T * mpmath.diag(weights) * factor for weights in (a, b))

        def trace_with_log(matrix):
            spectrum, basis = mpmath.eigsy(matrix)
            masses = basis.T * sigma_p * basis
            return sum(masses[j, j] * mpmath.log(e) for j, e in enumerate(spectrum) if e > 0)

        mixed = alpha * sigma_p + (1 - mpmath.mpf(alpha)) * sigma_q
        return float(trace_with_log(sigma_p) - trace_with_log(mixed))


@pytest.mark.parametrize("form", [by_quadrature, lambda law: law], ids=["quadrature", "closed"])
def test_the_reference_values_on_the_line(form):
    p, q, kernel = form(LINE[0]), LINE[1], kkl.Gaussian(1.0)
    expected = [0.23549184023603, 0.2317432503, 0.1994219055, 0.0828240780]
    assert values(p, q, ALPHAS, kernel) == pytest.approx(expected, abs=1e-10)
    assert kkl.cross_term(p, q, kernel).value == pytest.approx(-1.02943724440748, abs=1e-11)


def test_the_reference_values_on_the_circle():
    expected = [0.1689774933, 0.1659223429, 0.1397641265, 0.0498309132]
    assert values(*CIRCLE, ALPHAS, kkl.Periodic(0.5)) == pytest.approx(expected, abs=1e-10)
    assert kkl.spectral_constant(*CIRCLE, kkl.Periodic(0.5)).value == pytest.approx(61.1, abs=0.05)


def test_the_reference_values_of_the_papers_pair_in_the_plane():
    first, second = np.array([[1 / 2, 1 / 3], [1 / 4, -2]]), np.array([[1 / 5, -1], [1 / 2, 1 / 2]])
    p, q = Normal([2, 2], first @ first.T), Normal([0, 0], second @ second.T)
    found = values(p, q, [0, 0.001, 0.01, 0.1, 0.5], kkl.Gaussian(2.0), tolerance=1e-5)
    assert found == pytest.approx([5.8040165111, 3.6914, 2.7812, 1.5316, 0.45177], abs=5e-5)


@pytest.mark.parametrize(
    ("p", "q", "bandwidth", "promised"),
    [
        (*LINE, 0.2, 1e-8),
        (Normal([0.3, 0], [[0.5, 0.1], [0.1, 0.4]]), Normal([0, 0], 0.7), 2.0, 1e-8),
        # The density ratio is unbounded, and at a distance of 40 q's weights underflow.
        (Normal([3.0], 1.0), Normal([0.0], 1.0), 1.0, 1.0),
        (Normal([40.0], 1.0), Normal([0.0], 1.0), 1.0, 1e4),
    ],
)
def test_quadrature_meets_the_closed_form_within_its_own_error(p, q, bandwidth, promised):
    found = kkl.population_kkl(by_quadrature(p), q, 0, kkl.Gaussian(bandwidth))
    exact = kkl.gaussian_kkl(p.mean, p.matrix, q.mean, q.matrix, bandwidth)
    assert abs(found.value - exact) <= found.error <= promised


def test_a_torus_of_independent_coordinates_adds_up():
    kernel = kkl.Periodic(3.0)
    whole = kkl.population_kkl(Cosine([0.8, 0.4]), Cosine([0, 0.5], [0, 0.3]), 0, kernel)
    first = kkl.population_kkl(Cosine([0.8]), Cosine([0]), 0, kernel)
    second = kkl.population_kkl(Cosine([0.4]), Cosine([0.5], [0.3]), 0, kernel)
    assert whole.value == pytest.approx(first.value + second.value, abs=1e-10)


@pytest.mark.parametrize(
    ("p", "q", "kernel"),
    [
        (Ring([0, 0], 0.3, 0.1), Ring([0.25, 0], 0.3, 0.12), kkl.Gaussian(0.6)),
        (GaussianMixture([2, 1], [[0], [2]], 0.3), LINE[1], kkl.InverseMultiquadric(1.0)),
        (Normal([2.0], 1.0), Exponential(1.0), kkl.Gaussian(1.4)),
    ],
)
def test_population_values_agree_with_the_divergence_of_large_samples(p, q, kernel):
    rng = np.random.default_rng(0)
    sampled = kkl.KKL(0.1, kernel)(p.sample(20_000, rng), q.sample(20_000, rng))
    exact = kkl.population_kkl(p, q, 0.1, kernel, tolerance=1e-4)
    assert exact.value == pytest.approx(sampled, abs=0.02)
    assert exact.value > 0.08


def test_the_divergence_agrees_on_the_same_weighted_nodes():
    nodes, kernel = next(rules(*LINE, 0.5)), kkl.Gaussian(1.0)
    p, q = Finite(nodes.points, nodes.p), Finite(nodes.points, nodes.q)
    alphas = [1e-6, 1e-3, 0.5]
    path = kkl.alpha_path(
        nodes.points, nodes.points, alphas, kernel, x_weights=nodes.p, y_weights=nodes.q
    )
    assert values(p, q, alphas, kernel) == pytest.approx(list(path), abs=1e-8)


def test_the_jump_of_an_exponential_density_does_not_slow_the_rule():
    nodes = next(rules(Normal([2.0], 1.0), Exponential(2.0), 1.0))
    assert nodes.q @ nodes.points[:, 0] ** 2 == pytest.approx(0.5, abs=1e-10)


def test_a_rough_kernel_reports_the_error_that_it_is_left_with():
    rough, fine = (kkl.population_kkl(*LINE, 0.1, kkl.Laplace(1.0), t) for t in (1e-3, 3e-5))
    assert 1e-6 < abs(rough.value - fine.value) <= rough.error


@pytest.mark.parametrize("alpha", [0, 1e-6, 0.3])
@pytest.mark.parametrize("spread", [1e-3, 1.0])
@pytest.mark.parametrize(
    ("p", "q", "promised"),
    [
        ([1, 2, 3, 4], [4, 1, 1, 2], 1e-11),
        ([1, 1e-300, 1e-150, 2], [1, 3e-300, 1e-150, 1], 1e-11),
        ([1, 1, 1, 1], [1, 1e-12, 1, 1], 10),
        ([1, 1, 1, 1], [1, 1e-300, 1, 1e-40], 1e3),
    ],
)
def test_finite_sets_lie_within_their_error_of_exact_arithmetic(p, q, promised, spread, alpha):
    points = spread * np.array([0.0, 0.7, 1.9, 3.0])
    laws = Finite(points[:, None], p), Finite(points[:, None], q)
    found = kkl.population_kkl(*laws, alpha, kkl.Gaussian(1.0))
    assert abs(found.value - exact_finite(points, p, q, alpha)) <= found.error <= promised


def test_the_bound_in_alpha_is_nearly_attained_by_two_points_that_almost_coincide():
    mu, alpha, points = 0.98, 1e-6, [0, 1e-140]
    exact, regularised = (exact_finite(points, [1, 0], [mu, 1 - mu], a) for a in (0, alpha))
    # Σ_p has rank one, so Tr Σ_p log Σ_q = −KKL.
    assert 0.9 < (exact - regularised) / kkl.alpha_bound(alpha, mu, -exact) < 2 * mu / (1 + mu)


def test_a_point_that_q_lacks_makes_only_the_unregularised_value_infinite():
    p, q = Finite([[0], [100]], [1, 1]), Finite([[0], [0]], [1, 3])
    found = values(p, q, [0, 0.5, 1], kkl.Gaussian(1.0))
    assert found == pytest.approx([math.inf, stats.entropy([2, 2], [3, 1]), 0])


def test_c_of_distant_points_is_the_inverse_of_the_lightest_weight():
    # Orthogonal features give sup = 1/(a + β), whose square integrates to 1/a.
    p = Finite([[0], [100], [200]], [0.7, 0.29, 0.01])
    c = kkl.spectral_constant(p, p, kkl.Gaussian(1.0))
    assert abs(c.value - 100) <= c.error < 1e-3


def test_c_of_the_uniform_circle_follows_from_its_fourier_coefficients():
    spectrum = math.tanh(0.5) * np.exp(-np.abs(np.arange(-60, 61)))
    expected, _ = integrate.quad(
        lambda t: math.exp(t) * (spectrum / (spectrum + math.exp(t))).sum() ** 2, -40, 40, limit=200
    )
    c = kkl.spectral_constant(CIRCLE[1], CIRCLE[1], kkl.Periodic(1.0), tolerance=1e-6)
    assert abs(c.value - expected) <= c.error < 1e-4


def test_c_is_infinite_where_p_leaves_part_of_the_domain_empty():
    kernel = kkl.Gaussian(1.0)
    assert kkl.spectral_constant(*LINE, kernel).value == math.inf
    p, q = Finite([[0]], [1]), Finite([[0], [1]], [1, 1])
    assert kkl.spectral_constant(p, q, kernel).value == math.inf


@pytest.mark.parametrize(
    ("p", "q", "kernel", "message"),
    [
        (LINE[0], CIRCLE[0], kkl.Gaussian(1.0), "one domain"),
        (LINE[0], Normal([0, 0], 1.0), kkl.Gaussian(1.0), "one domain"),
        (*LINE, kkl.Gaussian("median"), "numeric bandwidth"),
        (Ring([0, 0], 1.0), Ring([0, 0], 1.0), kkl.Gaussian(1.0), "blurred rings"),
        (Normal([0] * 10, 1.0), Normal([0] * 10, 2.0), kkl.Gaussian(1.0), "need more"),
    ],
)
def test_what_cannot_be_computed_is_refused(p, q, kernel, message):
    with pytest.raises(kkl.InputError, match=message):
        kkl.population_kkl(p, q, 0.1, kernel)
