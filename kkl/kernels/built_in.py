"""The kernels that come with the library."""

import math

import torch
from torch import Tensor

from kkl.clouds import magnitude
from kkl.errors import InputError
from kkl.kernels.bandwidths import listed
from kkl.kernels.base import Kernel, RadialKernel, mean, members
from kkl.numerics import distances

# exp is slow where it underflows, and so is every product with a subnormal number.
_LOG_NEGLIGIBLE = -150.0
# Times a difference of this many bandwidths, even that floor would be a force.
_REMOTE = 1e30


class Gaussian(RadialKernel):
    """k(x, y) = exp(−|x − y|²/2σ²).

    Args:
        bandwidth: σ: a number, `"median"`, a tensor to learn, or a list to average over.

    >>> Gaussian([0.5, 1.0, 2.0])
    Gaussian(bandwidth=(0.5, 1.0, 2.0))
    """

    def profile(self, s: Tensor) -> Tensor:
        return s.mul_(-0.5).clamp_(min=_LOG_NEGLIGIBLE).exp_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        if max(magnitude(x), magnitude(y)) > _REMOTE * self.sigma:
            return gram.where(gram > 2 * math.exp(_LOG_NEGLIGIBLE), 0)
        return gram


class Laplace(RadialKernel):
    """k(x, y) = exp(−|x − y|/σ). Its derivative at x = y is taken as 0.

    Args:
        bandwidth: σ: a number, `"median"`, a tensor to learn, or a list to average over.
    """

    smooth = False

    def profile(self, s: Tensor) -> Tensor:
        return s.sqrt().neg().clamp_(min=_LOG_NEGLIGIBLE).exp_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        radii = distances.squared_distances(x, y, self.sigma**-2).sqrt_()
        return (gram / radii).masked_fill_(radii == 0, 0)


class InverseMultiquadric(RadialKernel):
    """k(x, y) = (1 + |x − y|²/σ²)^(−1/2).

    Args:
        bandwidth: σ: a number, `"median"`, a tensor to learn, or a list to average over.
    """

    def profile(self, s: Tensor) -> Tensor:
        return s.add_(1).rsqrt_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        return gram**3


class Periodic(Kernel):
    """k(x, y) = ∏ 1/(1 + sin²(π(x − y))/sinh²(σ/2)) over the coordinates, each of period 1.

    Args:
        bandwidth: σ: a number, a tensor to learn, or a list to average over. It is no distance,
            so it cannot be `"median"`.
    """

    def resolve(self, x: Tensor, y: Tensor) -> Kernel:
        if isinstance(self.bandwidth, str):
            raise InputError(
                'Periodic needs a number as its bandwidth, which is no distance, got "median"'
            )
        return super().resolve(x, y)

    def canonical(self, points: Tensor) -> Tensor:
        return points % 1

    @property
    def _width(self) -> float | Tensor:
        half: float | Tensor = self.sigma / 2
        if isinstance(half, Tensor):
            return half.clamp(max=-_LOG_NEGLIGIBLE).sinh().square()
        return math.sinh(min(half, -_LOG_NEGLIGIBLE)) ** 2

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        if len(listed(self.bandwidth)) > 1:
            return mean(member.gram(x, y) for member in members(self))
        total = x.new_ones(len(x), len(y))
        for axis in range(x.shape[1]):
            total = total / (1 + _angles(x, y, axis).sin().square() / self._width)
        return total

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        pulls = coefficients * gram
        gradient = torch.empty_like(x)
        for axis in range(x.shape[1]):
            angles = _angles(x, y, axis)
            log_slope = (2 * angles).sin() / (self._width + angles.sin().square())
            gradient[:, axis] = -math.pi * (pulls * log_slope).sum(1)
        return gradient


#: The kernels that are known to hold nothing but their bandwidth.
BUILT_IN = (Gaussian, Laplace, InverseMultiquadric, Periodic)


def _angles(x: Tensor, y: Tensor, axis: int) -> Tensor:
    # Whole periods come off first, which is exact. Their difference would be rounded.
    turns = x[:, axis, None].fmod(1) - y[:, axis].fmod(1)
    return math.pi * (turns - turns.round())
