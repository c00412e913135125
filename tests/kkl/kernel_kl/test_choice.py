"""Each row of the table of algorithms is reached, and keeps the promise on both of its sides."""

import pickle

import numpy as np
import pytest
import torch
from awkward import DEGENERATE, awkward_pair
from promise import (
    assert_close,
    assert_promise,
    clouds,
    differentiate,
    needs_long_double,
    record_algorithms,
)

import kkl
from kkl.baselines.extended_precision import extended_kkl
from kkl.kernel_kl import choice
from kkl.low_rank.fourier import FourierBox


@pytest.fixture
def ran(monkeypatch):
    return record_algorithms(monkeypatch)


def weights(*clouds, spread=1.0):
    rng = np.random.default_rng(5)
    return [np.exp(spread * rng.normal(size=len(z))) for z in clouds]


def modes(gap, size=40, count=4):
    """Modes of width 1 with this gap between them. x has one mode of its own, and so has y."""
    rng = np.random.default_rng(6)
    x, y = rng.random((2, count * size, 2))
    x[:, 0] += (1 + gap) * (np.arange(len(x)) % count)
    y[:, 0] += (1 + gap) * (np.arange(len(y)) % count + 1)
    return x, y


#: The points, bandwidth, α and binding that lead to just these algorithms on the CPU.
ROUTES = {
    "particles": (clouds(20, 30), 1.0, 0.01, False),
    "covariances": (clouds(300, 400), 3.0, 0.01, False),
    "closed": (clouds(40, 50, 8), 2.0, 1e-6, False),
    "clusters covariances": (modes(30, 100), 2.0, 0.01, False),
    "covariances fourier": (clouds(2000, 2000, 1), 1.0, 0.01, False),
    "chunks covariances": (clouds(5000, 5000, 1), 4.0, 1e-6, False),
    "rational": (clouds(12, 150, 8), 2.0, 0.01, True),
    "particles sketch": (clouds(10, 4100, 3), 40.0, 0.01, True),
}


def all_derivatives(divergence, x, y, bound, device="cpu"):
    inputs = [torch.tensor(z, device=device, requires_grad=True) for z in (x, y, *weights(x, y))]
    value = divergence.bind(*inputs[1::2])(*inputs[::2]) if bound else divergence(*inputs)
    return value.detach(), *torch.autograd.grad(value, inputs[::2] if bound else inputs)


@needs_long_double
@pytest.mark.parametrize("route", ROUTES)
def test_each_route_is_taken_and_keeps_the_promise(route, ran):
    (x, y), bandwidth, alpha, bound = ROUTES[route]
    assert_promise(kkl.Gaussian(bandwidth), alpha, x, y, *weights(x, y), bound=bound)
    assert ran == set(route.split())


@needs_long_double
@pytest.mark.parametrize("route", ROUTES)
def test_the_derivatives_in_the_weights_are_the_slopes_of_the_exact_value(route):
    (x, y), bandwidth, alpha, bound = ROUTES[route]
    (a, b), rng = weights(x, y), np.random.default_rng(7)
    a_step, b_step = (1e-4 * w * rng.normal(size=len(w)) for w in (a, 0 * b if bound else b))
    ahead, behind = (
        extended_kkl("Gaussian", bandwidth, alpha, x, y, a + t * a_step, b + t * b_step)[0]
        for t in (1, -1)
    )
    found = all_derivatives(kkl.KKL(alpha, kkl.Gaussian(bandwidth)), x, y, bound)
    slope = (
        found[2].numpy() @ a_step
        if bound
        else a_step @ found[3].numpy() + b_step @ found[4].numpy()
    )
    assert slope == pytest.approx((ahead - behind) / 2, rel=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU here")
@pytest.mark.parametrize("route", [*ROUTES, "plane", "path", "batch"])
def test_the_gpu_agrees_with_the_cpu(route, ran, monkeypatch):
    monkeypatch.setattr(choice, "_FEWEST_GPU_FOURIER_POINTS", 0)

    def results(device):
        if route == "path":
            pairs = [clouds(60, 200, 8), clouds(300, 300), modes(30)]
            on_device = ([torch.tensor(z, device=device) for z in pair] for pair in pairs)
            alphas = np.geomspace(1e-6, 0.5, 12)
            return [kkl.alpha_path(*pair, alphas, kkl.Gaussian(2.0)) for pair in on_device]
        if route == "batch":
            found = []
            for dimension, alpha in (2, 0.01), (2, 1e-6), (8, 0.01), (8, 1e-6):
                x, y = np.random.default_rng(0).normal(size=(2, 3, 30, dimension))
                moving = torch.tensor(x, device=device, requires_grad=True)
                for divergence in kkl.KKL(alpha), kkl.baselines.MMD():
                    values = divergence(moving, y)
                    found += [values.detach(), *torch.autograd.grad(values.sum(), moving)]
            return found
        plane = clouds(20_000, 20_000), 2.0, 0.01, False
        (x, y), bandwidth, alpha, bound = ROUTES.get(route, plane)
        divergences = kkl.KKL(alpha, kkl.Gaussian(bandwidth)), kkl.baselines.MMD(kkl.Gaussian(1.0))
        return [part for d in divergences for part in all_derivatives(d, x, y, bound, device)]

    on_gpu = results("cuda")
    assert route not in ROUTES or ran >= set(route.split())
    for found, expected in zip(on_gpu, results("cpu"), strict=True):
        assert found.is_cuda
        assert_close(found.cpu().numpy(), expected.numpy(), 1e-7)


@pytest.mark.parametrize("route", ["covariances fourier", "rational", "clusters covariances"])
def test_a_bound_result_does_not_depend_on_the_calls_before_it(route):
    (x, y), bandwidth, alpha, _ = ROUTES[route]
    objective = kkl.KKL(alpha, kkl.Gaussian(bandwidth)).bind(y)
    first = objective.value_and_gradient(x)
    objective(2 * x + 1)
    for again in objective, pickle.loads(pickle.dumps(objective)):
        value, gradient = again.value_and_gradient(x)
        assert value == first[0]
        assert torch.equal(gradient, first[1])
    assert not first[1].is_inference()


@needs_long_double
@pytest.mark.parametrize("alpha", [0.99e-4, 1e-4, 0.01, 0.9])
@pytest.mark.parametrize(
    "shape", ["plain", "coincident", "collapsed source", "collapsed target", "repeats"]
)
def test_either_side_of_the_switch_to_fourier_features(shape, alpha, ran, monkeypatch):
    x, y = awkward_pair(shape, np.random.default_rng(2), 1500, 1500, 1 + (shape != "repeats"))
    a, b = weights(x, y)
    a = b if shape == "coincident" else a
    monkeypatch.setattr(choice, "_fourier_pays", lambda *_: True)
    assert_promise(kkl.Gaussian(6.0), alpha, x, y, a, b, degenerate=shape in DEGENERATE)
    assert ("fourier" in ran) == (alpha >= 1e-4)


@needs_long_double
@pytest.mark.parametrize(
    ("route", "alpha", "weight", "taken"),
    [
        ("fourier", 0.01, 1, True),
        ("fourier", 1e-4, 1, True),
        ("fourier", 0.01, 1e-3, True),
        ("rational", 1e-4, 1e-3, True),
        ("rational", 0.01, 1e-13, False),
    ],
)
def test_a_lone_particle_gets_its_own_pull(route, alpha, weight, taken, ran):
    x, y = clouds(3000, 3000, 1) if route == "fourier" else clouds(10, 200, 8)
    x[0, 0], a = 12, np.ones(len(x))
    a[0] = weight
    found, exact = assert_promise(kkl.Gaussian(4.0), alpha, x, y, a, bound=True)
    assert_close(found[0] / weight, exact[0] / weight, 0 if weight > 1e-12 else 1e-4)
    assert (route in ran) == taken


def test_a_bound_target_is_transformed_once(monkeypatch):
    sizes, transform = [], FourierBox.transform

    def counted(box, points, *rest, **options):
        sizes.append(len(points))
        return transform(box, points, *rest, **options)

    monkeypatch.setattr(FourierBox, "transform", counted)
    x, y = clouds(100, 20_000)
    for divergence in kkl.KKL(0.01, kkl.Gaussian(4.0)), kkl.baselines.MMD(kkl.Gaussian(4.0)):
        objective = divergence.bind(y)
        for shrink in 1, 0.9, 0.8:
            objective(np.tile(shrink * x, (3, 1)))
    assert sorted(sizes) == 6 * [300] + 2 * [20_000]


@needs_long_double
@pytest.mark.parametrize("alpha", [1e-6, 0.01, 0.999])
@pytest.mark.parametrize(
    ("kernel", "gap"), [(kkl.Gaussian, 5), (kkl.Gaussian, 13), (kkl.Laplace, 50)]
)
def test_either_side_of_the_switch_to_clusters(kernel, gap, alpha, ran):
    x, y = modes(gap, 20)
    assert_promise(kernel(1.0), alpha, x, y, *weights(x, y))
    assert ("clusters" in ran) == (gap > 5)


@needs_long_double
@pytest.mark.parametrize("alpha", [1e-6, 0.5])
@pytest.mark.parametrize("mass", [1e-4, 1e-12, 1e-30])
@pytest.mark.parametrize("side", [0, 1], ids=["of p", "of q"])
def test_a_cluster_with_next_to_no_mass(side, mass, alpha, ran):
    pair = modes(30, 40, 3)
    masses = weights(*pair)
    masses[side][abs(pair[side][:, 0] - 31) < 2] *= mass
    assert_promise(kkl.Gaussian(1.0), alpha, *pair, *masses)
    alphas = [alpha, 0.9]
    path = kkl.alpha_path(
        *pair, alphas, kkl.Gaussian(1.0), x_weights=masses[0], y_weights=masses[1]
    )
    exact = [extended_kkl("Gaussian", 1.0, each, *pair, *masses)[0] for each in alphas]
    assert path == pytest.approx(exact, abs=1e-8)
    assert "clusters" in ran


def test_groups_that_take_different_algorithms_join_in_one_derivative(ran, monkeypatch):
    monkeypatch.setattr(choice, "unbound_rational_form_pays", lambda p, *_: len(p.points) == 10)
    x, y = clouds(95, 190, 8)
    for cloud, sizes in (x, [10, 40, 40, 5]), (y, [70, 60, 60]):
        group = np.repeat(np.arange(len(sizes)), sizes)
        cloud[group == 2, 1:] = 0
        cloud[:, 0] += 100 * group

    def in_weights():
        a = torch.tensor(weights(x)[0], requires_grad=True)
        return torch.autograd.grad(kkl.KKL(0.01, kkl.Gaussian(2.0))(x, y, a), a)[0]

    by_groups = in_weights()
    assert ran == {"clusters", "rational", "closed", "covariances"}
    monkeypatch.setattr(choice, "cluster_distance", lambda *_: None)
    torch.testing.assert_close(by_groups, in_weights(), rtol=0, atol=1e-9)


def test_outliers_leave_the_rest_to_fourier_features(ran):
    x, y = clouds(10_000, 10_000)
    divergence = kkl.KKL(0.01, kkl.Gaussian(4.0))
    far = 1e4 * clouds(100, 100)[0]
    with_far = divergence(np.concatenate([x, far]), np.concatenate([y, far]))
    assert ran >= {"clusters", "fourier"}
    assert with_far == pytest.approx(divergence(x, y) * 100 / 101, abs=1e-8)


@needs_long_double
@pytest.mark.parametrize("alpha", [0.99e-4, 1e-4])
def test_either_side_of_the_switch_to_the_rational_form(alpha, ran):
    x, y = clouds(10, 200)
    assert_promise(kkl.Gaussian(0.5), alpha, x, y, bound=True)
    assert (ran == {"rational"}) == (alpha >= 1e-4)


def test_few_particles_take_the_rational_form_unbound_too(ran):
    x, y = clouds(40, 900, 8)
    divergence = kkl.KKL(0.01, kkl.Gaussian(2.0))
    gradient = divergence.wasserstein_gradient(x, y)
    assert ran == {"rational"}
    assert_close(gradient / 40, differentiate(divergence, x, y)[1], 1e-8)
    assert ran == {"rational", "closed"}


@needs_long_double
@pytest.mark.parametrize(
    ("route", "pair", "smallest"),
    [
        ("rational", clouds(30, 150, 8), 1e-6),
        ("covariances", clouds(150, 30, 2), 1e-6),
        ("covariances fourier", clouds(2000, 2000, 1), 1e-4),
    ],
)
def test_each_route_of_alpha_path(route, pair, smallest, ran):
    alphas = np.geomspace(smallest, 0.5, 20)
    path = kkl.alpha_path(*pair, alphas, kkl.Gaussian(4.0))
    assert ran == set(route.split())
    for index in 0, -1:
        exact = extended_kkl("Gaussian", 4.0, alphas[index], *pair)[0]
        assert path[index] == pytest.approx(exact, abs=1e-8)


@needs_long_double
@pytest.mark.parametrize("alpha", [1e-6, 0.01])
@pytest.mark.parametrize("kernel", [kkl.Gaussian(), kkl.InverseMultiquadric(2.0)], ids=repr)
@pytest.mark.parametrize(
    ("form", "dimension", "shapes"),
    [
        ("closed", 12, ["plain", "narrow kernel"]),
        ("particles", 2, ["plain", "wide kernel", "outliers"]),
        ("particles", 2, ["far cluster", "collapsed target", "collapsed source"]),
    ],
)
def test_a_batch_keeps_the_promise_for_each_pair(form, dimension, shapes, kernel, alpha, ran):
    rng = np.random.default_rng(8)
    pairs = [awkward_pair(shape, rng, 24, 20, dimension) for shape in shapes]
    x, y = (torch.tensor(np.stack(side), requires_grad=True) for side in zip(*pairs, strict=True))
    a, b = (0.2 + rng.random(z.shape[:2]) for z in (x, y))
    values = kkl.KKL(alpha, kernel)(x, y.detach(), a, b)
    values.sum().backward()
    assert ran == {"batch", form}
    ran.clear()
    kkl.KKL(alpha, kernel)(x.detach(), y, a, b).sum().backward()
    # At a small α, the derivative in y needs a halo for each pair.
    assert ("batch" in ran) == (alpha == 0.01)
    for k, (shape, pair) in enumerate(zip(shapes, pairs, strict=True)):
        sigma = kernel.resolve(x[k], y[k]).sigma
        exact = extended_kkl(type(kernel).__name__, sigma, alpha, *pair, a[k], b[k])
        assert values[k].item() == pytest.approx(exact[0], abs=1e-8)
        loose = shape in DEGENERATE or (shape == "far cluster" and sigma > 1e3)
        assert_close(x.grad[k].numpy(), exact[1], (2e-5 if loose else 1e-8) / sigma)
        assert_close(y.grad[k].numpy(), exact[2], (2e-5 if loose or alpha < 0.01 else 1e-8) / sigma)
