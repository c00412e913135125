import itertools
import math
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from kkl.errors import InputError, NotApplicable
from kkl.flows.method import State, Target
from kkl.reproduce.experiments.flows.runner import MEASURED, Budget, run_flow
from kkl.reproduce.problems.instances import Instance
from kkl.reproduce.scoring.metrics import Metrics

TARGET = Target([[0.0, 0.0]], score=torch.neg, score_note="a borrowed score")
ONE_POINT = Instance(np.array([[3.0, 4.0]]), TARGET)


def halving(x, target, seed):
    """Its W2 is 5 / 2^step, and each step costs three evaluations."""
    for step in itertools.count():
        yield State(step, x / 2**step, 1.0, 1.0, 1 + 3 * step)


def rows_of(method, budget):
    return pd.DataFrame(run_flow(method, ONE_POINT, 0, budget, ["w2_fitted"]).rows)


def test_rows_lie_at_the_checkpoints_and_at_the_end():
    rows = rows_of(halving, Budget(steps=5, checkpoints=(0, 2, 99)))
    assert rows["step"].tolist() == [0, 2, 5]
    assert rows["w2_fitted"].tolist() == pytest.approx([5, 5 / 4, 5 / 32])
    assert rows["final"].tolist() == [False, False, True]
    assert set(rows["status"]) == {"finished"}
    assert set(rows) <= set(MEASURED)


@pytest.mark.parametrize(
    ("budget", "steps"),
    [
        (Budget(steps=16, checkpoints=3), [0, 1, 4, 16]),
        (Budget(steps=16, checkpoints=0), [16]),
        (Budget(evaluations=20, checkpoints=(5, 6, 10)), [2, 3, 7]),
    ],
)
def test_checkpoints_count_in_the_budgets_unit(budget, steps):
    assert rows_of(halving, budget)["step"].tolist() == steps


def test_the_clock_stops_for_metrics(monkeypatch):
    now = [0.0]

    def spend(seconds):
        now[0] += seconds
        return 0.0

    def one_second_a_step(x, target, seed):
        for state in halving(x, target, seed):
            spend(1)
            yield state

    monkeypatch.setattr(time, "process_time", lambda: now[0])
    monkeypatch.setattr(Metrics, "w2_fitted", lambda self, x: spend(100))
    rows = rows_of(one_second_a_step, Budget(steps=4, checkpoints=(0, 1)))
    assert rows["seconds"].tolist() == [1, 2, 5]


@pytest.mark.parametrize("factor", [math.nan, math.inf, 1e200])
def test_a_diverged_run_keeps_its_rows_and_ends_with_the_worst_score(factor):
    def exploding(x, target, seed):
        for state in halving(x, target, seed):
            yield replace(state, x=x * factor) if state.step == 3 else state

    rows = rows_of(exploding, Budget(steps=10, checkpoints=(0, 1)))
    assert rows["step"].tolist() == [0, 1, 2, 3]
    assert rows["w2_fitted"].tolist() == pytest.approx([5, 2.5, 1.25, math.inf])
    assert set(rows["status"]) == {"diverged"}
    assert "step 3" in rows["reason"].iloc[-1]


def test_a_method_that_stops_or_cannot_run_gives_its_reason():
    def brief(x, target, seed):
        yield from itertools.islice(halving(x, target, seed), 3)
        return "converged"

    def refusing(x, target, seed):
        raise NotApplicable("it needs more")

    def ending(method):
        return rows_of(method, Budget(steps=9)).iloc[-1][["step", "status", "reason"]].tolist()

    assert ending(brief) == [2, "finished", "converged"]
    assert ending(refusing) == [0, "skipped", "it needs more"]


def test_the_scores_note_goes_only_to_methods_that_use_the_score():
    def scoring(x, target, seed):
        return halving(-target.score(x), target, seed)

    assert set(rows_of(scoring, Budget(steps=2))["note"]) == {"a borrowed score"}
    assert set(rows_of(halving, Budget(steps=2))["note"]) == {""}


def test_snapshots_are_kept_on_request_even_from_a_method_that_works_in_place():
    def in_place(x, target, seed):
        for step in itertools.count():
            yield State(step, x, 1.0, 1.0, step + 1)
            x /= 2

    budget = Budget(steps=9, checkpoints=(2,))
    assert run_flow(in_place, ONE_POINT, 0, budget, []).arrays == {}
    arrays = run_flow(in_place, ONE_POINT, 0, budget, [], frames=3).arrays
    assert arrays["steps"].tolist() == [0, 1, 2, 3, 9]
    assert arrays["particles"][:, 0, 1].tolist() == [4, 2, 1, 0.5, 4 / 2**9]


@pytest.mark.parametrize("limits", [{}, {"steps": 0}, {"steps": 5, "checkpoints": (-1,)}])
def test_a_bad_budget_is_refused(limits):
    with pytest.raises(InputError):
        Budget(**limits)
