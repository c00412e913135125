import itertools
import math

import numpy as np
import pytest
import torch

from kkl import Descent, FixedStep, InputError, NotApplicable, State, Target
from kkl.driver import Run

X = np.array([[0.0, 1.0], [2.0, 3.0]])
TARGET = Target([[1.0, 1.0], [0.0, 0.0]])


def dawdle(x, target, seed):
    """A method whose every step costs three evaluations."""
    return (State(step, x, math.nan, 1.0, 1 + 3 * step) for step in itertools.count())


@pytest.mark.parametrize(
    ("budget", "last_step", "reason"),
    [
        ({"steps": 0}, 0, "0 steps"),
        ({"steps": 4}, 4, "4 steps"),
        ({"evaluations": 7}, 2, "7 evaluations"),
        ({"evaluations": 8}, 3, "8 evaluations"),
        ({"steps": 4, "evaluations": 7}, 2, "7 evaluations"),
    ],
)
def test_the_first_budget_to_run_out_ends_the_run(budget, last_step, reason):
    run = Run(dawdle, X, TARGET, **budget)
    assert [state.step for state in run] == list(range(last_step + 1))
    assert (run.status, run.reason) == ("finished", f"used its {reason}")


def test_a_method_that_stops_gives_the_reason():
    def content(x, target, seed):
        yield State(0, x, 0.0, 0.0, 1)
        return "nothing to do"

    run = Run(content, X, TARGET, steps=5)
    assert len(list(run)) == 1
    assert (run.status, run.reason) == ("finished", "nothing to do")


@pytest.mark.parametrize(
    ("shift", "objective", "gradient_norm", "reason"),
    [
        (math.nan, 1.0, 1.0, "particle is not finite"),
        (math.inf, 1.0, 1.0, "particle is not finite"),
        (1e6, 1.0, 1.0, "away from the target"),
        (0.0, math.inf, 1.0, "objective is not finite"),
        (0.0, 1.0, math.nan, "gradient is not finite"),
    ],
)
def test_an_unsound_state_is_never_handed_out(shift, objective, gradient_norm, reason):
    def explode(x, target, seed):
        yield State(0, x, 1.0, 1.0, 1)
        yield State(1, x + shift, objective, gradient_norm, 2)
        raise AssertionError("resumed after diverging")

    run = Run(explode, X, TARGET, steps=5)
    assert [state.step for state in run] == [0]
    assert run.status == "diverged"
    assert run.reason.endswith(f"{reason} at step 1")


def test_a_step_that_overflows_is_a_diverged_run_and_not_bad_input():
    method = Descent(lambda x, y: 1e10 * x.square().sum(), FixedStep(1e300))
    run = Run(method, X, TARGET, steps=5)
    assert len(list(run)) == 1
    assert run.status == "diverged"


def test_an_objective_that_is_nan_has_diverged_even_if_its_gradient_is_finite():
    run = Run(Descent(lambda x, y: x.sum() + math.nan), X, TARGET, steps=5)
    assert list(run) == []
    assert run.status == "diverged"


def test_clouds_far_from_the_origin_have_not_run_away():
    run = Run(dawdle, X + 1e9, Target(TARGET.points + 1e9), steps=1)
    assert len(list(run)) == 2


def test_a_weightless_point_does_not_hide_a_runaway():
    target = Target([[1.0, 1.0], [1e12, 0.0]], [1, 0])
    run = Run(lambda x, target, seed: dawdle(x + 1e6, target, seed), X, target, steps=1)
    assert (list(run), run.status) == ([], "diverged")


def test_a_method_that_does_not_apply_is_skipped():
    def fussy(x, target, seed):
        raise NotApplicable("needs a score")

    run = Run(fussy, X, TARGET, steps=5)
    assert list(run) == []
    assert (run.status, run.reason) == ("skipped", "needs a score")


def test_a_method_that_works_in_place_cannot_touch_the_source():
    source = torch.tensor(X)
    list(Run(lambda x, target, seed: dawdle(x.zero_(), target, seed), source, TARGET, steps=1))
    np.testing.assert_array_equal(source, X)


@pytest.mark.parametrize(
    ("x", "budget", "message"),
    [
        (X, {}, "needs a budget"),
        (X, {"steps": -1}, "steps .* got -1"),
        (X, {"evaluations": 2.5}, "evaluations .* got 2.5"),
        (X[:, :1], {"steps": 1}, "same dimension"),
        (X * math.nan, {"steps": 1}, "finite"),
    ],
)
def test_bad_input_is_refused(x, budget, message):
    with pytest.raises(InputError, match=message):
        Run(dawdle, x, TARGET, **budget)
