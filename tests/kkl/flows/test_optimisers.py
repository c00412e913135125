import itertools
import math

import numpy as np
import pytest
import torch
from scipy.optimize import LbfgsInvHessProduct, rosen, rosen_der

from kkl import LBFGS, FixedStep, InputError
from kkl.flows.optimisers import _InverseHessian

START = torch.tensor([[-1.2, 1.0], [0.5, -0.3], [2.0, 2.0]], dtype=torch.float64)


def valley(x):
    """Rosenbrock's function of each particle, averaged, and its Wasserstein gradient."""
    points = x.numpy().T
    return float(rosen(points).mean()), torch.from_numpy(rosen_der(points).T.copy())


def descend(optimiser, objective, steps, x=START, length=1.0):
    return list(itertools.islice(optimiser(objective, x, length), steps + 1))


def reason_for_stopping(objective):
    iterates = LBFGS()(objective, START, 1.0)
    for _ in range(1000):
        try:
            next(iterates)
        except StopIteration as stop:
            return stop.value
    return None


def test_a_fixed_step_multiplies_the_wasserstein_gradient():
    iterates = descend(FixedStep(0.1), lambda x: (float(x.square().sum(1).mean()), 2 * x), 5)
    torch.testing.assert_close(iterates[-1].x, 0.8**5 * START)
    assert [iterate.evaluations for iterate in iterates] == [1, 2, 3, 4, 5, 6]


def test_lbfgs_finds_the_bottom_of_a_curved_valley_and_never_climbs():
    iterates = descend(LBFGS(), valley, 300)
    torch.testing.assert_close(iterates[-1].x, torch.ones_like(START), atol=1e-7, rtol=0)
    assert (np.diff([iterate.value for iterate in iterates]) <= 0).all()


def test_the_first_step_moves():
    start, first = descend(LBFGS(), valley, 1)
    assert torch.equal(start.x, START)
    assert first.value < start.value


@pytest.mark.parametrize("memory", [1, 3, 10])
def test_the_compact_form_is_scipys_two_loop_recursion(memory):
    rng = np.random.default_rng(0)
    steps, root = rng.normal(size=(6, 8)), rng.normal(size=(8, 8))
    changes, gradient = steps @ (root @ root.T + np.eye(8)), rng.normal(size=8)
    ours = _InverseHessian(memory, torch.tensor(gradient))
    for step, change in zip(steps, changes, strict=True):
        ours.learn(torch.tensor(step).view(4, 2), torch.tensor(change).view(4, 2))
    # SciPy starts from the identity, so γ is moved into its pairs.
    gamma = steps[-1] @ changes[-1] / (changes[-1] @ changes[-1])
    theirs = gamma * LbfgsInvHessProduct(steps[-memory:], gamma * changes[-memory:])(gradient)
    np.testing.assert_allclose(ours.direction(torch.tensor(gradient)), -theirs)


@pytest.mark.parametrize(("height", "unit"), [(2.0**-100, 1), (2.0**100, 1), (1, 2.0**-40)])
def test_the_scale_of_the_objective_and_of_the_data_changes_nothing(height, unit):
    def scaled(x):
        value, gradient = valley(x / unit)
        return height * value, height / unit * gradient

    expected = descend(LBFGS(), valley, 30)[-1]
    found = descend(LBFGS(), scaled, 30, START * unit, unit)[-1]
    torch.testing.assert_close(found.x / unit, expected.x)
    assert found.evaluations == expected.evaluations


@pytest.mark.parametrize("wall", [math.inf, math.nan])
def test_it_backs_away_from_a_value_that_is_not_finite(wall):
    met = []

    def walled(x):
        if x.min() < -0.1:
            met.append(x)
            return wall, torch.full_like(x, math.nan)
        return float(x.square().sum(1).mean()), 2 * x

    last = descend(LBFGS(), walled, 20, START.abs(), length=100.0)[-1]
    assert met
    assert last.value < 1e-20


def test_every_evaluation_is_counted_even_in_a_failed_search():
    calls = []

    def uphill(x):
        calls.append(x)
        value, gradient = valley(x)
        return value, -gradient

    last = descend(LBFGS(), uphill, 100)[-1]
    assert torch.equal(last.x, START)
    assert last.evaluations == len(calls) > 2


def test_it_says_why_it_stopped():
    assert reason_for_stopping(lambda x: (1.0, 0 * x)) == "the gradient is zero"
    assert reason_for_stopping(lambda x: (1.0, x)).startswith("no step along the gradient")


def test_no_particle_moves_farther_than_max_move():
    iterates = descend(LBFGS(max_move=0.01), valley, 20, length=2.0)
    moves = [(b.x - a.x).norm(dim=1).max() for a, b in itertools.pairwise(iterates)]
    assert max(moves) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FixedStep(0), "step_size .* got 0"),
        (lambda: FixedStep(math.nan), "step_size .* got nan"),
        (lambda: LBFGS(memory=0), "memory .* got 0"),
        (lambda: LBFGS(max_move=-1), "max_move .* got -1"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
