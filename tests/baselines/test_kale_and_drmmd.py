"""KALE and DrMMD against their definitions and their limits."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import rel_entr
from weighted_clouds import normalised_arrays

import kkl
from kkl.baselines import KALE, MMD, DrMMD, NotConverged
from kkl.baselines.solvers import kale_solver, target_gram
from kkl.low_rank import limits

KERNEL = kkl.Gaussian(0.7)


def explicit_features(x, y):
    """φ(x) and φ(y) as rows, from the root of the joint Gram matrix."""
    z = np.concatenate([x, y])
    values, vectors = np.linalg.eigh(np.exp(-cdist(z, z, "sqeuclidean") / (2 * 0.7**2)))
    return np.split(vectors * np.sqrt(values.clip(0)), [len(x)])


@pytest.mark.parametrize("regularisation", [1e-2, 1.0])
def test_kale_solves_its_primal_and_its_dual_problem(regularisation):
    x, y, a, b = normalised_arrays(9, 12)
    at_x, at_y = explicit_features(x, y)

    def over_masses(logs):
        u = b * np.exp(logs)
        misfit = u @ at_y - a @ at_x
        value = 1 + u @ logs - u.sum() + misfit @ misfit / (2 * regularisation)
        return value, u * (logs + at_y @ misfit / regularisation)

    def over_witnesses(h):
        u = b * np.exp(at_y @ h)
        value = u.sum() - 1 - a @ at_x @ h + regularisation * h @ h / 2
        return value, u @ at_y - a @ at_x + regularisation * h

    above = minimize(over_masses, np.zeros(12), jac=True, tol=1e-12).fun
    below = -minimize(over_witnesses, np.zeros(21), jac=True, tol=1e-12).fun
    value = KALE(KERNEL, regularisation)(x, y, a, b) / (1 + regularisation)
    assert value == pytest.approx(above, rel=1e-9)
    assert value == pytest.approx(below, rel=1e-9)


def test_the_duality_gap_brackets_the_exact_value():
    inputs = normalised_arrays(30, 40)
    exact, no_gap = KALE(KERNEL, 0.05).value_and_gap(*inputs)
    rough, gap = KALE(KERNEL, 0.05, tolerance=0.1).value_and_gap(*inputs)
    assert 0 <= no_gap <= 1e-12 * exact
    assert rough - gap < exact < rough - 1e-9
    assert gap <= 0.1 * rough


@pytest.mark.parametrize("regularisation", [1e-5, 1e-2, 10.0])
def test_drmmd_is_its_definition(regularisation):
    x, y, a, b = normalised_arrays(60, 90)
    at_x, at_y = explicit_features(x, y)
    difference, covariance = a @ at_x - b @ at_y, at_y.T @ (b[:, None] * at_y)
    solved = np.linalg.solve(covariance + regularisation * np.eye(150), difference)
    expected = (1 + regularisation) * difference @ solved
    assert DrMMD(KERNEL, regularisation)(x, y, a, b) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("regularisation", [1e4, 1e12])
@pytest.mark.parametrize(("family", "share"), [(KALE, 0.5), (DrMMD, 1.0)])
def test_the_limit_of_large_regularisation_is_mmd(family, share, regularisation):
    inputs, divergence, limit = normalised_arrays(), family(KERNEL, regularisation), MMD(KERNEL)
    slack = 2 / regularisation
    assert divergence(*inputs) == pytest.approx(share * limit(*inputs), rel=slack)
    gradient = share * limit.wasserstein_gradient(*inputs)
    assert divergence.wasserstein_gradient(*inputs) == pytest.approx(gradient, abs=slack)


def test_the_limits_of_small_regularisation_are_kl_and_chi_squared():
    points, (a, b) = np.arange(5.0), normalised_arrays(5, 5)[2:]
    assert KALE(KERNEL, 1e-7)(points, points, a, b) == pytest.approx(rel_entr(a, b).sum(), 1e-4)
    assert DrMMD(KERNEL, 1e-7)(points, points, a, b) == pytest.approx((a**2 / b).sum() - 1, 1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_kale_converges_on_awkward_problems(seed):
    rng = np.random.default_rng(seed)
    x, y, a, b = normalised_arrays(40, 60, seed=seed)
    divergence = KALE(kkl.Gaussian(10 ** rng.uniform(-1, 1)), 10 ** rng.uniform(-7, -3))
    value, gap = divergence.value_and_gap(x * 10 ** rng.uniform(-2, 1), y, a**8, b**8)
    assert abs(gap) <= 1e-12 * value + 1e-14


def test_a_flow_with_small_steps_seldom_factorises(monkeypatch):
    factorisations = []

    def counted(*arguments):
        factorisations.append(None)
        return target_gram.Hessian(*arguments)

    monkeypatch.setattr(kale_solver, "Hessian", counted)
    x, y, *_ = normalised_arrays(30, 30)
    divergence = KALE(KERNEL, 1e-2)
    flow = kkl.flow(x, y, divergence, kkl.FixedStep(1e-4), steps=200)
    assert 0 < len(factorisations) < 30
    assert flow.objective[-1] == pytest.approx(divergence(flow.x, y), rel=1e-10)


def test_kale_never_returns_an_unconverged_value(monkeypatch):
    monkeypatch.setattr(kale_solver, "WARM_STEPS", 1)
    monkeypatch.setattr(kale_solver, "COLD_STEPS", 1)
    with pytest.raises(NotConverged, match=r"duality gap.*regularisation=0\.001"):
        KALE(KERNEL, 1e-3)(*normalised_arrays())


@pytest.mark.parametrize("family", [KALE, DrMMD])
def test_a_target_too_large_for_memory_is_refused_unless_its_rank_is_low(family, monkeypatch):
    x, y, *_ = normalised_arrays(5, 600)
    expected = family(kkl.Gaussian(5.0), 0.1)(x, y)
    monkeypatch.setattr(limits, "fits", lambda n_bytes, device: False)
    monkeypatch.setattr(limits, "available_memory", lambda device: 4_000_000)
    assert family(kkl.Gaussian(5.0), 0.1)(x, y) == expected
    with pytest.raises(kkl.InputError, match=r"600 target points.*about 204 points fit"):
        family(kkl.Gaussian(0.05), 0.1)(x, y)


def test_a_weightless_target_point_under_the_source_keeps_gradients_finite():
    x, y = torch.zeros(1, 1), torch.tensor([[0.0], [5.0]], requires_grad=True)
    KALE(KERNEL, 1e-4)(x, y, y_weights=[0, 1]).backward()
    assert y.grad.isfinite().all()


@pytest.mark.parametrize("bandwidth", [0.15, 0.7, 2.5])
@pytest.mark.parametrize("regularisation", [1e-7, 1e-5, 1e-3, 0.1, 1e3])
@pytest.mark.parametrize("family", [KALE, DrMMD])
def test_the_whole_gram_matrix_and_few_features_agree_with_all_features(
    family, regularisation, bandwidth, monkeypatch
):
    x, y, a, b = normalised_arrays(20, 90)
    divergence = family(kkl.Gaussian(bandwidth), regularisation)
    value, gradient = divergence.bind(y, b**6).value_and_gradient(x, a)
    monkeypatch.setattr(target_gram, "CHEAP_FACTORISATION", 0)
    for share in (0.01, 1):
        monkeypatch.setattr(target_gram, "LOW_RANK_SHARE", share)
        found, slope = divergence.bind(y, b**6).value_and_gradient(x, a)
        assert found == pytest.approx(value, rel=1e-9, abs=1e-13 / regularisation)
        assert (slope - gradient).norm() < 1e-5 * gradient.norm()
