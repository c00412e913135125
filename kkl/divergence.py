"""What every divergence shares: checked input, NumPy or torch output, and autograd."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeAlias, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from kkl.clouds import ArrayInput, Cloud, as_cloud, as_pair, require_same_space
from kkl.errors import InputError
from kkl.kernels import Kernel


class Wanted(NamedTuple):
    """Which derivatives an evaluation must hold beside the value."""

    x_gradient: bool = False
    x_variation: bool = False
    y_gradient: bool = False
    y_variation: bool = False


class Evaluation(NamedTuple):
    """A value and its derivatives, all float64.

    A variation, of shape (n,), is the derivative in each weight, up to a constant. A gradient,
    of shape (n, d), is the Wasserstein gradient: the derivative in each point over its weight.
    A wanted derivative is None where it does not exist.
    """

    value: Tensor
    x_gradient: Tensor | None = None
    x_variation: Tensor | None = None
    y_gradient: Tensor | None = None
    y_variation: Tensor | None = None


Evaluator: TypeAlias = Callable[[Cloud, Wanted], Evaluation]


class Divergence(ABC):
    """A frozen callable `(x, y) → scalar`. A subclass needs only `evaluate`."""

    @abstractmethod
    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        """The value and the wanted derivatives, for checked clouds without autograd history."""

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        """This divergence with every setting that depends on the points made a number."""
        return self

    def towards(self, y: Cloud) -> Evaluator:
        """`evaluate` for one target. Override it to keep the target's factors or a warm start."""
        return lambda x, wanted: self.evaluate(x, y, wanted)

    @overload
    def __call__(
        self,
        x: Tensor,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Tensor: ...
    @overload
    def __call__(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Any: ...
    def __call__(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Any:
        """The divergence of x, of shape (n, d), from y, of shape (m, d).

        Arrays give a float. Tensors give a scalar of their dtype and device, differentiable in
        the points and the weights. Weights are normalised.
        """
        source, target = as_pair(x, y, x_weights, y_weights)
        resolved = self.resolve(source.points, target.points)
        value = _differentiable(resolved.evaluate, source, target)
        return like(value, x, y, x_weights, y_weights)

    def wasserstein_gradient(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Tensor | NDArray[np.float64]:
        """The derivative in each x_i over its weight, in the shape and type of x."""
        source, target = (cloud.detach() for cloud in as_pair(x, y, x_weights, y_weights))
        _require_mass(source)
        resolved = self.resolve(source.points, target.points)
        gradient = _existing(resolved.evaluate(source, target, Wanted(x_gradient=True)).x_gradient)
        result: Tensor | NDArray[np.float64] = like(gradient.reshape(np.shape(x)), x)
        return result

    def bind(self, y: ArrayInput, y_weights: ArrayInput | None = None) -> "Objective":
        """This divergence as a function of x alone, for repeated calls with one target."""
        return Objective(self, y, y_weights)


class TargetFirst(Divergence):
    """A divergence that always prepares its target first. A subclass needs only `towards`."""

    @abstractmethod
    def towards(self, y: Cloud) -> Evaluator: ...

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        return self.towards(y)(x, wanted)


class KernelDivergence(Divergence):
    """A divergence that is a dataclass with a `kernel` field."""

    kernel: Kernel

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                f"kernel must be a Kernel such as kkl.Gaussian(bandwidth=1.0), got {self.kernel!r}"
            )

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        kernel = self.kernel.resolve(x, y)
        return self if kernel is self.kernel else replace(self, kernel=kernel)  # type: ignore[type-var]


class Objective:
    """A divergence bound to a copy of one target, which is a constant for autograd.

    The first call fixes a median bandwidth for all later ones. The objective owns whatever the
    divergence keeps between calls.
    """

    def __init__(
        self, divergence: Divergence, y: ArrayInput, y_weights: ArrayInput | None = None
    ) -> None:
        self.divergence = divergence
        points, weights = as_cloud(y, y_weights, "y").detach()
        self.target = Cloud(points.clone(), weights)
        self._follows_x = not isinstance(y, Tensor)
        self._evaluator: Evaluator | None = None

    def __call__(self, x: ArrayInput, x_weights: ArrayInput | None = None) -> Any:
        """The value: a float for an array, a differentiable scalar for a tensor."""
        source = self._source(x, x_weights)
        value = _differentiable(lambda p, _, wanted: self.evaluate(p, wanted), source, self.target)
        return like(value, x, x_weights)

    def value_and_gradient(
        self, x: ArrayInput, x_weights: ArrayInput | None = None
    ) -> tuple[float, Tensor]:
        """The value, and the Wasserstein gradient as a float64 tensor of shape (n, d)."""
        source = self._source(x, x_weights).detach()
        if x_weights is not None:
            _require_mass(source)
        evaluation = self.evaluate(source, Wanted(x_gradient=True))
        return float(evaluation.value), _existing(evaluation.x_gradient)

    def evaluate(self, x: Cloud, wanted: Wanted) -> Evaluation:
        if self._evaluator is None:
            self.divergence = self.divergence.resolve(x.points, self.target.points)
            self._evaluator = self.divergence.towards(self.target)
        return self._evaluator(x, wanted)

    def _source(self, x: ArrayInput, x_weights: ArrayInput | None) -> Cloud:
        source = as_cloud(x, x_weights, "x", self.target.points.device)
        if self._follows_x and self._evaluator is None:
            self.target = Cloud(*(part.to(source.points.device) for part in self.target))
        require_same_space(source.points, self.target.points)
        return source


def like(result: Tensor, *inputs: ArrayInput | None) -> Any:
    """A float64 result in the type of the inputs: a tensor of their dtype, or else NumPy."""
    tensors = [given for given in inputs if isinstance(given, Tensor)]
    if not tensors:
        return result.cpu().numpy() if result.ndim else float(result)
    dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    return result.to(max(dtypes, key=lambda dtype: dtype.itemsize, default=torch.float64))


def _require_mass(x: Cloud) -> None:
    if not x.weights.all():
        index = int((x.weights == 0).nonzero()[0])
        raise InputError(
            f"the Wasserstein gradient needs x_weights above 0, got 0 at index {index}"
        )


def _existing(derivative: Tensor | None) -> Tensor:
    if derivative is None:
        raise InputError(
            "the divergence has no derivative here. KKL has one in the points only for alpha > 0"
        )
    return derivative


def _differentiable(
    evaluate: Callable[[Cloud, Cloud, Wanted], Evaluation], x: Cloud, y: Cloud
) -> Tensor:
    wanted = Wanted(*(part.requires_grad and torch.is_grad_enabled() for part in (*x, *y)))
    evaluation = evaluate(x.detach(), y.detach(), wanted)
    if not any(wanted):
        return evaluation.value
    value: Tensor = _KnownDerivatives.apply(evaluation, *x, *y)  # type: ignore[no-untyped-call]
    return value


class _KnownDerivatives(torch.autograd.Function):
    """Hands the analytic derivatives of an evaluation to autograd."""

    @staticmethod
    def forward(ctx: Any, known: Evaluation, x: Tensor, a: Tensor, y: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(
            None if known.x_gradient is None else a[:, None] * known.x_gradient,
            known.x_variation,
            None if known.y_gradient is None else b[:, None] * known.y_gradient,
            known.y_variation,
        )
        return known.value.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        parts = zip(ctx.saved_tensors, ctx.needs_input_grad[1:], strict=True)
        return None, *(scale * _existing(part) if needed else None for part, needed in parts)
