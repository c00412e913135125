"""What a kernel is."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar, Self, TypeVar

import torch
from torch import Tensor

from kkl.errors import InputError
from kkl.kernels.bandwidths import Bandwidth, checked_bandwidth, listed, median_bandwidth
from kkl.numerics import distances

AnyKernel = TypeVar("AnyKernel", bound="Kernel")


@dataclass(frozen=True, eq=False, repr=False)
class Kernel(ABC):
    """A kernel of your own needs only `gram`, in torch operations and with k(x, x) = 1.

    It may hold parameters or an `nn.Module` of any precision. A divergence runs it in float64,
    and is differentiable in them.

    Args:
        bandwidth: A length in the units of the points, or `"median"` for the median distance
            between them, which gradients treat as a constant. A tensor is read at every call, and
            gets a gradient. A list, an array or a 1-D tensor gives the average of the kernels at
            each of its bandwidths.
    """

    bandwidth: Bandwidth = "median"

    #: Whether k is differentiable at x = y. A rough kernel has no low rank to exploit.
    smooth: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "bandwidth", checked_bandwidth(self.bandwidth))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _identity(vars(self)) == _identity(vars(other))

    def __hash__(self) -> int:
        return hash((type(self), _identity(self.bandwidth)))

    def __repr__(self) -> str:
        shown = (f"{f.name}={_one_line(getattr(self, f.name))}" for f in fields(self) if f.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    @property
    def sigma(self) -> float:
        """The one bandwidth. If that is a tensor, so is this, which lets `gram` follow it."""
        value: Any = self.bandwidth
        if type(value) is float:
            return value
        value, *others = listed(value)
        if others or isinstance(value, str):
            raise InputError(
                f"one bandwidth is needed here, got {self.bandwidth!r}. "
                'kernel.resolve(x, y) settles "median" and lists'
            )
        return value.double() if isinstance(value, Tensor) else float(value)  # type: ignore[return-value]

    def resolve(self, x: Tensor, y: Tensor) -> "Kernel":
        """This kernel as the solvers take it.

        Args:
            x: Float64 points of shape (n, d).
            y: Float64 points of shape (m, d).

        Returns:
            A kernel that computes in float64, and whose bandwidth is one number or several: the
            median distance of these points, or what a tensor holds now.
        """
        from kkl.kernels.resolved import for_solvers

        if isinstance(self.bandwidth, str):
            return for_solvers(self.with_bandwidth(median_bandwidth(x, y)), x, y)
        return for_solvers(self, x, y)

    def with_bandwidth(self, bandwidth: Bandwidth) -> Self:
        """A copy with another bandwidth.

        Args:
            bandwidth: Anything that the constructor takes.

        Returns:
            A kernel that shares whatever else a subclass holds.
        """
        kernel = copy.copy(self)
        object.__setattr__(kernel, "bandwidth", bandwidth)
        kernel.__post_init__()
        return kernel

    def canonical(self, points: Tensor) -> Tensor:
        """One spelling for all the coordinates that this kernel takes for the same point.

        Args:
            points: Float64 points of shape (n, d).

        Returns:
            A row for each point. Two rows are equal where k is 1.
        """
        return points

    @abstractmethod
    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        """The kernel between all pairs. A divergence calls it with one bandwidth at a time.

        Args:
            x: Float64 points of shape (n, d).
            y: Float64 points of shape (m, d).

        Returns:
            k(x_i, y_j) as a new tensor of shape (n, m).
        """

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        """The gradient of Σ_j c_ij k(x_i, y_j) in each x_i. Override it only for speed.

        Args:
            x: Float64 points of shape (n, d).
            y: Float64 points of shape (m, d).
            gram: k(x, y).
            coefficients: c, of shape (n, m), or (m,) if it is the same for all i.

        Returns:
            A new tensor of shape (n, d).
        """
        with torch.inference_mode(False), torch.enable_grad():
            moving = x.clone().requires_grad_()
            tracked = self.gram(moving, y.clone())
            (gradient,) = torch.autograd.grad(tracked, moving, coefficients.expand_as(tracked))
        if gradient.isnan().any():
            raise InputError(no_gradient(self))
        return gradient


class RadialKernel(Kernel):
    """A kernel that is a function of s = |x − y|²/σ². A subclass needs only `profile`.

    Args:
        bandwidth: σ, in any of the forms that `Kernel` takes.
    """

    @abstractmethod
    def profile(self, s: Tensor) -> Tensor:
        """The kernel as a function of s, with profile(0) = 1.

        Args:
            s: Squared distances in bandwidths, of any shape. It may be overwritten.

        Returns:
            k, in the same shape.
        """

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.bandwidth, tuple | Tensor):
            squares = distances.squared_distances(x, y)
            return mean(each.profile(_guarded(squares / each.sigma**2)) for each in members(self))
        return self.profile(_guarded(distances.squared_distances(x, y, self.sigma**-2)))

    def slope(self, x: Tensor, y: Tensor, gram: Tensor) -> Tensor:
        """−2 dk/ds, so that ∇k(x, y) = −slope · (x − y)/σ². Override it only for speed.

        Args:
            x: Float64 points of shape (n, d).
            y: Float64 points of shape (m, d).
            gram: k(x, y).

        Returns:
            The slope at each pair, of shape (n, m). It is 0 at a kink.
        """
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


def members(kernel: AnyKernel) -> list[AnyKernel]:
    """The kernels of one bandwidth each, whose average this kernel is."""
    if not isinstance(kernel.bandwidth, tuple | Tensor):
        return [kernel]
    return [kernel.with_bandwidth(each) for each in listed(kernel.bandwidth)]


def mean(tensors: Iterable[Tensor]) -> Tensor:
    """The average of some tensors, of which only one is held at a time."""
    remaining = iter(tensors)
    total, count = next(remaining), 1
    for tensor in remaining:
        total, count = total + tensor, count + 1
    return total if count == 1 else total / count


def require_kernel(kernel: object) -> None:
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"kernel must be a Kernel such as kkl.Gaussian(bandwidth=1.0), got {kernel!r}"
        )


def require_unit_diagonal(gram: Tensor, kernel: Kernel) -> None:
    """Check a user's kernel on the Gram matrix of some points with themselves."""
    low, high = map(float, gram.diagonal().aminmax())
    if not (max(1 - low, high - 1) <= 1e-13 and math.isfinite(gram.sum())):
        raise InputError(
            f"a kernel must be finite with k(x, x) = 1, got {kernel!r} with a diagonal from "
            f"{low!r} to {high!r}"
        )


def no_gradient(kernel: Kernel) -> str:
    return (
        f"a kernel must have a gradient, also at x = y, got NaN from {kernel!r}. A square root has "
        "no slope at 0: take distances with norm, or write squares.clamp(min=1e-300).sqrt()."
    )


def _guarded(squares: Tensor) -> Tensor:
    """Without a history at 0, where autograd would multiply a kink's infinite slope by 0."""
    return squares.where(squares > 0, 0) if squares.requires_grad else squares


def _identity(value: object) -> object:
    """Plain settings count by their value. What can be learnt or changed equals only itself."""
    if isinstance(value, dict):
        return {key: _identity(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return tuple(map(_identity, value))
    return value if isinstance(value, Real | str | set | Kernel) else ("object", id(value))


def _one_line(value: object) -> str:
    return " ".join(repr(value).removeprefix("Parameter containing:").split())
