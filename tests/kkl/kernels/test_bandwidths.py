"""A list of bandwidths is the average of their kernels, wherever a kernel goes."""

import pickle

import numpy as np
import pytest
import torch
from learnt_kernels import Deep, Rational, clouds, each_divergence, network, parameter
from omegaconf import OmegaConf
from torch.testing import assert_close

import kkl
from kkl.baselines import KSD, MMD, SVGD, NoisyMMD
from kkl.laws import Normal

WIDTHS = [0.5, 1, 2]
X, Y, A, B = clouds(7, 9, 2)


class ByHand(kkl.RadialKernel):
    """The Gaussians of `WIDTHS`, for a bandwidth of 0.5."""

    def profile(self, s):
        return ((-s / 2).exp() + (-s / 8).exp() + (-s / 32).exp()) / 3


class Mean(kkl.Kernel):
    def __init__(self, kind):
        super().__init__(0.5)
        self.kernels = [kind(width) for width in WIDTHS]

    def gram(self, x, y):
        return sum(kernel.gram(x, y) for kernel in self.kernels) / 3


def assert_same(found, expected, *parts):
    parts = [part.clone().requires_grad_() for part in parts]
    values = [divergence(*parts) for divergence in (found, expected)]
    assert_close(*values)
    assert_close(*(torch.autograd.grad(value.sum(), parts) for value in values))


@each_divergence
@pytest.mark.parametrize(
    "kind", [kkl.Gaussian, kkl.Laplace, kkl.InverseMultiquadric, kkl.Periodic, Rational]
)
def test_a_list_averages_the_kernels(make, kind):
    assert_close(kind(WIDTHS).gram(X, Y), Mean(kind).gram(X, Y))
    assert_same(make(kind(WIDTHS)), make(Mean(kind)), torch.stack([X, 2 * X]), Y, A, B)


@pytest.mark.parametrize("make", [lambda kernel: kkl.KKL(0.05, kernel), MMD])
@pytest.mark.parametrize("gap", [0, 9, 100], ids=["compact", "in reach of the widest", "apart"])
def test_no_shortcut_takes_a_list_for_one_gaussian(make, gap):
    x, y, _, _ = clouds(1600, 1600, 1)
    x, y = (part / 4 + gap * (torch.arange(1600)[:, None] % k == 0) for part, k in ((x, 2), (y, 3)))
    found, expected = make(kkl.Gaussian(WIDTHS)), make(ByHand(0.5))
    assert_close(found(x, y), expected(x, y), rtol=0, atol=1e-8)
    assert_close(found.bind(y)(x), expected(x, y), rtol=0, atol=1e-8)


def test_a_list_serves_flows_paths_and_ksd():
    def results(kernel):
        descent = kkl.Descent(kkl.KKL(0.1, kernel))
        methods = [SVGD(kernel, 0.1), NoisyMMD(kernel, 0.1, 0.1, 2), kkl.Descent(KSD(kernel))]
        methods += [descent, kkl.Annealed(descent)]
        flows = [kkl.flow(X, Y, method=m, score=torch.neg, steps=3).x for m in methods]
        return flows, kkl.alpha_path(X, Y, [0.01, 0.1], kernel), kkl.KKL(0.1, kernel).witness(X, Y)

    expected = results(ByHand(0.5))
    assert_close(results(kkl.Gaussian(WIDTHS)), expected)
    assert_close(results(kkl.Gaussian(parameter([0.5, 1.0, 2.0]))), expected)


def test_a_two_sample_test_takes_a_list_as_one_kernel():
    found, expected = (
        kkl.two_sample_test(X, Y, [kkl.KKL(0.1, kernel), MMD(kernel)], permutations=19)
        for kernel in (kkl.Gaussian(WIDTHS), ByHand(0.5))
    )
    assert [view.score for view in found.views] == pytest.approx([v.score for v in expected.views])


def test_population_values_take_lists_and_tensors():
    p, q = Normal([0.0], 0.3), Normal([0.3], 0.5)
    for kernel, same in [
        (kkl.Gaussian(WIDTHS), ByHand(0.5)),
        (kkl.Gaussian(parameter(0.7)), kkl.Gaussian(0.7)),
    ]:
        found, expected = (kkl.population_path(p, q, [0, 0.1], each) for each in (kernel, same))
        assert [e.value for e in found] == pytest.approx([e.value for e in expected], abs=1e-6)


@pytest.mark.parametrize("form", [list, tuple, np.array, OmegaConf.create])
def test_every_form_of_a_list_is_one_kernel(form):
    kernel = kkl.Gaussian(form([0.5, 2.0]))
    assert {kernel, pickle.loads(pickle.dumps(kernel))} == {kkl.Gaussian((0.5, 2))}
    assert repr(kernel) == repr(kernel.resolve(X, Y)) == "Gaussian(bandwidth=(0.5, 2.0))"
    assert kkl.Gaussian(form([2.0])).resolve(X, Y) == kkl.Gaussian(2) != kkl.Laplace(2)


def test_what_is_learnt_equals_only_itself():
    width, net = torch.nn.Parameter(torch.tensor([1.0, 2.0])), network(2, 2)
    kernels = [kkl.Gaussian(width), kkl.Gaussian(width.clone()), Deep(net), Deep(network(2, 2))]
    kernels += [kkl.OnFeatures(net), kkl.OnFeatures(network(2, 2))]
    assert len({*kernels, kkl.Gaussian(width), Deep(net), kkl.OnFeatures(net)}) == 6
    assert repr(kernels[0]) == "Gaussian(bandwidth=tensor([1., 2.], requires_grad=True))"


@pytest.mark.parametrize(
    "bandwidth",
    [[], [1, 0], [1, "median"], [[1, 2]], [True], {1, 2}, "1", None, np.ones((1, 1))]
    + [torch.tensor(v) for v in ([], [[1.0]], [1.0, -1.0], torch.nan, True, 1j)],
    ids=str,
)
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(kkl.InputError, match="bandwidth must be a positive number"):
        kkl.Gaussian(bandwidth)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kkl.Gaussian(WIDTHS).sigma, "one bandwidth is needed"),
        (lambda: kkl.OnFeatures(3), "module or a function"),
        (lambda: kkl.OnFeatures(torch.abs, 1.0), "must be a Kernel"),
        (lambda: MMD(kkl.OnFeatures(lambda z: z[0]))(X, Y), "a row for each of 16 points"),
        (lambda: MMD(kkl.OnFeatures(torch.tanh))(X / 0, Y), "x must be finite"),
        (lambda: KSD(kkl.OnFeatures(torch.abs)), "radial kernel"),
        (lambda: kkl.Annealed(kkl.Descent(MMD(kkl.OnFeatures(abs, kkl.Gaussian(1))))), "features"),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(kkl.InputError, match=message):
        call()


def test_a_flow_on_features_does_not_depend_on_their_unit():
    same, small = (
        kkl.flow(X, Y, kkl.KKL(0.1, kkl.OnFeatures(lambda z, c=c: c * z)), steps=5).objective[-1]
        for c in (1, 1e-4)
    )
    assert small == pytest.approx(same, rel=1e-3)
