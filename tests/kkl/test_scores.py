"""The target's score on its way to a user's plain function."""

import numpy as np
import pytest
import torch

import kkl

X, Y = torch.tensor(np.random.default_rng(0).normal(size=(2, 8, 2)))


def steepness(x, y, score):
    return score(x).square().sum(dim=1).mean()


def test_a_function_that_names_the_score_is_given_it():
    moved = kkl.flow(X, Y, steepness, kkl.FixedStep(0.25), score=lambda x: 3 - x, steps=1).x
    torch.testing.assert_close(moved, (X + 3) / 2)


def test_annealing_gives_it_the_score_in_the_stages_unit():
    method = kkl.Annealed(kkl.Descent(steepness))
    result = kkl.flow(X, Y, method=method, score=lambda x: 3 - x, steps=40)
    unit = method.stages(X, kkl.Target(Y))[0].unit
    assert result.objective[0] == pytest.approx(unit**2 * float(steepness(X, Y, lambda x: 3 - x)))
    torch.testing.assert_close(result.x, torch.full_like(X, 3))


def test_without_a_score_it_applies_only_if_it_has_a_default():
    with pytest.raises(kkl.NotApplicable, match="steepness needs the target's score"):
        kkl.flow(X, Y, steepness)
    optional = kkl.as_divergence(lambda x, y, score=torch.neg: steepness(x, y, score))
    assert optional(X, Y) == steepness(X, Y, torch.neg)


def test_a_score_outside_autograd_is_refused_rather_than_taken_for_a_constant():
    with pytest.raises(kkl.NotApplicable, match="score that torch can differentiate"):
        kkl.flow(X, Y, lambda x, y, score: (x * score(x)).sum(), score=torch.detach)
