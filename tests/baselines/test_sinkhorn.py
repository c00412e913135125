"""The Sinkhorn divergence against POT's log-domain solver, GeomLoss and exact transport."""

import numpy as np
import ot
import pytest
import torch
from geomloss import SamplesLoss
from scipy.special import rel_entr
from weighted_clouds import clouds, normalised_arrays, value_and_derivatives

import kkl
from kkl.baselines import NotConverged, Sinkhorn
from kkl.baselines.solvers import entropic_transport


def primal_cost(x, y, a, b, epsilon):
    cost = ot.dist(x, y)
    plan = ot.sinkhorn(a, b, cost, epsilon, method="sinkhorn_log", stopThr=1e-12, numItermax=5000)
    return (plan * cost).sum() + epsilon * rel_entr(plan, np.outer(a, b)).sum()


@pytest.mark.parametrize(("n", "m"), [(12, 20), (20, 12)])
def test_the_value_includes_the_entropy_that_pots_divergence_omits(n, m):
    x, y, a, b = normalised_arrays(n, m)
    own = primal_cost(x, x, a, a, 1.5) + primal_cost(y, y, b, b, 1.5)
    value = Sinkhorn(1.5)(x, y, a, b)
    assert value == pytest.approx(primal_cost(x, y, a, b, 1.5) - own / 2, rel=1e-9)
    without_entropy = ot.bregman.empirical_sinkhorn_divergence(x, y, 1.5, a, b)
    assert value != pytest.approx(without_entropy, rel=0.01)


def test_twice_geomloss_at_half_the_epsilon():
    x, y, a, b = clouds(15, 12)
    theirs = SamplesLoss("sinkhorn", p=2, blur=1.0, scaling=0.999, backend="tensorized")
    expected = 2 * theirs((a / a.sum()).detach(), x, (b / b.sum()).detach(), y)
    value, x_gradient, *_ = value_and_derivatives(Sinkhorn(epsilon=2.0), x, y, a, b)
    # GeomLoss stops when its schedule ends, with no test of convergence.
    torch.testing.assert_close(value, expected.detach(), rtol=1e-4, atol=0)
    torch.testing.assert_close(x_gradient, torch.autograd.grad(expected, x)[0], rtol=0, atol=1e-3)


@pytest.mark.parametrize(("shift", "power"), [(0, 1), (30, 1), (3, 12)])
def test_a_small_epsilon_gives_the_squared_wasserstein_distance(shift, power):
    x, y, a, b = normalised_arrays(30, 25)
    y[:10] += shift
    a, b = a**power / (a**power).sum(), b**power / (b**power).sum()
    # Each entropy lies between 0 and log 30.
    bound = 1e-4 * np.log(30)
    assert Sinkhorn(1e-4)(x, y, a, b) == pytest.approx(ot.emd2(a, b, ot.dist(x, y)), abs=bound)


def test_the_default_tolerance_keeps_the_value_and_the_gradient():
    inputs, rough, exact = normalised_arrays(50, 60), Sinkhorn(0.02), Sinkhorn(0.02, 1e-12)
    assert rough(*inputs) == pytest.approx(exact(*inputs), rel=1e-9)
    assert rough.wasserstein_gradient(*inputs) == pytest.approx(
        exact.wasserstein_gradient(*inputs), abs=1e-4
    )


def test_a_nearby_source_needs_one_round_of_sweeps(monkeypatch):
    x, y, *_ = normalised_arrays(40, 40)
    objective = Sinkhorn(0.01).bind(y)
    objective(x)
    calls, sinkhorn = [], ot.sinkhorn
    monkeypatch.setattr(ot, "sinkhorn", lambda *a, **k: calls.append(None) or sinkhorn(*a, **k))
    objective(x + 1e-3)
    assert len(calls) == 1


def test_an_unconverged_plan_is_never_used(monkeypatch):
    monkeypatch.setattr(entropic_transport, "NEWTON_STEPS", 0)
    monkeypatch.setattr(entropic_transport, "ROUNDS", 1)
    with pytest.raises(NotConverged, match=r"marginals.*epsilon=0\.01"):
        Sinkhorn(0.01)(*normalised_arrays())


def test_clouds_that_cannot_fit_are_refused_before_allocating():
    with pytest.raises(kkl.InputError, match=r"3 and 2,000,000 points needs about.*Subsample"):
        Sinkhorn(1.0)(np.zeros(3), np.zeros(2_000_000))
