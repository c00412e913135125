import math

import numpy as np
import pytest

import kkl
from kkl.laws import GaussianMixture, Normal, Ring, Rings
from kkl.reference_laws import Cosine, Exponential, Finite, Mixture, lattice

CENTRES = [[0, 0], [0, -0.75]]
NARROW, WIDE = Normal([0.5], 0.5), Normal([0.0], 1.5)
PLANE = lattice([np.linspace(-4, 4, 401)] * 2)


@pytest.mark.parametrize(
    ("p", "q", "ratio"),
    [
        (NARROW, WIDE, math.sqrt(3) * math.exp(1 / 8)),
        (WIDE, WIDE, 1),
        (Normal([0, 0], [[1, 0], [0, 1]]), Normal([0, 0], [[1, 0], [0, 4]]), 2),
        (Mixture([1, 4], [NARROW, WIDE]), WIDE, 0.8 + 0.2 * math.sqrt(3) * math.exp(1 / 8)),
        (GaussianMixture([3, 1], [[0], [5]], 1.0), GaussianMixture([1, 1], [[0], [5]], 1.0), 1.5),
        (Cosine([0.8]), Cosine([0]), 1.8),
        (Exponential(3.0), Exponential(2.0), 1.5),
        (Finite([[0], [1]], [3, 1]), Finite([[1], [0], [2]], [1, 1, 2]), 3),
    ],
)
def test_known_ratios(p, q, ratio):
    assert 1 / kkl.density_ratio_mu(p, q) == pytest.approx(ratio, rel=1e-9)


@pytest.mark.parametrize(
    ("p", "q", "points", "slack"),
    [
        (Normal([0.3, 0], [[0.5, 0.2], [0.2, 0.4]]), Normal([0, 0.2], 1.0), PLANE, 1.001),
        (Cosine([0.8, -0.5], [0.1, 0]), Cosine([0.3, 0.5], [0.5, 0.2]), PLANE / 8, 1.001),
        (Rings(CENTRES, 0.3, 0.08), Rings(CENTRES, 0.3, 0.1), PLANE / 2, 1.3),
        (Ring([0.05, 0], 0.35, 0.1), Ring([0, 0], 0.3, 0.15), PLANE / 2, 1.7),
        (Ring([0.2, 0], 0.5, 0.3), Normal([0, 0], [[0.5, 0.1], [0.1, 0.4]]), PLANE, 6),
        (
            GaussianMixture([3, 1], [[0.1, 0], [2, 1.9]], 0.2),
            GaussianMixture([1, 1, 1], [[0, 0], [2, 2], [0.3, 0]], 0.3),
            PLANE,
            1.3,
        ),
    ],
)
def test_mu_bounds_the_ratio_everywhere_and_not_loosely(p, q, points, slack):
    seen = np.exp((p.log_density(points) - q.log_density(points)).max())
    assert seen <= 1 / kkl.density_ratio_mu(p, q) <= slack * seen


@pytest.mark.parametrize(
    ("p", "q"),
    [
        # The first three look bounded on any grid that holds their mass.
        (Normal([0.0], 1.0001), Normal([0.0], 1.0)),
        (Normal([1e-3], 1.0), Normal([0.0], 1.0)),
        (Mixture([1, 1e-12], [NARROW, Normal([0.0], 1.6)]), WIDE),
        (Ring([0, 0], 0.31, 0.1), Ring([0, 0], 0.3, 0.1)),
        (Normal([2.0], 1.0), Exponential(1.0)),
        (Exponential(1.0), Exponential(2.0)),
        (Finite([[0], [1]], [1, 1]), Finite([[0], [1 + 1e-15]], [1, 1])),
    ],
)
def test_a_ratio_that_grows_in_the_tails_has_no_mu(p, q):
    assert kkl.density_ratio_mu(p, q) == 0
