import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from kkl.errors import InputError
from kkl.laws import GaussianMixture, NoDensity, Normal, Ring, Rings

COVARIANCE = [[0.5, 0.2], [0.2, 0.3]]
NORMAL = Normal([0.3, -0.2], COVARIANCE)
MIXTURE = GaussianMixture([1, 3], [[0, 0], [1.5, 0.5]], [COVARIANCE, 0.1])
RING = Ring([0.2, 0.1], 0.8, blur=0.15)
RINGS = Rings([[0, 0], [0, -0.75]], 0.3, blur=0.1)
every_law = pytest.mark.parametrize("law", [NORMAL, MIXTURE, RING, RINGS])


def moments_by_quadrature(law):
    axis, spacing = np.linspace(-6, 6, 241, retstep=True)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    masses = np.exp(law.log_density(grid)) * spacing**2
    return masses.sum(), masses @ grid, (masses * grid.T) @ grid


@every_law
def test_the_density_is_normalised_and_is_that_of_the_samples(law):
    total, mean, second = moments_by_quadrature(law)
    points = law.sample(100_000, np.random.default_rng(0))
    assert total == pytest.approx(1, abs=1e-9)
    assert points.mean(axis=0) == pytest.approx(mean, abs=0.01)
    assert points.T @ points / len(points) == pytest.approx(second, abs=0.02)


@pytest.mark.parametrize("law", [NORMAL, RING])
def test_stratified_points_beat_the_monte_carlo_error(law):
    _, mean, second = moments_by_quadrature(law)
    points = law.stratified(10_000, np.random.default_rng(0))
    assert points.mean(axis=0) == pytest.approx(mean, abs=1e-3)
    assert points.T @ points / len(points) == pytest.approx(second, abs=2e-3)


@every_law
def test_the_score_is_the_gradient_of_the_log_density_far_into_the_tails(law):
    points = np.array([[0.1, 0.4], [0.0, 0.0], [0.2, 0.1], [-1.0, 0.7], [60.0, -80.0]])
    slopes = [
        (law.log_density(points + shift) - law.log_density(points - shift)) / 2e-5
        for shift in 1e-5 * np.eye(2)
    ]
    score = law.score(torch.tensor(points)).numpy()
    assert score == pytest.approx(np.stack(slopes, axis=1), rel=1e-6, abs=1e-6)


def test_the_normal_density_is_scipys():
    points = np.random.default_rng(0).normal(size=(20, 2))
    expected = multivariate_normal([0.3, -0.2], COVARIANCE).logpdf(points)
    assert NORMAL.log_density(points) == pytest.approx(expected, rel=1e-12)


def test_the_first_points_of_a_mixture_are_a_sample_too():
    law = GaussianMixture([1, 1], [[-5.0], [5.0]], 1.0)
    assert 30 < (law.sample(1000, np.random.default_rng(0))[:100] > 0).sum() < 70


def test_an_unblurred_ring_has_no_density():
    with pytest.raises(NoDensity):
        Ring([0, 0], 1.0).log_density(np.zeros((1, 2)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Normal([0, np.nan], 1.0), "mean must be"),
        (lambda: Normal([0, 0], "wide"), "covariance must be"),
        (lambda: Normal([0, 0], [[1]]), "2 × 2"),
        (lambda: Normal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: Normal([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: GaussianMixture([1, -1], [[0], [1]], 1.0), "above 0"),
        (lambda: GaussianMixture([1, 1], [[0], [1]], [1.0]), "as many covariances"),
        (lambda: Rings([[0, 0, 0]], 1.0), "2 coordinates"),
        (lambda: Rings([[0, 0]], 1.0, blur=-1), "blur"),
    ],
)
def test_bad_parameters_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_rings_score_has_its_limit_as_its_slope_at_the_centre():
    score = Rings([[0, 0]], radius=0.3, blur=0.1).score
    slope = torch.autograd.functional.jacobian(score, torch.zeros(1, 2, dtype=torch.float64))
    np.testing.assert_allclose(slope[0, :, 0], 350 * np.eye(2))  # (R²/2s² − 1)/s²
