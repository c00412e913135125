from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch.func import grad, jacrev, vmap

import kkl
from kkl.baselines import KSD
from kkl.baselines.solvers import pair_sums
from kkl.laws import GaussianMixture, Normal, Ring, Rings
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build

RNG = np.random.default_rng(0)
X, Y = torch.tensor(RNG.normal(size=(2, 9, 2)))
WEIGHTS = torch.tensor(RNG.dirichlet(np.ones(9)))
MIXTURE = GaussianMixture([1, 2], [[0, 0], [1, 2]], [np.eye(2), [[1, 0.5], [0.5, 2]]])


@dataclass(frozen=True)
class Cauchy(kkl.RadialKernel):
    def profile(self, s):
        return 1 / (1 + s)


@dataclass(frozen=True)
class Matern(kkl.RadialKernel):
    def profile(self, s):
        return (1 + s.sqrt()) * (-s.sqrt()).exp()


PROFILES = {
    kkl.Gaussian: lambda s: (-s / 2).exp(),
    kkl.InverseMultiquadric: lambda s: (1 + s) ** -0.5,
    Cauchy: lambda s: 1 / (1 + s),
}


def by_definition(kernel, x, weights, score):
    def k(u, v):
        return PROFILES[type(kernel)]((u - v).square().sum() / kernel.bandwidth**2)

    def stein(u, s, v, t):
        trace = jacrev(grad(k, 0), 1)(u, v).diagonal().sum()
        return s @ t * k(u, v) + s @ grad(k, 1)(u, v) + t @ grad(k, 0)(u, v) + trace

    pairs = vmap(vmap(stein, (None, None, 0, 0)), (0, 0, None, None))
    return weights @ pairs(x, score(x), x, score(x)) @ weights / weights.sum() ** 2


@pytest.mark.parametrize("pairs", [16, pair_sums.CPU_PAIRS])
@pytest.mark.parametrize("kind", PROFILES)
def test_the_value_and_its_derivatives_are_those_of_the_definition(kind, pairs, monkeypatch):
    monkeypatch.setattr(pair_sums, "CPU_PAIRS", pairs)
    inputs = X.clone().requires_grad_(), WEIGHTS.clone().requires_grad_()
    value = KSD(kind(0.7)).bind(Y, score=MIXTURE.score)(*inputs)
    expected = by_definition(kind(0.7), *inputs, MIXTURE.score)
    torch.testing.assert_close(
        (value, *torch.autograd.grad(value, inputs)),
        (expected, *torch.autograd.grad(expected, inputs)),
        rtol=1e-11,
        atol=1e-13,
    )


@pytest.mark.parametrize("name", ["normal", "mixture", "ring", "rings", "posterior", "density"])
def test_autograd_gives_the_jacobian_of_every_score(name):
    law = {
        "normal": lambda: Normal([1, 0], [[2, 1], [1, 1]]),
        "mixture": lambda: MIXTURE,
        "ring": lambda: Ring([0, 1], 0.3, blur=0.02),
        "rings": lambda: Rings([[0, 0], [0, 1]], 1.0, blur=0.3),
        "posterior": lambda: build(load_option("problem", "logistic_posterior")).target,
        "density": lambda: kkl.DensityTarget(lambda z: -z.pow(4).sum(1), Normal([0, 0], 1.0), 400),
    }[name]()
    assert torch.autograd.gradcheck(law.score, X.clone().requires_grad_())


def test_the_flow_finds_a_law_from_its_score_alone():
    x, divergence = np.random.default_rng(1).normal(size=(60, 2)), KSD(kkl.InverseMultiquadric(1.0))
    result = kkl.flow(0.1 * x, Y + 1e3, divergence, score=lambda x: 1 - x, steps=100)
    np.testing.assert_allclose(result.x.mean(0), 1, atol=0.01)
    np.testing.assert_allclose(result.x.std(0), 1, atol=0.1)


def test_a_target_that_only_the_score_reaches_strands_no_particle():
    result = kkl.flow(X, Y + 100, KSD(kkl.Gaussian(1.0)), score=torch.neg, steps=2)
    assert result.reason == "used its 2 steps"


def test_without_a_score_it_does_not_apply():
    with pytest.raises(kkl.NotApplicable, match="KSD needs the target's score"):
        kkl.flow(X, Y, KSD())


PARAMETER = torch.ones(2, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(
    "score",
    [lambda x: -x.detach(), lambda x: -x.numpy(), lambda x: -PARAMETER * x.detach()],
    ids=["detached", "numpy", "only its parameters"],
)
def test_a_score_outside_autograd_has_a_value_but_no_gradient(score):
    objective = KSD().bind(Y, score=score)
    assert objective(X) == KSD().bind(Y, score=torch.neg)(X)
    with pytest.raises(kkl.NotApplicable, match="score that torch can differentiate"):
        objective.value_and_gradient(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KSD(kkl.Laplace()), "smooth radial kernel .* got Laplace"),
        (lambda: KSD(kkl.Periodic(1.0)), "smooth radial kernel .* got Periodic"),
        (lambda: KSD(Matern()).bind(Y, score=torch.neg)(X), "three finite derivatives"),
        (lambda: KSD().bind(Y, score=3), "score .* got 3"),
        (lambda: KSD().bind(Y, score=torch.sum)(X), r"\(9, 2\), got \(\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(kkl.InputError, match=message):
        call()
