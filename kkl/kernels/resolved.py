"""Kernels as the solvers take them: in float64, with numbers as their bandwidths.

A list of bandwidths becomes an `Average`, so no shortcut for one Gaussian can mistake it for one.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor

from kkl.kernels.bandwidths import Bandwidth, current_values, has_tensor, listed
from kkl.kernels.base import Kernel, mean, members
from kkl.kernels.built_in import BUILT_IN
from kkl.kernels.watching import Float64, probe, require_pairwise


class Wrapper(Kernel):
    """A dataclass around a `kernel`, whose bandwidth and smoothness it takes."""

    kernel: Kernel

    def __post_init__(self) -> None:
        object.__setattr__(self, "bandwidth", self.kernel.bandwidth)
        object.__setattr__(self, "smooth", self.kernel.smooth)

    def with_bandwidth(self, bandwidth: Bandwidth) -> Self:
        return replace(self, kernel=self.kernel.with_bandwidth(bandwidth))  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False, repr=False)
class _Resolved(Wrapper):
    kernel: Kernel
    bandwidth: Bandwidth = field(init=False)

    def __repr__(self) -> str:
        return repr(self.kernel)

    def canonical(self, points: Tensor) -> Tensor:
        return self.kernel.canonical(points)


class InFloat64(_Resolved):
    """A user's kernel that would otherwise compute in a lower precision."""

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        with Float64():
            return self.kernel.gram(x, y)

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        with Float64():
            return self.kernel.pull_back(x, y, gram, coefficients)


class Average(_Resolved):
    """The mean of `kernel` over its several bandwidths."""

    _members: list[Kernel]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "_members", members(self.kernel))

    @property
    def sigma(self) -> float:
        """The narrowest bandwidth, which is the finest scale that the kernel sees."""
        return float(min(listed(self.bandwidth)))

    def with_bandwidth(self, bandwidth: Bandwidth) -> Any:
        kernel = self.kernel.with_bandwidth(bandwidth)
        return Average(kernel) if isinstance(kernel.bandwidth, tuple) else kernel

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return mean(member.gram(x, y) for member in self._members)

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        return mean(each.pull_back(x, y, each.gram(x, y), coefficients) for each in self._members)


def unwrapped(kernel: Kernel) -> Kernel:
    """The kernel of the user's type behind a resolved one."""
    return unwrapped(kernel.kernel) if isinstance(kernel, _Resolved) else kernel


def is_plain(kernel: Kernel) -> bool:
    """Whether a kernel is known to hold no tensor."""
    if type(kernel) in BUILT_IN and type(kernel.bandwidth) is float:
        return True  # The usual case, of which every microsecond shows in a small call.
    return type(unwrapped(kernel)) in BUILT_IN and not has_tensor(kernel.bandwidth)


def for_solvers(kernel: Kernel, x: Tensor, y: Tensor) -> Kernel:
    """What `Kernel.resolve` gives, for a kernel whose bandwidth is not "median"."""
    if isinstance(kernel, _Resolved):
        return kernel
    if isinstance(kernel.bandwidth, tuple | Tensor):
        kernel = kernel.with_bandwidth(current_values(kernel.bandwidth))
    if type(kernel) not in BUILT_IN:
        with torch.no_grad():
            found = probe(kernel, x, y)
            if found.held:
                require_pairwise(kernel, x, y)
        kernel = InFloat64(kernel) if found.is_narrow else kernel
    return Average(kernel) if isinstance(kernel.bandwidth, tuple) else kernel
