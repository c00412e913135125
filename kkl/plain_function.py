"""A user's value function as a divergence, differentiated by autograd."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.divergence import Divergence, Evaluation, Wanted
from kkl.errors import InputError, NotApplicable


def as_divergence(function: Divergence | Callable[..., Tensor]) -> Divergence:
    """A divergence from `function(x, y)`, which maps float64 tensors to a scalar tensor.

    For weighted clouds the function must also take `x_weights` and `y_weights`.
    """
    if isinstance(function, Divergence):
        return function
    if isinstance(function, type) or not callable(function):
        raise InputError(
            f"a divergence must be an instance such as kkl.KKL() or a function of (x, y), "
            f"got {function!r}"
        )
    return PlainFunction(function)


@dataclass(frozen=True)
class PlainFunction(Divergence):
    function: Callable[..., Tensor]

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        inner = getattr(self.function, "func", self.function)  # behind a partial
        name = getattr(inner, "__name__", type(inner).__name__)
        weighted = {"x_weights", "y_weights"} <= inspect.signature(self.function).parameters.keys()
        unequal = any(cloud.weights.min() != cloud.weights.max() for cloud in (x, y))
        if not weighted and (unequal or wanted.x_variation or wanted.y_variation):
            raise NotApplicable(f"{name} must take x_weights and y_weights to use weighted points")
        with torch.enable_grad():
            parts = [
                part.clone().requires_grad_(want)
                for part, want in zip((*x, *y), wanted, strict=True)
            ]
            weights = {"x_weights": parts[1], "y_weights": parts[3]} if weighted else {}
            value = self.function(parts[0], parts[2], **weights)
            if not isinstance(value, Tensor) or value.numel() != 1:
                raise InputError(f"{name} must return a scalar torch tensor, got {value!r}")
            if any(wanted):
                if not value.requires_grad:
                    raise InputError(f"{name} must use torch operations, to have a gradient")
                value.backward(inputs=[part for part in parts if part.requires_grad])
        return Evaluation(
            value.detach().reshape(()).double(),
            _per_weight(parts[0].grad, x.weights),
            parts[1].grad,
            _per_weight(parts[2].grad, y.weights),
            parts[3].grad,
        )


def _per_weight(derivative: Tensor | None, weights: Tensor) -> Tensor | None:
    return None if derivative is None else derivative / weights.where(weights > 0, 1)[:, None]
