"""What the mathematics says of KKL_α, on generated clouds."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import ortho_group

import kkl

alphas = st.sampled_from([1e-6, 1e-3, 0.1, 0.9])
kernels = st.builds(
    lambda family, bandwidth: family(bandwidth),
    st.sampled_from([kkl.Gaussian, kkl.Laplace, kkl.InverseMultiquadric]),
    st.floats(0.1, 10),
)


@st.composite
def pairs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, m, dimension = draw(st.integers(1, 40)), draw(st.integers(1, 40)), draw(st.integers(2, 4))
    x, y = rng.normal(size=(n, dimension)), rng.normal(size=(m, dimension))
    return x, y, rng.dirichlet(np.ones(n)), rng.dirichlet(np.ones(m))


@given(pairs(), alphas, kernels)
def test_zero_for_equal_laws_and_log_one_over_alpha_for_distant_ones(pair, alpha, kernel):
    x, y, a, b = pair
    divergence = kkl.KKL(alpha, kernel)
    assert divergence(x, x[::-1], a, 3 * a[::-1]) == pytest.approx(0, abs=1e-8)
    assert divergence(x, y + 1e9, a, b) == pytest.approx(-math.log(alpha), abs=1e-8)


@given(pairs(), kernels)
def test_decreasing_and_convex_in_alpha(pair, kernel):
    x, y, a, b = pair
    values = kkl.alpha_path(x, y, np.linspace(0.1, 1, 10), kernel, x_weights=a, y_weights=b)
    assert values[-1] == 0
    assert (np.diff(values) < 0).all()
    assert (np.diff(values, 2) > 0).all()


@given(pairs(), alphas, kernels)
def test_below_the_ordinary_kl_and_equal_to_it_for_a_narrow_kernel(pair, alpha, kernel):
    x, _, a, _ = pair
    b = a[::-1]
    ordinary = rel_entr(a, (1 - alpha) * b + alpha * a).sum()
    assert kkl.KKL(alpha, kernel)(x, x, a, b) <= ordinary + 1e-8
    assert kkl.KKL(alpha, kkl.Gaussian(1e-6))(x, x, a, b) == pytest.approx(ordinary, abs=1e-8)


@given(pairs(), alphas, kernels)
def test_pinskers_inequality(pair, alpha, kernel):
    x, y, a, b = pair
    z = torch.tensor(np.concatenate([x, y]))
    values, vectors = np.linalg.eigh(kernel.gram(z, z).numpy())
    root = vectors * np.sqrt(values.clip(0))
    difference = (1 - alpha) * root.T @ np.diag(np.concatenate([a, -b])) @ root
    distance = np.abs(np.linalg.eigvalsh(difference)).sum()
    assert kkl.KKL(alpha, kernel)(x, y, a, b) >= distance**2 / 2 - 1e-8


@given(pairs(), alphas, kernels)
def test_unchanged_by_permuting_repeating_and_moving_rigidly(pair, alpha, kernel):
    x, y, a, b = pair
    divergence, turn = kkl.KKL(alpha, kernel), ortho_group.rvs(x.shape[1], random_state=0)
    expected = pytest.approx(divergence(x, y, a, b), abs=1e-8)
    assert divergence(x[::-1], y[::-1], a[::-1], b[::-1]) == expected
    assert divergence(np.tile(x, (3, 1)), y, np.tile(a, 3), b) == expected
    assert divergence(x @ turn + 7, y @ turn + 7, a, b) == expected


def test_not_symmetric():
    divergence = kkl.KKL(0.01, kkl.Gaussian(1.0))
    assert divergence([0, 5], [0]) > 2 * divergence([0], [0, 5])
