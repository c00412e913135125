"""A kernel on one block of pairs: see `kkl.baselines.solvers.pair_sums`."""

import math
from functools import partial

import torch
from torch import Tensor

from kkl.baselines.solvers.pair_sums import Charges, Interaction
from kkl.kernels import Gaussian, Kernel

# Within this many bandwidths of a common centre, expanding |x − y|² errs by under 1e-14 in the
# exponent, and exp cannot underflow.
COMPACT_RADIUS = 8.0


class KernelBlock:
    """Any kernel, through its own `gram` and `pull_back`."""

    def __init__(self, kernel: Kernel, x: Tensor, y: Tensor) -> None:
        self.kernel, self.x, self.y = kernel, x, y
        self.gram = kernel.gram(x, y)

    def at_x(self, on_y: Charges) -> Tensor:
        return self._field(self.x, self.y, self.gram, on_y)

    def at_y(self, on_x: Charges) -> Tensor:
        return self._field(self.y, self.x, self.gram.T, on_x)

    def _field(self, at: Tensor, sources: Tensor, gram: Tensor, charges: Charges) -> Tensor:
        values = (gram @ charges.weights)[None]
        if not charges.gradient:
            return values
        gradient = self.kernel.pull_back(at, sources, gram, charges.weights)
        return torch.cat([values, gradient.T])


class CompactGaussianBlock:
    """The Gaussian kernel in two matrix products and one exponential, twice as fast.

    Args:
        lifted: rows (−|u|²/2, 1, u) for the points u of x and then y, centred and in bandwidths.
        n: the number of points of x.
        bandwidth: σ.
    """

    def __init__(self, lifted: Tensor, n: int, bandwidth: float) -> None:
        self.x, self.y, self.bandwidth = lifted[1:, :n], lifted[1:, n:], bandwidth
        # The row of ones meets the other side's norms. exp2 is faster than exp.
        swapped = torch.cat([self.x[:1], lifted[:1, :n], self.x[1:]]).mul_(math.log2(math.e))
        self.gram = torch.mm(swapped.T, lifted[:, n:]).exp2_()

    def at_x(self, on_y: Charges) -> Tensor:
        return self._field(self.x, self.y, self.gram.T, on_y)

    def at_y(self, on_x: Charges) -> Tensor:
        return self._field(self.y, self.x, self.gram, on_x)

    def _field(self, at: Tensor, sources: Tensor, gram: Tensor, charges: Charges) -> Tensor:
        if not charges.gradient:
            return (charges.weights @ gram)[None]
        # ∇k(x, y) = k(x, y) (y − x)/σ², so the gradient is a first moment.
        field = (sources * charges.weights) @ gram
        field[1:].addcmul_(at[1:], field[0], value=-1).div_(self.bandwidth)
        return field


def kernel_block(kernel: Kernel, x: Tensor, y: Tensor) -> KernelBlock | CompactGaussianBlock:
    if type(kernel) is Gaussian:
        lifted = x.new_ones(2 + x.shape[1], len(x) + len(y))
        points = torch.cat([x.T, y.T], dim=1, out=lifted[2:])
        points.sub_(points.mean(dim=1, keepdim=True)).div_(kernel.sigma)
        norms = torch.sum(points * points, dim=0, out=lifted[0]).mul_(-0.5)
        if float(norms.min()) >= -(COMPACT_RADIUS**2) / 2:
            return CompactGaussianBlock(lifted, len(x), kernel.sigma)
    return KernelBlock(kernel, x, y)


def interaction_of(kernel: Kernel) -> Interaction:
    return partial(kernel_block, kernel)
