"""What the runner relies on, for every method in conf/method."""

import math

import numpy as np
import pytest
import torch

from kkl import Annealed, Descent, Target
from kkl.driver import Run
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.scoring.optimal_transport import wasserstein

RNG = np.random.default_rng(0)
X = torch.tensor(0.1 * RNG.normal(size=(15, 2)) - [0.4, 0.0])
Y = torch.tensor(0.2 * RNG.normal(size=(20, 2)))


def score(x):
    return -x / 0.04


TARGET = Target(Y, score=score)


@pytest.fixture(scope="module", params=options("method"))
def method(request):
    spec = load_option("method", request.param)
    # Short enough for the runs below to cross every stage.
    short = {"evaluations": 40, "noise_steps": 30, "tempering_steps": 10}
    return build(spec | {key: value for key, value in short.items() if key in spec})


@pytest.fixture(scope="module")
def states(method):
    run = Run(method, X, TARGET, steps=50)
    # Each with a copy made at once, to show whether later steps write to it.
    kept = [(state, state.x.clone()) for state in run]
    assert run.status == "finished"
    assert run.reason
    return kept


def test_step_zero_is_the_untouched_source_and_steps_count_up(states):
    assert torch.equal(states[0][0].x, X)
    assert [state.step for state, _ in states] == list(range(len(states)))


def test_every_step_costs_an_evaluation(states):
    counts = [state.evaluations for state, _ in states]
    assert counts[0] == 1
    assert (np.diff(counts) >= 1).all()


def test_states_are_plain_float64_and_never_overwritten(states):
    for state, copy in states:
        assert (state.x.shape, state.x.dtype, state.x.requires_grad) == (X.shape, X.dtype, False)
        assert torch.equal(state.x, copy)


def test_it_gets_close_to_the_target(states):
    start, end = (wasserstein(states[k][0].x.numpy(), Y.numpy()) for k in (0, -1))
    assert end < 0.4 * start


def test_it_repeats_itself_whatever_the_callers_autograd_mode(method, states):
    with torch.no_grad():
        *_, last = Run(method, X, TARGET, steps=5)
    assert torch.equal(last.x, states[5][0].x)


def test_it_leaves_its_inputs_and_global_state_alone(method):
    x, target = X.clone(), Target(Y.clone(), score=score)
    generator_state, steps = torch.get_rng_state(), method(x, target, 0)
    for _ in range(3):
        next(steps)
        assert torch.is_grad_enabled()
    assert torch.equal(x, X)
    assert torch.equal(target.points, Y)
    assert torch.equal(torch.get_rng_state(), generator_state)


def test_the_objective_is_the_divergence_or_absent(method, states):
    if isinstance(method, Annealed):
        unit = method.stages(X, TARGET)[0].unit
        expected = float(method.method.divergence(X / unit, Y / unit))
    elif isinstance(method, Descent):
        expected = float(method.divergence.bind(Y, score=score)(X))
    else:
        expected = math.nan
    assert states[0][0].objective == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("dimension", [1, 5])
def test_it_takes_weighted_points_in_any_dimension_or_is_skipped_with_a_reason(method, dimension):
    rng = np.random.default_rng(1)
    target = Target(rng.normal(size=(9, dimension)), rng.uniform(size=9))
    run = Run(method, rng.normal(size=(4, dimension)), target, steps=3)
    assert (len(list(run)), run.status) in [(4, "finished"), (0, "skipped")]
    assert run.status == "finished" or "score" in run.reason


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_takes_the_same_steps(method, states):
    *_, last = Run(method, X.cuda(), Target(Y.cuda(), score=score), steps=3)
    torch.testing.assert_close(last.x.cpu(), states[3][0].x, atol=1e-5, rtol=0)
