"""Derivatives are right or refused, and a batch is a loop, for every divergence."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional
from torch.testing import assert_close

import kkl
from kkl.baselines import KALE, MMD, SVGD, DrMMD, Energy, NoisyMMD, Sinkhorn, TraceDistance
from kkl.evaluation import Evaluation


def mean_gap(x, y, x_weights, y_weights):
    return (x_weights @ x.sin() - y_weights @ y.sin()).square().sum()


def divergences(kernel):
    return [
        kkl.KKL(0.1, kernel),
        MMD(kernel),
        KALE(kernel, 0.1),
        DrMMD(kernel, 0.1),
        TraceDistance(kernel),
    ]


def each(divergences):
    return pytest.mark.parametrize("divergence", divergences, ids=lambda d: type(d).__name__)


WITHOUT_KERNEL = [Energy(), Sinkhorn(1.0, tolerance=1e-12)]
ANALYTIC = [*divergences(kkl.Gaussian(1.0)), *WITHOUT_KERNEL]
PLAIN = kkl.as_divergence(mean_gap)
BY_MEDIAN = [*divergences(kkl.Gaussian()), *WITHOUT_KERNEL, PLAIN]

RNG = np.random.default_rng(0)
X, Y = torch.tensor(RNG.normal(size=(3, 4, 2))), torch.tensor(RNG.normal(size=(3, 5, 2)))
A, B = torch.tensor(RNG.random((3, 4)) + 0.5), torch.tensor(RNG.random((3, 5)) + 0.5)
HALF = torch.tensor([0.5], dtype=torch.float64)


def by_backward(function, *arguments):
    arguments = [argument.clone().requires_grad_() for argument in arguments]
    return torch.autograd.grad(function(*arguments).sum(), arguments)


def by_dual(function, t):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(t, torch.ones_like(t)))).tangent


def kept_gradient(function):
    def gradient(t):
        t = t if t.requires_grad else t.clone().requires_grad_()
        return torch.autograd.grad(function(t), t, create_graph=True)[0]

    return gradient


FIRST = {
    "jvp": lambda f, t: func.jvp(f, (t,), (torch.ones_like(t),))[1],
    "jacfwd": lambda f, t: func.jacfwd(f)(t),
    "jacrev": lambda f, t: func.jacrev(f)(t),
    "grad": lambda f, t: func.grad(f)(t),
    "dual": by_dual,
    "double backward": lambda f, t: functional.jvp(f, t, torch.ones_like(t))[1],
    "vectorised": lambda f, t: functional.jacobian(f, t, vectorize=True),
    "create_graph": lambda f, t: kept_gradient(f)(t).detach(),
}
SECOND = {
    "hessian": functional.hessian,
    "hvp": lambda f, t: functional.hvp(f, t, torch.ones_like(t))[1],
    "func.hessian": lambda f, t: func.hessian(f)(t),
    "jacfwd twice": lambda f, t: func.jacfwd(func.jacfwd(f))(t),
    "jacrev twice": lambda f, t: func.jacrev(func.jacrev(f))(t),
    "jacrev of jacfwd": lambda f, t: func.jacrev(func.jacfwd(f))(t),
    "backward of grad": lambda f, t: by_backward(func.grad(f), t)[0],
    "backward of dual": lambda f, t: by_backward(lambda s: by_dual(f, s), t)[0],
    "dual of backward": lambda f, t: by_dual(kept_gradient(f), t),
    "penalty": lambda f, t: by_backward(lambda s: 0 * f(s) + kept_gradient(f)(s), t)[0],
}


@pytest.mark.parametrize("mode", FIRST)
def test_every_mode_gives_the_known_derivative(mode):
    divergence = ANALYTIC[0]
    for function in (lambda t: divergence(t, [0.0]), lambda t: divergence.bind([0.0])(t)):
        assert FIRST[mode](function, HALF).item() == pytest.approx(2.03714, abs=1e-5)


@each([*ANALYTIC, PLAIN])
def test_both_modes_match_finite_differences_in_all_four_arguments(divergence):
    arguments = [part.clone().requires_grad_() for part in (X[:2], Y[0], A[:2], B[0])]
    assert torch.autograd.gradcheck(
        divergence, arguments, check_forward_ad=True, check_batched_grad=True, fast_mode=True
    )


@each(ANALYTIC)
@pytest.mark.parametrize("route", SECOND)
def test_a_second_derivative_is_refused(divergence, route):
    for function in (lambda t: divergence(t.tanh(), [0.0]), divergence.bind([0.0])):
        with pytest.raises(kkl.InputError, match="only once"):
            SECOND[route](function, HALF)


@pytest.mark.parametrize("route", SECOND)
def test_a_plain_function_has_its_second_derivative(route):
    for function in (lambda t: PLAIN(t, [0.0]), PLAIN.bind([0.0])):
        assert SECOND[route](function, HALF).item() == pytest.approx(2 * np.cos(1))


@pytest.mark.parametrize("mode", ["jacfwd", "jacrev", "dual", "vectorised"])
def test_the_wasserstein_gradient_is_not_differentiated_to_zero(mode):
    with pytest.raises(kkl.InputError, match="only once"):
        FIRST[mode](lambda t: kkl.KKL().wasserstein_gradient(t, [0.0]), HALF)


class Learnt(kkl.Kernel):
    def __init__(self, width):
        super().__init__()
        self.width = width

    def gram(self, x, y):
        return torch.exp(-(x[:, None] - y).square().sum(2) / (2 * self.width**2))


class LearntModule(kkl.RadialKernel, torch.nn.Module):
    def __init__(self):
        torch.nn.Module.__init__(self)
        kkl.RadialKernel.__init__(self, 1.0)
        self.width = torch.nn.Parameter(torch.tensor(1.5))

    def profile(self, s):
        return torch.exp(-s / (2 * self.width**2))


@pytest.mark.parametrize("index", range(4))
@pytest.mark.parametrize("kernel", [Learnt(torch.nn.Parameter(torch.tensor(1.5))), LearntModule()])
def test_a_kernel_with_a_parameter_is_the_same_kernel_with_a_bandwidth(kernel, index):
    learnt, fixed = divergences(kernel)[index], divergences(kkl.Gaussian(1.5))[index]
    x, y = X[0].clone().requires_grad_(), Y[0]
    (in_width,) = by_backward(lambda w: fixed(1.5 * X[0] / w, 1.5 * y / w), 3 * HALF[0])
    for value in (learnt(x, y), learnt(X[0], y), learnt.bind(y)(x)):
        assert_close(torch.autograd.grad(value, kernel.width)[0], in_width.float())
    expected = torch.autograd.grad(fixed(x, y), x)[0]
    assert_close(torch.autograd.grad(learnt(x, y), x)[0], expected)
    assert_close(func.grad(learnt)(X[0], y), expected)
    assert_close(learnt.wasserstein_gradient(X[0], y), 4 * expected)
    assert learnt(X[0].numpy(), y.numpy()) == pytest.approx(fixed(X[0], y).item())
    assert_close(kkl.flow(x, y, learnt, kkl.FixedStep(0.25), steps=1).x, X[0] - expected)


@pytest.mark.parametrize("mode", FIRST)
def test_a_kernels_own_parameter_has_its_derivative_in_ordinary_autograd_alone(mode):
    def derivative(kind):
        return FIRST[mode](lambda width: kkl.KKL(0.1, kind(width))([0, 1], [2, 4], A[0, :2]), HALF)

    if mode in ("double backward", "vectorised", "create_graph"):
        assert_close(derivative(Learnt), derivative(kkl.Gaussian))
    else:
        assert derivative(kkl.Gaussian) < 0
        with pytest.raises(kkl.InputError, match="kernel's own parameters"):
            derivative(Learnt)


def test_a_bandwidth_is_learnt_by_scaling_the_points():
    x, y = torch.tensor([[0.0, 1.0], [2.0, 4.0]], dtype=torch.float64)
    (gradient,) = by_backward(lambda width: ANALYTIC[0](x / width, y / width), 3 * HALF)
    assert gradient.item() == pytest.approx(-0.6098, abs=1e-4)


def test_a_plain_function_has_a_gradient_in_its_own_parameters():
    def bound(scale):
        return kkl.as_divergence(lambda x, y: scale * (x - y).sum()).bind([1.0])(HALF)

    assert by_backward(bound, HALF)[0].item() == -0.5


@each(BY_MEDIAN)
def test_an_objective_is_saved_and_copied_with_its_bandwidth(divergence):
    objective = divergence.bind(Y[0], B[0])
    objective(X[0])
    torch.save(objective, saved := io.BytesIO())
    saved.seek(0)
    loaded = torch.load(saved, weights_only=False)
    for twin in (loaded, pickle.loads(pickle.dumps(objective)), copy.deepcopy(objective)):
        assert_close(twin(3 * X[1]), objective(3 * X[1]))


@each(BY_MEDIAN)
@pytest.mark.parametrize(
    "dims", [(0, 0, 0, 0), (0, None, None, None), (None, 0, 0, None), (None, None, None, 0)]
)
def test_a_batch_is_a_loop_and_a_vmap(divergence, dims):
    given = [part if dim == 0 else part[0] for part, dim in zip((X, Y, A, B), dims, strict=True)]

    def loop(*parts, function=divergence):
        pairs = list(zip(parts, dims, strict=True))
        return torch.stack([function(*(p[i] if d == 0 else p for p, d in pairs)) for i in range(3)])

    for batched in (divergence, torch.vmap(divergence, dims)):
        assert_close(batched(*given), loop(*given))
        assert_close(by_backward(batched, *given), by_backward(loop, *given))
    assert_close(
        torch.vmap(func.grad(divergence), dims)(*given),
        loop(*given, function=lambda *parts: by_backward(divergence, *parts)[0]),
    )
    velocity = divergence.wasserstein_gradient
    assert_close(velocity(*given), loop(*given, function=velocity))
    assert_close(torch.vmap(velocity, dims)(*given), velocity(*given))


@each(BY_MEDIAN)
def test_a_bound_batch_is_a_loop(divergence):
    looped = divergence.bind(Y[0])
    expected = torch.stack([looped(x, a) for x, a in zip(X, A, strict=True)])
    assert_close(divergence.bind(Y[0])(X, A), expected)
    assert_close(torch.vmap(divergence.bind(Y[0]))(X, A), expected)
    assert_close(divergence.bind(Y, B)(X), divergence(X, Y, None, B))
    values, gradients = divergence.bind(Y).value_and_gradient(X)
    assert_close((values, gradients), (divergence(X, Y), divergence.wasserstein_gradient(X, Y)))


def test_transforms_nest_around_a_batch():
    divergence, stack = kkl.KKL(), torch.stack([X, 2 * X], dim=1)
    expected = torch.stack([divergence(X, Y), divergence(2 * X, Y)])
    assert_close(torch.vmap(divergence, (1, None))(stack, Y), expected)
    assert_close(torch.vmap(torch.vmap(divergence), (1, None))(stack, Y), expected)
    (gradient,) = by_backward(lambda x: divergence(x, Y), X)
    assert_close(func.grad(lambda x: torch.vmap(divergence)(x, Y).sum())(X), gradient)
    assert_close(func.jacfwd(torch.vmap(divergence))(X, Y).sum(0), gradient)
    np.testing.assert_allclose(divergence(X.numpy(), Y.numpy()), expected[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kkl.KKL()(X, Y[:2]), r"one size B, got shapes x \(3, 4, 2\), y \(2, 5, 2\)"),
        (lambda: kkl.KKL()(X, Y, A[:, :3]), r"x_weights must have shape \(4,\) or \(B, 4\)"),
        (lambda: kkl.KKL()(X, Y, A * torch.tensor([[1], [0], [1]])), "sum above 0"),
        (lambda: torch.vmap(kkl.KKL())(X / 0, Y), r"finite, got inf at x\[0, 0, 0\]"),
        (lambda: torch.vmap(PLAIN)(X, Y, -A), "not negative"),
        (lambda: torch.vmap(lambda x, y: kkl.KKL().bind(y)(x))(X, Y), "bound target"),
        (lambda: torch.vmap(lambda w: MMD(Learnt(w))(X[0], Y[0]))(A[0]), "kernel's own"),
    ],
)
def test_a_bad_batch_is_refused(call, message):
    with pytest.raises(kkl.InputError, match=message):
        call()


def test_alpha_path_takes_a_batch_and_no_derivative():
    def path(x, y):
        return kkl.alpha_path(x, y, [0.1, 1.0, 0.01])

    expected = torch.stack([path(x, y) for x, y in zip(X, Y, strict=True)])
    assert_close(path(X, Y), expected)
    assert_close(torch.vmap(path)(X, Y), expected)
    assert not path(X.clone().requires_grad_(), Y).requires_grad


@pytest.mark.parametrize("mode", ["jacfwd", "jacrev", "dual"])
def test_what_has_no_derivative_says_so(mode):
    for function in (
        lambda t: kkl.alpha_path(t, [0.0], [0.1]),
        lambda t: kkl.alpha_path(X[0], Y[0], t),
        lambda t: kkl.alpha_path(X[0], Y[0], [0.1], Learnt(t)),
        lambda t: kkl.flow(t, [0.0]).x,
    ):
        with pytest.raises(kkl.InputError, match="has no derivatives"):
            FIRST[mode](function, HALF)


def test_a_kernel_with_parameters_serves_the_other_methods():
    def results(kernel):
        methods = (SVGD(kernel, 0.1), NoisyMMD(kernel, 0.1, 0.1, 2))
        flows = [kkl.flow(X[0], Y[0], method=m, score=torch.neg, steps=2).x for m in methods]
        return flows, kkl.alpha_path(X[0], Y[0], [0.1], kernel)

    assert_close(results(LearntModule()), results(kkl.Gaussian(1.5)))


def test_a_median_bandwidth_is_a_constant_under_a_transform():
    def loss(x):
        return kkl.KKL(kernel=kkl.Gaussian(kkl.median_distance(x, Y[0])))(x, Y[0])

    assert_close(func.grad(loss)(X[0]), func.grad(kkl.KKL())(X[0], Y[0]))


def test_a_function_without_a_signature_is_a_divergence():
    assert kkl.as_divergence(torch.dist)([3.0], [1.0]) == 2


def test_a_compiled_loss_calls_the_divergence_as_it_is():
    divergence = kkl.KKL()

    def loss(x):
        return divergence(x.repeat(2, 1), Y[0])

    assert_close(by_backward(torch.compile(loss, backend="eager"), X[0]), by_backward(loss, X[0]))


def test_a_subclass_does_not_lose_the_gradient_in_its_own_parameter_in_silence():
    scale = torch.nn.Parameter(HALF[0].clone())

    class Scaled(kkl.Divergence):
        def evaluate(self, x, y, wanted):
            value, gradient, *_ = Energy().evaluate(x, y, wanted)
            return Evaluation(scale * value, scale * gradient)

    with pytest.raises(kkl.InputError, match="its own parameters"):
        Scaled()(X[0].clone().requires_grad_(), Y[0]).backward()
