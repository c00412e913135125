"""A user's value function as a divergence, differentiated by autograd."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import Cloud, checked_pair, normalised
from kkl.derivatives import Computation, untracked
from kkl.divergence import Divergence
from kkl.errors import InputError, NotApplicable, is_callable_with
from kkl.evaluation import Evaluation, Wanted
from kkl.refusals import is_transformed, refusal
from kkl.scores import Score, differentiable_score, no_score


def as_divergence(function: Divergence | Callable[..., Tensor]) -> Divergence:
    """A divergence from a torch function, with every derivative that torch can take.

    Args:
        function: It maps float64 tensors `(x, y)` to a scalar tensor. For weighted clouds it must
            also take `x_weights` and `y_weights`. If it names a `score` argument, it is given the
            target's ∇ log q.
    """
    if isinstance(function, Divergence):
        return function
    if not any(
        is_callable_with(function, "x", "y", **dict.fromkeys(weights + score))
        for weights in ((), ("x_weights", "y_weights"))
        for score in ((), ("score",))
    ):
        is_method = is_callable_with(function, "x", "target", "seed")
        raise InputError(
            "a divergence must be an instance such as kkl.KKL() or a function of (x, y), "
            f"got {function!r}" + (". A whole method goes in method=" if is_method else "")
        )
    return PlainFunction(function)


@dataclass(frozen=True)
class PlainFunction(Divergence):
    """Autograd follows the function itself, so it has every derivative that torch can take."""

    function: Callable[..., Tensor]
    score: Score | None = None

    @property
    def uses_score(self) -> bool:
        return "score" in self._parameters

    def with_score(self, score: Score) -> Divergence:
        return replace(self, score=score) if self.uses_score else self

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        self._require_weights_taken(x, y, wanted.x_variation or wanted.y_variation)
        with torch.inference_mode(False), torch.enable_grad():
            parts = [
                part.clone().requires_grad_(want)
                for part, want in zip((*x, *y), wanted, strict=True)
            ]
            value = self._value(*parts)
            if any(wanted):
                value.backward(inputs=[part for part in parts if part.requires_grad])
        return Evaluation(
            value.detach(),
            _per_weight(parts[0].grad, x.weights),
            parts[1].grad,
            _per_weight(parts[2].grad, y.weights),
            parts[3].grad,
        )

    def tracked(self, compute: Computation, arguments: Arguments) -> Tensor:
        x, a, y, b = arguments
        weights = [part for part in (a, b) if part is not None]

        def check(plain: Arguments) -> tuple[()]:
            self._require_weights_taken(*checked_pair(*plain), varied=False)
            return ()

        untracked(check, arguments)
        # Copies, as the function may write to its arguments.
        parts = x.clone(), normalised(a, x), y.clone(), normalised(b, y)
        if x.ndim == 2:
            value = self._value(*parts)
        else:
            value = torch.stack([self._value(*pair) for pair in zip(*parts, strict=True)])
        if self._takes_weights or not weights:
            return value
        return value + refusal(self._weights_rule, *weights)

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        function = getattr(self.function, "forward", self.function)  # of an nn.Module
        with suppress(ValueError):  # A compiled function may have no signature.
            return dict(inspect.signature(function).parameters)
        return {}

    @property
    def _takes_weights(self) -> bool:
        return {"x_weights", "y_weights"} <= self._parameters.keys()

    @property
    def _name(self) -> str:
        inner = getattr(self.function, "func", self.function)  # behind a partial
        return getattr(inner, "__name__", type(inner).__name__)

    @property
    def _weights_rule(self) -> str:
        return f"{self._name} must take x_weights and y_weights to use weighted points"

    def _require_weights_taken(self, x: Cloud, y: Cloud, varied: bool) -> None:
        if not self._takes_weights and (
            varied or any((cloud.weights != cloud.weights[..., :1]).any() for cloud in (x, y))
        ):
            raise NotApplicable(self._weights_rule)

    def _value(self, x: Tensor, a: Tensor, y: Tensor, b: Tensor) -> Tensor:
        keywords: dict[str, Any] = {"x_weights": a, "y_weights": b} if self._takes_weights else {}
        if self.score is not None:
            keywords["score"] = partial(differentiable_score, self.score)
        elif self.uses_score and self._parameters["score"].default is inspect.Parameter.empty:
            raise no_score(self._name)
        value = self.function(x, y, **keywords)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise InputError(f"{self._name} must return a scalar torch tensor, got {value!r}")
        if (x.requires_grad or y.requires_grad) and not (value.requires_grad or is_transformed()):
            raise InputError(f"{self._name} must use torch operations, to have a gradient")
        return value.reshape(()).double()


def _per_weight(derivative: Tensor | None, weights: Tensor) -> Tensor | None:
    return None if derivative is None else derivative / weights.where(weights > 0, 1)[:, None]
