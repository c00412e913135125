"""Input, kernels and binding, which every divergence shares."""

import numpy as np
import pytest
import torch

import kkl
from kkl.numerics.distances import squared_distances

X, Y = np.random.default_rng(0).normal(size=(2, 6, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kkl.KKL()([[0, np.nan]], Y), r"x must be finite, got nan at x\[0, 1\]"),
        (lambda: kkl.KKL()(X, np.empty((0, 2))), r"y must have shape .* got shape \(0, 2\)"),
        (lambda: kkl.KKL()(X[None, None], Y), r"got shape \(1, 1, 6, 2\)"),
        (lambda: kkl.KKL()(X, Y[:, :1]), r"same dimension, got shapes \(6, 2\) and \(6, 1\)"),
        (lambda: kkl.KKL()(X + 1j, Y), "real numbers"),
        (lambda: kkl.KKL()([[1, 2], [3]], Y), "rectangular"),
        (lambda: kkl.KKL()(np.ma.masked_less(X, 0), Y), "missing values"),
        (lambda: kkl.KKL()(X, Y, [1, 1, -2, 1, 1, 1]), "not negative, got -2.0 at index 2"),
        (lambda: kkl.KKL()(X, Y, None, np.zeros(6)), "y_weights must have a sum above 0"),
        (lambda: kkl.KKL()(X, Y, [1, 2]), r"x_weights must have shape \(6,\)"),
        (lambda: kkl.KKL(alpha=1.5), r"alpha must be a number in \[0, 1\], got 1.5"),
        (lambda: kkl.KKL(alpha="abc"), "got 'abc'"),
        (lambda: kkl.KKL(alpha=1e-12), "float64"),
        (lambda: kkl.KKL(tolerance=0), "tolerance"),
        (lambda: kkl.KKL(kernel="gaussian"), "kernel must be a Kernel"),
        (lambda: kkl.Gaussian(0), "bandwidth must be a positive number .* got 0"),
        (lambda: kkl.Gaussian("mean"), "got 'mean'"),
        (lambda: kkl.KKL(kernel=kkl.Periodic())(X, Y), "Periodic needs a number"),
        (lambda: kkl.alpha_path(X, Y, 0.1), "alphas must be a sequence"),
    ],
)
def test_bad_input_names_the_rule_and_the_value(call, message):
    with pytest.raises(kkl.InputError, match=message):
        call()


def test_arrays_give_a_float_and_a_flat_array_is_a_line():
    value = kkl.KKL()(X[:, 0], Y[:, 0].tolist())
    assert type(value) is float
    assert value == kkl.KKL()(X[:, :1], Y[:, :1])


def test_the_median_bandwidth_ignores_coincident_points():
    assert kkl.median_distance(np.zeros(50), [0, 0, 3]) == 3
    assert kkl.KKL()(np.zeros(5), np.zeros(3)) == pytest.approx(0, abs=1e-12)


def test_an_objective_fixes_the_bandwidth_and_owns_its_target():
    target = torch.tensor(Y)
    objective = kkl.KKL().bind(target)
    objective(X)
    target += 1
    fixed = kkl.KKL(kernel=kkl.Gaussian(kkl.median_distance(X, Y)))
    assert objective(3 * X) == fixed(3 * X, Y)


@pytest.mark.parametrize("dimension", [2, 40])
@pytest.mark.parametrize("far", [1, 30])
def test_distances_keep_their_digits_in_a_distant_cluster(dimension, far):
    x = torch.randn(60, dimension, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    x[:far] += 1e6
    exact = (x[:, None] - x).square().sum(2)
    torch.testing.assert_close(squared_distances(x, x), exact, rtol=1e-13, atol=0)


class ByProfile(kkl.RadialKernel):
    def profile(self, s):
        return torch.exp(-s / 2)


class ByGram(kkl.Kernel):
    def gram(self, x, y):
        return torch.exp(-(x[:, None] - y).square().sum(2) / (2 * self.sigma**2))


class Unnormalised(kkl.RadialKernel):
    def profile(self, s):
        return 2 * torch.exp(-s)


@pytest.mark.parametrize("family", [ByProfile, ByGram])
def test_a_users_kernel_needs_no_derivative(family):
    theirs, ours = (kkl.KKL(0.1, each(0.7)) for each in (family, kkl.Gaussian))
    np.testing.assert_allclose(theirs.wasserstein_gradient(X, Y), ours.wasserstein_gradient(X, Y))


def test_a_kernel_without_a_unit_diagonal_is_refused():
    with pytest.raises(kkl.InputError, match=r"k\(x, x\) = 1"):
        kkl.KKL(kernel=Unnormalised(1.0))(X, Y)


def test_a_plain_function_is_a_divergence():
    divergence = kkl.as_divergence(lambda x, y: (x.mean(0) - y.mean(0)).square().sum())
    expected = np.tile(2 * (X.mean(0) - Y.mean(0)), (6, 1))
    np.testing.assert_allclose(divergence.wasserstein_gradient(X, Y), expected)
    with pytest.raises(kkl.NotApplicable, match="must take x_weights"):
        divergence(X, Y, np.arange(1, 7))
