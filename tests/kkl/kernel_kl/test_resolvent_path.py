import numpy as np
import pytest

import kkl
from kkl.clouds import as_cloud
from kkl.kernel_kl.resolvent_path import resolvent_path

ALPHAS = [1e-6, 1e-4, 0.01, 0.5, 0.999]


@pytest.mark.parametrize("tolerance", [1e-8, 1e-4])
@pytest.mark.parametrize(
    ("dimension", "n", "m", "kernel", "shift"),
    [
        (10, 60, 80, kkl.Gaussian(4.0), 0.4),
        (3, 60, 1, kkl.Laplace(2.0), 3.0),
        (1, 70, 50, kkl.Gaussian(1.0), 1.0),
        (5, 60, 60, kkl.Gaussian(30.0), 0.3),
        (2, 1, 30, kkl.InverseMultiquadric(1.0), 100.0),
        (10, 50, None, kkl.Gaussian(4.0), 1e-7),
    ],
    ids=["full rank", "one target point", "low rank", "wide", "far", "nearly coincident"],
)
def test_it_meets_the_divergence_within_its_tolerance(dimension, n, m, kernel, shift, tolerance):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, dimension))
    y = shift + (x if m is None else rng.normal(size=(m, dimension)))
    a = rng.random(n)
    b = a if m is None else rng.random(m)
    found = resolvent_path(as_cloud(x, a), as_cloud(y, b), kernel, ALPHAS, tolerance)
    expected = [kkl.KKL(alpha, kernel)(x, y, x_weights=a, y_weights=b) for alpha in ALPHAS]
    assert found.tolist() == pytest.approx(expected, abs=tolerance)
