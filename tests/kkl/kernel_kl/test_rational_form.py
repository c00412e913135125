import numpy as np
import pytest
from awkward import DEGENERATE, SHAPES, awkward_pair
from promise import assert_promise, needs_long_double, record_algorithms

import kkl
from kkl.clouds import as_cloud
from kkl.kernel_kl import choice
from kkl.kernel_kl.log_rule import log_rule
from kkl.kernel_kl.rational_form import RationalForm, TargetSpectrum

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
def test_the_path_meets_the_divergence_within_its_tolerance(
    dimension, n, m, kernel, shift, tolerance
):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, dimension))
    y = shift + (x if m is None else rng.normal(size=(m, dimension)))
    a = rng.random(n)
    b = a if m is None else rng.random(m)
    target = TargetSpectrum.of(as_cloud(y, b), kernel)
    found = RationalForm(as_cloud(x, a), target, tolerance).path(ALPHAS)
    expected = [kkl.KKL(alpha, kernel)(x, y, x_weights=a, y_weights=b) for alpha in ALPHAS]
    assert found.tolist() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("error", [2.5e-9, 0.025])
@pytest.mark.parametrize(
    ("low", "knee", "high"), [(1e-22, 1e-12, 1.1), (5e-15, 1e-4, 1), (0.5, 1, 1), (1e-6, 1e-6, 90)]
)
def test_the_rational_logarithm_keeps_to_its_error(low, knee, high, error):
    poles, weights = map(np.array, log_rule(low, knee, high, error))
    assert (poles > 0).all()
    assert (weights > 0).all()
    e = np.geomspace(low, high, 5001)
    missed = np.log(e / high) - (weights * (1 / (high + poles) - 1 / (e[:, None] + poles))).sum(1)
    assert (np.abs(missed) <= error * (1 + np.sqrt(np.maximum(1, knee / e)))).all()


@needs_long_double
@pytest.mark.parametrize("shape", SHAPES)
def test_the_promised_accuracy_on_awkward_clouds(shape, monkeypatch):
    monkeypatch.setattr(choice, "bound_rational_form_pays", lambda *_: True)
    ran = record_algorithms(monkeypatch)
    for trial in range(9):
        rng = np.random.default_rng([SHAPES.index(shape), trial])
        kernel = [kkl.Gaussian, kkl.InverseMultiquadric, kkl.Laplace][trial // 3](1.0)
        x, y = awkward_pair(shape, rng, *rng.integers(2, [20, 60]), rng.choice([1, 2, 6]))
        a, b = (np.exp(rng.normal(size=len(z))) for z in (x, y))
        a, alpha = b if shape == "coincident" else a, [1e-4, 0.01, 0.9][trial % 3]
        ran.clear()
        assert_promise(kernel, alpha, x, y, a, b, bound=True, degenerate=shape in DEGENERATE)
        assert ran == {"rational"} or not kernel.smooth
