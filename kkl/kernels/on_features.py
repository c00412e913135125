"""A kernel on features of the points, which may be learnt."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from kkl.errors import InputError
from kkl.kernels.bandwidths import Bandwidth
from kkl.kernels.base import Kernel, require_kernel
from kkl.kernels.built_in import Gaussian
from kkl.kernels.resolved import Wrapper, unwrapped
from kkl.kernels.watching import Float64, NoTraining


@dataclass(frozen=True, eq=False, repr=False)
class OnFeatures(Wrapper):
    """k(f(x), f(y)) for features f, such as a neural network's. This is a deep kernel.

    A divergence under it is that between the features, so a call takes one pass through f and
    keeps every fast algorithm. It is differentiable in the points and in f's parameters.

    Args:
        features: f, a module or a torch function from shape (n, d) to (n, k), which treats each
            row by itself. A module gets the points in the dtype of its parameters.
        kernel: k. A median bandwidth is the median distance between the features.

    >>> from kkl.baselines import MMD
    >>> MMD(OnFeatures(torch.abs, Gaussian(1.0)))([-3.0], [3.0])
    0.0
    """

    features: Callable[[Tensor], Tensor]
    kernel: Kernel = field(default_factory=Gaussian)
    bandwidth: Bandwidth = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.features, type) or not callable(self.features):
            raise InputError(f"features must be a module or a function, got {self.features!r}")
        require_kernel(self.kernel)
        super().__post_init__()

    def mapped(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The features of two clouds, from one pass.

        Args:
            x: Float64 points of shape (n, d), or a batch of them.
            y: Float64 points of shape (m, d), or a batch of them.

        Returns:
            f(x) and f(y) in float64, with their history.
        """
        first, second = x.flatten(end_dim=-2), y.flatten(end_dim=-2)
        both = self._of(torch.cat([first, second]))
        of_x, of_y = both.split([len(first), len(second)])
        return of_x.unflatten(0, x.shape[:-1]), of_y.unflatten(0, y.shape[:-1])

    def resolve(self, x: Tensor, y: Tensor) -> Kernel:
        if not isinstance(self.bandwidth, str):
            return super().resolve(x, y)
        with torch.no_grad():
            median = self.kernel.resolve(*self.mapped(x, y)).bandwidth
        return self.with_bandwidth(median).resolve(x, y)

    def canonical(self, points: Tensor) -> Tensor:
        return self.kernel.canonical(self._of(points))

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return self.kernel.gram(*self.mapped(x, y))

    def _of(self, points: Tensor) -> Tensor:
        function = self.features
        is_module = isinstance(function, torch.nn.Module)
        parameter = next(function.parameters(), None) if is_module else None  # type: ignore[attr-defined]
        if parameter is None:  # A function may call a module whose dtype we cannot see.
            with Float64(), NoTraining():
                found = function(points)
        else:
            with NoTraining():
                found = function(points.to(parameter.dtype))
        if not (isinstance(found, Tensor) and found.shape[:1] == points.shape[:1]):
            got = f"shape {tuple(found.shape)}" if isinstance(found, Tensor) else type(found)
            raise InputError(
                f"features must give a tensor with a row for each of {len(points)} points, "
                f"got {got}"
            )
        return found.reshape(len(points), -1).double()


def deep_kernel(kernel: Kernel) -> OnFeatures | None:
    """The `OnFeatures` that this kernel is or was resolved from, if any."""
    inner = unwrapped(kernel)
    return inner if isinstance(inner, OnFeatures) else None
