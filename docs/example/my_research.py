"""A divergence, a kernel and a target law of one's own, for docs/use/extending.md."""

import numpy as np
import torch

import kkl


def sliced_w2(x, y, directions):
    """The squared W2 between projections of two planar clouds, averaged over even directions.

    Exact for clouds of one size; otherwise y is read at the quantiles of x.
    """
    angles = torch.arange(directions, dtype=x.dtype, device=x.device) * torch.pi / directions
    axes = torch.stack([angles.cos(), angles.sin()])
    levels = (torch.arange(len(x), dtype=x.dtype, device=x.device) + 0.5) / len(x)
    quantiles = (y @ axes).sort(dim=0).values[(levels * len(y)).long()]
    return ((x @ axes).sort(dim=0).values - quantiles).square().mean()


class Cauchy(kkl.RadialKernel):
    """k = 1/(1 + s), where s = |x − y|²/bandwidth²."""

    def profile(self, s):
        return 1 / (1 + s)


class TwoMoons:
    """Two interleaved half circles, blurred by `noise`."""

    def __init__(self, noise):
        self.noise = noise

    def sample(self, n, rng):
        angles = rng.uniform(0, np.pi, n)
        arc = np.column_stack([np.cos(angles), np.sin(angles)])
        is_lower = rng.random((n, 1)) < 0.5
        return np.where(is_lower, [1, 0.5] - arc, arc) + rng.normal(0, self.noise, (n, 2))
