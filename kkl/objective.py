"""A divergence bound to one target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kkl.arguments import Arguments, as_arguments, like
from kkl.clouds import (
    ArrayInput,
    Cloud,
    checked_cloud,
    require_mass,
    require_scale,
    shaped_points,
)
from kkl.derivatives import existing, untracked
from kkl.divergence import Divergence
from kkl.errors import InputError
from kkl.evaluation import Evaluation, Evaluator, Wanted, in_arguments, stacked
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel, OnFeatures
from kkl.kernels.bandwidths import has_tensor
from kkl.kernels.resolved import is_plain
from kkl.kernels.watching import probe, probed
from kkl.refusals import is_transformed
from kkl.tables import column_names, column_order


class Objective:
    """A divergence bound to a copy of one target, which is a constant for autograd.

    The first x fixes a median bandwidth for all later ones, the rest of its batch included. In a
    batch of targets, each has a bandwidth of its own. The objective owns whatever the divergence
    keeps between calls. A copy or a pickle keeps the bandwidth, and works the rest out again.
    Whatever it keeps is made anew when a tensor of the kernel has changed.

    Args:
        divergence: The divergence to bind.
        y: The target's points, of shape (m, d), or a batch of them.
        y_weights: Their weights, of shape (m,) or (B, m). They are equal by default.
    """

    target: Cloud

    def __init__(
        self, divergence: Divergence, y: ArrayInput, y_weights: ArrayInput | None = None
    ) -> None:
        self.divergence = divergence
        self._columns = column_names(y)
        self._follows_x = not isinstance(y, Tensor)
        self._is_resolved = False
        self._evaluator: Evaluator | None = None
        self._held: list[Tensor] = []  # What the kernel held when the evaluator was made.
        self._members: list[Objective] = []
        points = shaped_points(y, "y", batch=True)
        arguments = as_arguments(points, points, None, y_weights)
        untracked(self._keep_target, arguments)
        if self.target.points.shape != arguments.y.shape:
            raise InputError("torch.vmap cannot map over a bound target: call divergence(x, y)")

    def __call__(self, x: ArrayInput, x_weights: ArrayInput | None = None) -> Any:
        """The divergence of x from the target.

        Args:
            x: Points of shape (n, d), or a batch of shape (B, n, d).
            x_weights: Their weights, of shape (n,) or (B, n). They are equal by default.

        Returns:
            A float for an array, a differentiable scalar for a tensor, or shape (B,) for a batch.
        """
        arguments, _ = self._arguments(x, x_weights)
        with self.divergence.grad_mode_for(x, x_weights):
            if not self.divergence.reuses_target or self._is_learning(arguments):
                return like(self._unbound(arguments), x, x_weights)
            return like(self.divergence.tracked(self._compute, arguments), x, x_weights)

    def value_and_gradient(
        self, x: ArrayInput, x_weights: ArrayInput | None = None
    ) -> tuple[Any, Tensor]:
        """The value and the Wasserstein gradient from one evaluation, without history.

        Args:
            x: Points of shape (n, d), or a batch of shape (B, n, d).
            x_weights: Their weights, of shape (n,) or (B, n). They are equal by default.

        Returns:
            A float, and a float64 tensor of shape (n, d). A batch gives tensors of shape (B,) and
            (B, n, d).
        """
        arguments, order = self._arguments(x, x_weights)
        if is_transformed(*arguments):
            raise InputError(
                "value_and_gradient gives constants, so it cannot run under torch.func or forward "
                "mode: transform the objective itself, or pass a batch"
            )
        source = checked_cloud(arguments.x, arguments.x_weights, "x").detach()
        if x_weights is not None:
            require_mass(source)
        value, gradient, *_ = self.evaluate(source, Wanted(x_gradient=True))
        gradient = existing(gradient)
        if order is not None:
            gradient = gradient[..., np.argsort(order).tolist()]
        return value if value.ndim else value.item(), gradient

    def evaluate(self, x: Cloud, wanted: Wanted) -> Evaluation:
        """The evaluation of a checked cloud, or of a batch.

        Args:
            x: Finite float64 points without history, and weights that sum to 1.
            wanted: The derivatives to find.

        Returns:
            The value, and at least those derivatives.
        """
        if x.points.ndim == 3:
            members = self._members or [self]
            return stacked(
                members[index % len(members)].evaluate(cloud, wanted)
                for index, cloud in enumerate(x.unbind())
            )
        with self.divergence.grad_mode():
            if self._evaluator is None or (self._held and self._has_changed()):
                self._settle(x)
                self._evaluator = self.divergence.resolve_for(x, self.target).towards(self.target)
                self._held = [tensor.detach().clone() for tensor in self._kernel_tensors()]
            return self._evaluator(x, wanted)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_evaluator": None}

    def _settle(self, x: Cloud) -> None:
        """Join x's device, and fix a median bandwidth if this is the first x."""
        self.target = Cloud(*(part.to(x.points.device) for part in self.target))
        if not self._is_resolved:
            require_scale(x.points, self.target.points)
            self.divergence = self.divergence.for_clouds(x, self.target)
            self._is_resolved = True

    def _kernel_tensors(self) -> list[Tensor]:
        kernel, points = _kernel_with_tensors(self.divergence), self.target.points
        return [] if kernel is None else probe(kernel, points, points).held

    def _has_changed(self) -> bool:
        # By value: a tensor's version counter misses updates through `.data`.
        now = self._kernel_tensors()
        return len(now) != len(self._held) or not all(map(torch.equal, now, self._held))

    def _is_learning(self, arguments: Arguments) -> bool:
        """Whether autograd must see the target too, so that nothing kept of it is of use."""
        kernel = _kernel_with_tensors(self.divergence)
        if kernel is None:
            return False
        if isinstance(kernel, OnFeatures) or has_tensor(kernel.bandwidth):
            return True
        gram = probed(kernel, arguments).gram
        return gram.requires_grad or is_transformed(gram)

    def _unbound(self, arguments: Arguments) -> Tensor:
        if self._members:
            return torch.stack(list(map(Objective._unbound, self._members, arguments.unbind())))

        def settle(plain: Arguments) -> tuple[()]:
            first = checked_cloud(plain.x, plain.x_weights, "x")
            self._settle(first.unbind()[0] if first.points.ndim == 3 else first)
            return ()

        if not self._is_resolved:
            untracked(settle, arguments)
        return self.divergence.tracked(self.divergence.compute, arguments)

    def _keep_target(self, arguments: Arguments) -> tuple[()]:
        self.target = checked_cloud(arguments.y.clone(), arguments.y_weights, "y")
        if self.target.points.ndim == 3:
            self._members = [Objective(self.divergence, *each) for each in self.target.unbind()]
        return ()

    def _arguments(
        self, x: ArrayInput, x_weights: ArrayInput | None
    ) -> tuple[Arguments, list[int] | None]:
        """The arguments with x in the target's columns, and the order that puts it there."""
        y, y_weights = self.target
        order = column_order(column_names(x), self._columns)
        if order is not None:
            order = np.argsort(order).tolist()
            x = shaped_points(x, "x", y.device)[:, order]
        elif self._follows_x and self._evaluator is None and isinstance(x, Tensor):
            y = y.to(x.device)
        return as_arguments(x, y, x_weights, y_weights), order

    def _compute(
        self, arguments: Arguments, wanted: Sequence[bool]
    ) -> tuple[Tensor, list[Tensor | None]]:
        x = checked_cloud(arguments.x, arguments.x_weights, "x")
        return in_arguments(self.evaluate(x, Wanted(*wanted)), x, self.target, arguments, wanted)


def _kernel_with_tensors(divergence: Divergence) -> Kernel | None:
    """The divergence's kernel, unless it has none or that is known to hold no tensor."""
    if isinstance(divergence, KernelDivergence) and not is_plain(divergence.kernel):
        return divergence.kernel
    return None
