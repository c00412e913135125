import threading
from itertools import islice

import numpy as np
import pytest
import scipy.optimize
import torch

import kkl
from kkl.driver import Run
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute
from kkl.reproduce.experiments.paper.published_methods import PublishedDescent, PublishedLBFGSB

X, Y = torch.tensor(np.random.default_rng(0).normal(size=(2, 8, 3)))
DIVERGENCE = kkl.KKL(0.1, kkl.Gaussian(2.0))


def test_the_steps_are_scipys_and_no_thread_outlives_a_run():
    objective, threads = DIVERGENCE.bind(Y), threading.active_count()

    def flat_objective(flat):
        value, gradient = objective.value_and_gradient(torch.tensor(flat).view_as(X))
        return value, gradient.numpy().ravel()

    expected = scipy.optimize.minimize(
        flat_objective, X.numpy().ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 5}
    )
    *_, last = Run(kkl.Descent(DIVERGENCE, PublishedLBFGSB()), X, kkl.Target(Y), steps=5)
    assert last.x.numpy().ravel() == pytest.approx(expected.x)
    assert last.evaluations == expected.nfev
    assert threading.active_count() == threads


def test_scipys_reason_for_stopping_and_the_objectives_errors_reach_the_caller():
    # With no tolerance, only a gradient of exactly 0 counts as convergence. KKL's has rounding.
    exact = kkl.Descent(lambda x, y: (x - y).square().sum(), PublishedLBFGSB())
    run = Run(exact, Y, kkl.Target(Y), steps=5)
    list(run)
    assert run.reason.startswith("SciPy stopped: CONVERGENCE")

    def fragile(x):
        if not x.equal(X):
            raise ZeroDivisionError
        return 1.0, x

    with pytest.raises(ZeroDivisionError):
        list(PublishedLBFGSB()(fragile, X, 1.0))


def test_no_tolerance_of_scipys_ends_a_run():
    def shallow(x):
        return 1 + 1e-8 * float(x.pow(4).sum()), 4e-8 * x.pow(3)

    *_, last = islice(PublishedLBFGSB()(shallow, X, 1.0), 10)
    assert float(shallow(X)[1].abs().max()) < 1e-5  # SciPy's default would stop at once.
    assert last.x.abs().max() < 0.5 * X.abs().max()


def test_a_bandwidth_that_would_round_to_zero_is_kept():
    x, y = X / 100, Y / 100
    start, _ = Run(PublishedDescent(0.01), x, kkl.Target(y), steps=1)
    exact = kkl.KKL(0.01, kkl.Gaussian(float((x[:, None] - y).square().mean())))
    assert start.objective == pytest.approx(float(exact(x, y)))


def test_the_published_rules_set_the_bandwidth_and_the_step():
    squares = (X[:, None] - Y).square()
    divergence = kkl.KKL(0.01, kkl.Gaussian(round(float(squares.mean()), 1)))
    step_size = squares.sum(dim=2).mean().sqrt() * 8 ** (-1 / 7)
    _, moved = Run(PublishedDescent(0.01), X, kkl.Target(Y), steps=1)
    expected = X - step_size * divergence.bind(Y).value_and_gradient(X)[1]
    assert moved.x.numpy() == pytest.approx(expected.numpy())


def test_kkl_fits_the_rings_from_the_authors_source_within_300_iterations():
    overrides = ["method=kkl_our_lbfgs", "metrics=[w2_fitted]", "true_sample=false"]
    (cell,) = load_experiment("rings_as_published", overrides).cells()
    last = compute(cell).rows[-1]
    assert last["step"] <= 300
    assert last["w2_fitted"] <= 0.025
