"""Kernels as users write them, and the divergences to try them in."""

import numpy as np
import pytest
import torch
from torch import nn

import kkl
from kkl.baselines import KALE, MMD, DrMMD, TraceDistance

DIVERGENCES = {
    "KKL": lambda kernel: kkl.KKL(0.05, kernel),
    "MMD": MMD,
    "KALE": lambda kernel: KALE(kernel, 0.1, tolerance=1e-15),
    "DrMMD": lambda kernel: DrMMD(kernel, 0.1),
    "TraceDistance": TraceDistance,
}
each_divergence = pytest.mark.parametrize("make", DIVERGENCES.values(), ids=DIVERGENCES)


def clouds(n, m, d, seed=0):
    """x, y and their weights."""
    rng = np.random.default_rng(seed)
    parts = rng.normal(size=(n, d)), rng.normal(0.5, size=(m, d)), rng.random(n), rng.random(m)
    return tuple(map(torch.tensor, parts))


def parameter(value):
    return nn.Parameter(torch.tensor(value, dtype=torch.float64))


def network(d, k, *layers):
    """A float32 network from d coordinates to k features."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(d, 8), *layers, nn.Tanh(), nn.Linear(8, k))


def gaussian(u, v, width):
    return torch.exp(-(u[:, None] - v).square().sum(2) / (2 * width**2))


class Deep(kkl.Kernel):
    def __init__(self, net, bandwidth=0.3):
        super().__init__(bandwidth)
        self.net = net

    def gram(self, x, y):
        return gaussian(self.net(x), self.net(y), self.sigma)


class CastingDeep(Deep):
    def gram(self, x, y):
        return gaussian(self.net(x.float()), self.net(y.to(torch.float32)), self.sigma)


class Rational(kkl.RadialKernel, nn.Module):
    def __init__(self, bandwidth=1.0):
        nn.Module.__init__(self)
        kkl.RadialKernel.__init__(self, bandwidth)
        self.power = parameter(1.5)

    def profile(self, s):
        return (1 + s) ** -self.power


def assert_gradient(loss, parameters, rel=2e-6, step=1e-4):
    """Autograd against a fourth-order difference, along a random direction of each parameter."""
    gradients = torch.autograd.grad(loss(), parameters)
    generator = torch.Generator().manual_seed(0)
    for tensor, gradient in zip(parameters, gradients, strict=True):
        direction = torch.randn(tensor.shape, generator=generator, dtype=tensor.dtype)
        start, values = tensor.detach().clone(), []
        with torch.no_grad():
            for k in (-2, -1, 1, 2):
                tensor.copy_(start + k * step * direction)
                values.append(float(loss()))
            tensor.copy_(start)
        expected = np.dot([1, -8, 8, -1], values) / (12 * step)
        assert abs(expected) > 1e-6
        assert float((gradient * direction).sum()) == pytest.approx(expected, rel=rel)
