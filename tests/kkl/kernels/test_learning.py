"""Gradients in a kernel's bandwidths and parameters are right, or refused."""

import copy
import math
import pickle

import pytest
import torch
from learnt_kernels import (
    CastingDeep,
    Deep,
    Rational,
    assert_gradient,
    clouds,
    each_divergence,
    gaussian,
    network,
    parameter,
)
from torch import func, nn
from torch.testing import assert_close

import kkl
from kkl import kernel_terms
from kkl.baselines import KSD, MMD

X, Y, A, B = clouds(7, 9, 3)
BUILT_IN = [kkl.Gaussian, kkl.Laplace, kkl.InverseMultiquadric, kkl.Periodic]


def grad(value, tensors):
    return torch.autograd.grad(value.sum(), list(tensors))


def test_the_known_derivative_in_a_bandwidth():
    x, y = torch.tensor([[0.0, 1.0], [2.0, 4.0]])
    width = nn.Parameter(torch.tensor(1.5))
    kkl.KKL(0.1, kkl.Gaussian(width))(x, y).backward()
    assert width.grad.item() == pytest.approx(-0.6098, abs=1e-4)


@each_divergence
@pytest.mark.parametrize("kind", [*BUILT_IN, Rational])
@pytest.mark.parametrize("start", [0.8, [0.6, 1.7]])
def test_a_tensor_bandwidth_has_its_gradient_and_the_value_of_its_numbers(make, kind, start):
    width, a = parameter(start), A * (torch.arange(7) != 2)
    divergence = make(kind(width))
    assert_close(divergence(X, Y, a, B), make(kind(start))(X, Y, a, B), rtol=1e-14, atol=0)
    assert_gradient(lambda: divergence(X, Y, a, B), [width])


@each_divergence
@pytest.mark.parametrize("kernel_of", [Deep, lambda net: kkl.OnFeatures(net, kkl.Gaussian(0.3))])
@pytest.mark.parametrize(("n", "k"), [(8, 4), (45, 1)], ids=["full rank", "low rank"])
def test_a_module_has_its_gradients_beside_those_in_the_clouds(make, kernel_of, n, k):
    net, parts = network(5, k).double(), [part.requires_grad_() for part in clouds(n, n + 3, 5)]
    divergence = make(kernel_of(net))
    assert_gradient(lambda: divergence(*parts), [net[0].weight, parts[0], parts[3]])


@pytest.mark.parametrize("alpha", [1e-4, 0.3])
def test_kkl_agrees_with_autograd_through_two_eigendecompositions(alpha):
    net, a, b = network(3, 4).double(), A / A.sum(), B / B.sum()
    features, roots = net(torch.cat([X, Y])), torch.cat([alpha * a, (1 - alpha) * b]).sqrt()
    gram = gaussian(features, features, 0.3) * torch.outer(roots, roots)
    own, (values, vectors) = torch.linalg.eigvalsh(gram[:7, :7] / alpha), torch.linalg.eigh(gram)
    oracle = own @ own.log() - vectors[:7].square().sum(0) @ (values * values.log()) / alpha
    found = kkl.KKL(alpha, Deep(net))(X, Y, A, B)
    assert_close(grad(found, net.parameters()), grad(oracle, net.parameters()))


@each_divergence
def test_tiles_and_landmarks_give_the_gradient_of_the_features(make, monkeypatch):
    monkeypatch.setattr(kernel_terms, "_CPU_TILE", 128)
    monkeypatch.setattr(kernel_terms, "_MANY_POINTS", 200)
    for k in (1, 3):
        net, (x, y, a, b) = network(5, k).double(), clouds(100, 110, 5)
        expected = grad(make(kkl.Gaussian(0.3))(net(x), net(y), a, b), net.parameters())
        found = grad(make(Deep(net))(x, y, a, b), net.parameters())
        assert_close(found, expected, rtol=1e-5, atol=1e-6)


@each_divergence
@pytest.mark.parametrize("kind", [Deep, CastingDeep])
def test_a_float32_module_is_run_in_float64(make, kind):
    net, (x, y, _, _) = network(3, 1), clouds(40, 40, 3)
    wide, x = copy.deepcopy(net).double(), x.requires_grad_()
    found, expected = make(kind(net))(x, y), make(Deep(wide))(x, y)
    assert found == expected
    assert_close(
        grad(found, [x, net[0].weight]), grad(expected, [x, wide[0].weight]), check_dtype=False
    )
    assert net[0].weight.dtype is torch.float32


@pytest.mark.parametrize("features", [lambda net: net, lambda net: lambda z: net(z)[:, 0]])
def test_a_kernel_on_features_is_the_divergence_between_the_features(features):
    net, x, y = network(3, 1), X.float(), Y.float()
    found, expected = kkl.KKL(kernel=kkl.OnFeatures(features(net))), kkl.KKL()(net(x), net(y))
    for value in (found(x, y), found.bind(y)(x)):
        assert_close(value, expected)
        reference = grad(kkl.KKL()(net(x), net(y)), [net[0].weight])
        assert_close(grad(value, [net[0].weight]), reference, rtol=1e-4, atol=1e-5)
    assert_close(found.witness(x, y), kkl.KKL().witness(net(x), net(y)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("inner", [kkl.Laplace(0.5), kkl.Gaussian([0.2, 0.5])])
def test_points_move_through_the_features(inner):
    net, x = network(3, 2).double(), X.clone().requires_grad_()
    (expected,) = grad(kkl.KKL(0.1, inner)(net(x), net(Y)), [x])
    assert_close(kkl.KKL(0.1, kkl.OnFeatures(net, inner)).wasserstein_gradient(X, Y), 7 * expected)


@pytest.mark.parametrize("kind", [kkl.Gaussian, kkl.InverseMultiquadric, Rational])
@pytest.mark.parametrize("start", [0.8, [0.6, 1.7]])
@pytest.mark.parametrize("tile", [4, 512])
def test_ksd_learns_its_kernel(kind, start, tile, monkeypatch):
    monkeypatch.setattr(kernel_terms, "_CPU_TILE", tile)
    kernel, x = kind(parameter(start)), X.clone().requires_grad_()
    objective = KSD(kernel).bind(Y, score=lambda z: -z.sinh())
    own = [kernel.power] if kind is Rational else []
    assert_gradient(lambda: objective(x, A), [kernel.bandwidth, x, *own])


def learnt_kernels():
    width, widths, net = parameter(0.8), parameter([0.6, 1.7]), network(3, 2)
    return [
        (kkl.Gaussian(width), width),
        (kkl.Gaussian(widths), widths),
        (kkl.Gaussian([1.0, width]), width),
        (Deep(net), net[0].weight),
        (kkl.OnFeatures(net, kkl.Gaussian(0.3)), net[0].weight),
    ]


each_kernel = pytest.mark.parametrize("index", range(5))


@each_divergence
@each_kernel
def test_an_objective_follows_updates_in_place(make, index):
    kernel, tensor = learnt_kernels()[index]
    divergence = make(kernel)
    objective, seen = divergence.bind(Y, B), set()
    for _ in range(2):
        value = divergence(X, Y, None, B)
        assert_close(grad(objective(X), [tensor]), grad(value, [tensor]))
        with torch.no_grad():
            assert_close(objective(X), value)
        assert objective.value_and_gradient(X)[0] == pytest.approx(value.item(), rel=1e-5)
        seen.add(value.item())
        tensor.data.mul_(1.3)
    assert len(seen) == 2


@pytest.mark.parametrize("kernel_of", [kkl.OnFeatures, lambda net: Deep(net, "median")])
def test_a_learning_objective_keeps_its_first_median(kernel_of):
    kernel = kernel_of(network(3, 2))
    objective, median = kkl.KKL(0.1, kernel).bind(Y), kernel.resolve(X, Y).sigma
    objective(X)
    assert_close(objective(3 * X), kkl.KKL(0.1, kernel.with_bandwidth(median))(3 * X, Y))


@each_kernel
def test_a_batch_is_a_loop(index):
    kernel, tensor = learnt_kernels()[index]
    divergence, scales = kkl.KKL(0.1, kernel), torch.tensor([1.0, -3.0])
    xs, ys = torch.stack([X, 2 * X]), torch.stack([Y, Y + 1])
    for targets in (Y, ys):
        loop = torch.stack(list(map(divergence, xs, targets.expand_as(ys))))
        expected = grad(scales * loop, [tensor])
        for values in (divergence(xs, targets), divergence.bind(targets)(xs)):
            assert_close(grad(scales * values, [tensor]), expected, rtol=1e-4, atol=1e-5)


@each_kernel
def test_backward_repeats_but_a_second_derivative_is_refused(index):
    kernel, tensor = learnt_kernels()[index]
    divergence, x = kkl.KKL(0.1, kernel), X.clone().requires_grad_()
    value = divergence(x, Y)
    first = torch.autograd.grad(value, [tensor, x], create_graph=True)
    assert_close(torch.autograd.grad(value, [tensor, x], retain_graph=True), first)
    others = func.grad(divergence)(X, Y), divergence.wasserstein_gradient(X, Y)
    for gradient in (*first, *others):
        with pytest.raises(kkl.InputError, match=r"only once|kernel's own"):
            torch.autograd.grad(gradient.sum() + tensor.sum(), tensor, retain_graph=True)
    assert_close(others, (first[1], 7 * first[1]), rtol=1e-4, atol=1e-5)
    with torch.inference_mode():
        assert divergence(X, Y) == value
    assert divergence(X.numpy(), Y.numpy()) == value.item()


@pytest.mark.parametrize("transform", [func.grad, func.jacfwd])
def test_transforms_are_right_or_refused(transform):
    width = parameter(0.8)
    (expected,) = grad(kkl.KKL(0.1, kkl.Gaussian(width))(X, Y), [width])
    for loss in (
        lambda t: kkl.KKL(0.1, kkl.Gaussian(t))(X, Y),
        lambda t: kkl.KKL(0.1, kkl.Gaussian(t)).bind(Y)(X),
        lambda t: kkl.KKL(0.1, kkl.OnFeatures(lambda z: z / t, kkl.Gaussian(1.0)))(X, Y),
    ):
        assert_close(transform(loss)(width.detach()), expected)
    for loss in (
        lambda t: kkl.KKL(0.1, kkl.Gaussian([t, 1.0]))(X, Y),
        lambda t: MMD(Deep(lambda z: z / t)).bind(Y)(X),
        lambda t: KSD(kkl.Gaussian(t)).bind(Y, score=torch.neg)(X),
        lambda t: kkl.alpha_path(X, Y, [0.1], kkl.Gaussian(t))[0],
        lambda t: MMD(kkl.Gaussian(t)).witness(X, Y).x[0],
    ):
        with pytest.raises(kkl.InputError, match=r"kernel's own|no derivatives"):
            transform(loss)(width.detach())
    with pytest.raises(kkl.InputError, match="mapped over"):
        torch.vmap(lambda t: MMD(kkl.Gaussian(t))(X, Y))(A)


def test_clusters_far_apart_do_not_magnify_errors():
    width, far = parameter(0.8), torch.tensor([1e12, 0, 0])
    x, y = torch.cat([X, X + far]), torch.cat([Y, Y + far])
    assert_gradient(lambda: kkl.KKL(0.1, kkl.Gaussian(width))(x, y), [width])


class Noise(nn.Module):
    def forward(self, z):
        return z + torch.randn_like(z)


@pytest.mark.parametrize("kernel_of", [Deep, kkl.OnFeatures])
@pytest.mark.parametrize("layer", [nn.Dropout(0.5), nn.BatchNorm1d(8)])
def test_a_module_in_training_mode_is_no_kernel(kernel_of, layer):
    net = network(3, 2, layer).train()
    divergence = MMD(kernel_of(net))
    for call in (divergence, divergence.witness, lambda x, y: divergence.bind(y)(x)):
        with pytest.raises(kkl.InputError, match=r"fixed function.*\.eval\(\)"):
            call(X, Y)
    assert not getattr(layer, "running_mean", torch.zeros(1)).any()
    net.eval()
    assert grad(divergence(X, Y), [net[0].weight])[0].any()


def test_a_random_kernel_is_refused():
    with pytest.raises(kkl.InputError, match="called again"):
        MMD(Deep(network(3, 2, Noise())))(X, Y)


def test_a_module_that_changes_itself_serves_only_in_one_pass():
    net = nn.utils.parametrizations.spectral_norm(nn.Linear(3, 2))
    for module, message in ((net, "own state"), (nn.LazyLinear(2), "lazy")):
        with pytest.raises(kkl.InputError, match=message):
            MMD(Deep(module))(X, Y)
        assert grad(MMD(kkl.OnFeatures(module))(X, Y), module.parameters())[0].isfinite().all()


class WithRoot(kkl.Kernel):
    def gram(self, x, y):
        return torch.exp(-(x[:, None] - y).square().sum(2).sqrt())


class WithMath(kkl.Kernel):
    def gram(self, x, y):
        return gaussian(x, y, math.sqrt(self.sigma))


def test_what_cannot_be_learnt_says_so():
    width = parameter(0.8)
    with pytest.raises(kkl.InputError, match="makes a Python number"):
        MMD(WithMath(width))(X, Y)
    with pytest.raises(kkl.InputError, match="got NaN"):
        MMD(WithRoot()).wasserstein_gradient(X, Y)
    for bandwidth in (width, [width, 2.0]):
        with pytest.raises(kkl.InputError, match="alpha > 0"):
            kkl.KKL(0, kkl.Gaussian(bandwidth))(Y[:3], Y).backward()
    divergence = MMD(kkl.Gaussian(width))
    width.data.neg_()
    with pytest.raises(kkl.InputError, match=r"got a tensor with -0\.8.*logarithm"):
        divergence(X, Y)


@each_kernel
def test_a_learnt_kernel_is_saved_with_its_parameters(index):
    kernel, tensor = learnt_kernels()[index]
    objective = kkl.KKL(0.1, kernel).bind(Y)
    objective.value_and_gradient(X)
    twin, own = pickle.loads(pickle.dumps((objective, tensor)))
    assert_close(grad(twin(X), [own]), grad(objective(X), [tensor]))


def root(squares, floor):
    return (squares.clamp(min=floor) if floor else squares).sqrt()


class Matern(kkl.RadialKernel):
    def __init__(self, floor):
        super().__init__(1.0)
        self.floor, self.rate = floor, parameter(3.0)

    def profile(self, s):
        radii = root(self.rate * s, self.floor)
        return (1 + radii) * (-radii).exp()


class Stretched(kkl.Kernel):
    smooth = False

    def __init__(self, floor):
        super().__init__(1.0)
        self.floor, self.rate = floor, parameter([0.5, 1.0, 2.0])

    def gram(self, x, y):
        return (-root(((x[:, None] - y) * self.rate).square().sum(2), self.floor)).exp()


@pytest.mark.parametrize("make", [Matern, Stretched])
def test_a_parameter_under_a_root_is_refused_and_the_remedy_works(make):
    bare, floored = make(0), make(1e-300)
    for x in (X, torch.stack([X, 2 * X])):
        value = kkl.KKL(0.05, bare)(x, Y)
        assert_close(value, kkl.KKL(0.05, floored)(x, Y))
        with pytest.raises(kkl.InputError, match=r"got NaN.*clamp"):
            value.sum().backward()
    assert bare.rate.grad is None
    assert_gradient(lambda: kkl.KKL(0.05, floored)(X, Y), [floored.rate])


def test_features_that_are_not_finite_are_blamed_rather_than_the_points():
    with pytest.raises(kkl.InputError, match=r"features\(y\) must be finite, got nan"):
        MMD(kkl.OnFeatures(torch.log))([1.0, 2.0], [3.0, -1.0])
