"""KKL's promised accuracy as assertions, and a record of which algorithms ran."""

import numpy as np
import pytest
import torch

import kkl
from kkl.baselines.extended_precision import AVAILABLE, extended_kkl
from kkl.kernel_kl import bound_target, divergence, solver
from kkl.kernel_kl.closed_form import ClosedForm
from kkl.kernel_kl.feature_form import CovarianceForm, ParticleForm
from kkl.kernel_kl.rational_form import RationalForm
from kkl.low_rank import embedding, fourier_embedding
from kkl.low_rank.target_sketch import TargetSketch

needs_long_double = pytest.mark.skipif(not AVAILABLE, reason="no 80-bit floats here")

_ENTRANCES = [
    ("batch", divergence, "evaluate_grams"),
    ("chunks", embedding, "_embed_in_chunks"),
    ("closed", ClosedForm, "__init__"),
    ("clusters", bound_target, "sum_over_groups"),
    ("clusters", solver, "path_over_groups"),
    ("clusters", solver, "sum_over_groups"),
    ("covariances", CovarianceForm, "__init__"),
    ("fourier", fourier_embedding._Pairs, "__init__"),
    ("particles", ParticleForm, "__init__"),
    ("rational", RationalForm, "__init__"),
    ("sketch", TargetSketch, "covariance"),
]


def record_algorithms(monkeypatch):
    """A set that gains the name of each algorithm that runs."""
    ran = set()

    def recorded(name, function):
        def call(*args, **kwargs):
            ran.add(name)
            return function(*args, **kwargs)

        return call

    for name, owner, attribute in _ENTRANCES:
        monkeypatch.setattr(owner, attribute, recorded(name, getattr(owner, attribute)))
    return ran


def clouds(n=5, m=7, dimension=2):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, dimension)), rng.normal(size=(m, dimension)) + 0.5


def differentiate(divergence, x, y, a=None, b=None):
    x, y = (torch.tensor(z, dtype=torch.float64, requires_grad=True) for z in (x, y))
    value = divergence(x, y, a, b)
    value.backward()
    return value.item(), x.grad.numpy(), y.grad.numpy()


def assert_close(gradient, exact, absolute):
    assert np.linalg.norm(gradient - exact) <= 1e-6 * np.linalg.norm(exact) + absolute


def assert_promise(kernel, alpha, x, y, a=None, b=None, *, bound=False, degenerate=False):
    """Check one evaluation against 80-bit floats. Gives its derivative in x, and the exact one."""
    exact = extended_kkl(type(kernel).__name__, kernel.sigma, alpha, x, y, a, b)
    if bound:
        value, velocity = kkl.KKL(alpha, kernel).bind(y, b).value_and_gradient(x, a)
        in_x = velocity.numpy() * (1 / len(x) if a is None else a[:, None] / a.sum())
    else:
        value, in_x, in_y = differentiate(kkl.KKL(alpha, kernel), x, y, a, b)
        assert_close(in_y, exact[2], (2e-5 if degenerate or alpha < 0.01 else 1e-8) / kernel.sigma)
    assert value == pytest.approx(exact[0], abs=1e-8)
    assert_close(in_x, exact[1], (2e-5 if degenerate else 1e-8) / kernel.sigma)
    return in_x, exact[1]
