"""What the divergences with a kernel share: its bandwidth, and the gradient in its parameters."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import Cloud
from kkl.derivatives import Computation, differentiable
from kkl.divergence import Divergence
from kkl.kernels import Kernel
from kkl.kernels.base import require_kernel
from kkl.kernels.resolved import is_plain
from kkl.kernels.watching import probed


class KernelDivergence(Divergence):
    """A dataclass with a `kernel` field, which sees the points through that kernel alone.

    Attributes:
        kernel: Its bandwidths and parameters get their gradients without further code.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        require_kernel(self.kernel)

    def with_kernel(self, kernel: Kernel) -> Self:
        """A copy with another kernel."""
        return replace(self, kernel=kernel)  # type: ignore[type-var]

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        if type(self.kernel.bandwidth) is float and is_plain(self.kernel):
            return self
        kernel = self.kernel.resolve(x, y)
        return self if kernel is self.kernel else self.with_kernel(kernel)

    def for_clouds(self, x: Cloud, y: Cloud) -> Self:
        if not isinstance(self.kernel.bandwidth, str):
            return self
        median = self.resolve_for(x, y).kernel.bandwidth
        return self.with_kernel(self.kernel.with_bandwidth(median))

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor | None:
        """A scalar with this divergence's first derivative in the kernel. Override it for speed.

        Args:
            x: The source, without points of weight 0.
            y: The target, likewise.
            live: The kernel from which this divergence's own was resolved.

        Returns:
            A tensor with a history in the parameters of `live`, or None if no derivative exists.
        """
        from kkl.kernel_terms import feature_term

        return feature_term(self, x, y, live)

    def tracked(self, compute: Computation, arguments: Arguments) -> Tensor:
        if is_plain(self.kernel):
            return differentiable(compute, arguments)
        from kkl.learning import tracked_in_kernel

        return tracked_in_kernel(self, compute, arguments)

    def parameter_probe(self, arguments: Arguments) -> Tensor | None:
        return None if is_plain(self.kernel) else probed(self.kernel, arguments).gram

    def grad_mode(self) -> AbstractContextManager[object]:
        # The solvers work in place, which autograd refuses if a kernel has parameters.
        return nullcontext() if is_plain(self.kernel) else torch.no_grad()
