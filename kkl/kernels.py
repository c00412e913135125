"""Positive definite kernels with k(x, x) = 1."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import torch
from torch import Tensor

from kkl.arguments import Arguments, as_arguments
from kkl.clouds import ArrayInput, checked_pair, magnitude
from kkl.derivatives import untracked
from kkl.errors import InputError, is_number
from kkl.numerics import distances, median

# Beyond these, the square of a distance of a few bandwidths leaves float64.
_SMALLEST_BANDWIDTH, _LARGEST_BANDWIDTH = 1e-100, 1e100
# exp is slow where it underflows, and so is every product with a subnormal number.
_LOG_NEGLIGIBLE = -150.0
# Times a difference of this many bandwidths, even that floor would be a force.
_REMOTE = 1e30


def median_distance(
    x: ArrayInput,
    y: ArrayInput,
    x_weights: ArrayInput | None = None,
    y_weights: ArrayInput | None = None,
) -> float:
    """The bandwidth that `"median"` stands for.

    It is the median distance between two distinct points of both clouds together. Weights only
    leave out the points of weight 0.
    """

    def of_pair(plain: Arguments) -> tuple[Tensor]:
        if plain.x.ndim == 3:
            raise InputError(
                f"x must have shape (n, d) for one bandwidth, got {tuple(plain.x.shape)}"
            )
        source, target = (cloud.support().points for cloud in checked_pair(*plain))
        return (source.new_tensor(_median_bandwidth(source, target)),)

    return untracked(of_pair, as_arguments(x, y, x_weights, y_weights))[0].item()


def _median_bandwidth(x: Tensor, y: Tensor) -> float:
    distance = median.median_distance(torch.cat([x, y]))
    if not _SMALLEST_BANDWIDTH <= distance <= _LARGEST_BANDWIDTH:
        raise InputError(
            "the median distance between the points must be from 1e-100 to 1e100 to serve as a "
            f"bandwidth, got {distance:.3g}. Rescale the data."
        )
    return distance


@dataclass(frozen=True)
class Kernel(ABC):
    """A kernel of your own needs only `gram`, in torch operations and with k(x, x) = 1.

    `bandwidth` is a length in the units of the points, or `"median"` for the median distance
    between them. Gradients treat a median bandwidth as a constant.
    """

    bandwidth: float | Literal["median"] = "median"

    #: Whether k is differentiable at x = y. A rough kernel has no low rank to exploit.
    smooth: ClassVar[bool] = True

    def __post_init__(self) -> None:
        value = self.bandwidth
        if isinstance(value, str) and value == "median":
            return
        if isinstance(value, Tensor):
            raise InputError(
                f"bandwidth must be a number, got {value!r}. Pass float(bandwidth) or, to learn "
                "it, divide the points by it under a bandwidth of 1"
            )
        if not (is_number(value) and _SMALLEST_BANDWIDTH <= float(value) <= _LARGEST_BANDWIDTH):
            raise InputError(
                f'bandwidth must be a positive number (1e-100 to 1e100) or "median", got {value!r}'
            )

    @property
    def sigma(self) -> float:
        """The bandwidth as a number."""
        if isinstance(self.bandwidth, str):
            raise InputError('a "median" bandwidth needs points: call kernel.resolve(x, y) first')
        return float(self.bandwidth)

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        """This kernel, with a median bandwidth replaced by its value for these points."""
        if isinstance(self.bandwidth, str):
            return self.with_bandwidth(_median_bandwidth(x, y))
        return self

    def with_bandwidth(self, bandwidth: float) -> Self:
        """A copy with another bandwidth, and with whatever else a subclass holds."""
        kernel = copy.copy(self)
        object.__setattr__(kernel, "bandwidth", bandwidth)
        kernel.__post_init__()
        return kernel

    def canonical(self, points: Tensor) -> Tensor:
        """One spelling for all the coordinates that this kernel takes for the same point."""
        return points

    @abstractmethod
    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        """k(x_i, y_j) as a new tensor of shape (n, m)."""

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        """Σ_j c_ij ∇k(x_i, y_j), the gradient in x_i, of shape (n, d).

        `gram` is k(x, y). `coefficients` has shape (n, m), or (m,) if it is the same for all i.
        """
        with torch.inference_mode(False), torch.enable_grad():
            moving = x.clone().requires_grad_()
            tracked = self.gram(moving, y.clone())
            return torch.autograd.grad(tracked, moving, coefficients.expand_as(tracked))[0]


class RadialKernel(Kernel):
    """A kernel that is a function of s = |x − y|²/σ². A subclass needs only `profile`."""

    @abstractmethod
    def profile(self, s: Tensor) -> Tensor:
        """k as a function of s, with profile(0) = 1."""

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return self.profile(distances.squared_distances(x, y, self.sigma**-2))

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        """−2 dk/ds at each pair, so that ∇k(x, y) = −slope · (x − y)/σ². It is 0 at a kink."""
        with torch.inference_mode(False), torch.enable_grad():
            s = distances.squared_distances(x, y, self.sigma**-2).detach().requires_grad_()
            (derivative,) = torch.autograd.grad(self.profile(s.clone()).sum(), s)
        return derivative.mul(-2).masked_fill_(s == 0, 0)

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        slope = self.slope(x, y, gram)
        pulls, scales = (
            (slope, coefficients) if coefficients.ndim == 1 else (coefficients * slope, None)
        )
        # At a kink the slope has no bound, so the shortest differences count as much as any.
        length = self.sigma if self.smooth else 0.0
        return distances.weighted_differences(x, y, pulls, length, scales).mul_(-(self.sigma**-2))


class Gaussian(RadialKernel):
    """k(x, y) = exp(−|x − y|²/2σ²)."""

    def profile(self, s: Tensor) -> Tensor:
        return s.mul_(-0.5).clamp_(min=_LOG_NEGLIGIBLE).exp_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        if max(magnitude(x), magnitude(y)) > _REMOTE * self.sigma:
            return gram.where(gram > 2 * math.exp(_LOG_NEGLIGIBLE), 0)
        return gram


class Laplace(RadialKernel):
    """k(x, y) = exp(−|x − y|/σ). Its derivative at x = y is taken as 0."""

    smooth = False

    def profile(self, s: Tensor) -> Tensor:
        return s.sqrt().neg().clamp_(min=_LOG_NEGLIGIBLE).exp_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        radii = distances.squared_distances(x, y, self.sigma**-2).sqrt_()
        return (gram / radii).masked_fill_(radii == 0, 0)


class InverseMultiquadric(RadialKernel):
    """k(x, y) = (1 + |x − y|²/σ²)^(−1/2)."""

    def profile(self, s: Tensor) -> Tensor:
        return s.add_(1).rsqrt_()

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        return gram**3


class Periodic(Kernel):
    """k(x, y) = ∏ 1/(1 + sin²(π(x − y))/sinh²(σ/2)) over the coordinates, each of period 1."""

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        if isinstance(self.bandwidth, str):
            raise InputError(
                'Periodic needs a number as its bandwidth, which is no distance, got "median"'
            )
        return self

    def canonical(self, points: Tensor) -> Tensor:
        return points % 1

    @property
    def _width(self) -> float:
        return math.sinh(min(self.sigma / 2, -_LOG_NEGLIGIBLE)) ** 2

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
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


#: The kernels that are known to hold no tensors of their own.
BUILT_IN = (Gaussian, Laplace, InverseMultiquadric, Periodic)


def _angles(x: Tensor, y: Tensor, axis: int) -> Tensor:
    # Whole periods come off first, which is exact. Their difference would be rounded.
    turns = x[:, axis, None].fmod(1) - y[:, axis].fmod(1)
    return math.pi * (turns - turns.round())


def require_unit_diagonal(gram: Tensor, kernel: Kernel) -> None:
    """Check a user's kernel on the Gram matrix of some points with themselves."""
    low, high = map(float, gram.diagonal().aminmax())
    if not (max(1 - low, high - 1) <= 1e-13 and math.isfinite(gram.sum())):
        raise InputError(
            f"a kernel must be finite with k(x, x) = 1, got {kernel!r} with a diagonal from "
            f"{low!r} to {high!r}"
        )
