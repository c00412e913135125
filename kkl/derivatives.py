"""Analytic first derivatives, handed to autograd, forward mode and `torch.func`.

A call under ordinary autograd finds its derivatives along with its value. Under a transform
nobody can tell yet which will be asked for, so they are found on request.
"""

# torch leaves `Function.apply` without types.
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import Cloud, checked_pair
from kkl.errors import InputError
from kkl.refusals import SECOND_DERIVATIVE, is_transformed, refusal

#: The value, and its derivative in each argument that is marked as wanted.
Computation: TypeAlias = Callable[
    [Arguments, Sequence[bool]], tuple[Tensor, Sequence[Tensor | None]]
]
Function = TypeVar("Function", bound=Callable[..., Any])
NO_DERIVATIVE = (
    "the divergence has no derivative here. KKL has one in the points or the kernel only for "
    "alpha > 0"
)


def differentiable(
    compute: Computation, arguments: Arguments, kernel_term: Tensor | None = None
) -> Tensor:
    """The value, with a first derivative in every mode and an error for a second one.

    Under ordinary autograd, the value also takes the first derivatives of `kernel_term`.
    """
    value: Tensor
    compute = _uncompiled(compute)
    if is_transformed(*arguments):
        value = _DerivativesOnRequest.apply(compute, *arguments)
        return value
    wanted = [part is not None and part.requires_grad for part in arguments]
    if not any(wanted) and kernel_term is None:
        return compute(arguments, wanted)[0]
    if not torch.is_grad_enabled():
        return compute(arguments.detach(), [False] * len(wanted))[0]
    result, derivatives = compute(arguments.detach(), wanted)
    parts, known = list(compress(arguments, wanted)), list(compress(derivatives, wanted))
    if kernel_term is not None:
        parts.append(kernel_term)
        known.append(torch.ones_like(kernel_term))
    value = _KnownDerivatives.apply((result, known), *parts)
    if result.requires_grad:
        reason = "a divergence has no derivative in its own parameters. Detach them."
        return value + refusal(reason, result)
    return value


def untracked(
    function: Callable[[Arguments], tuple[Tensor, ...]], arguments: Arguments
) -> tuple[Tensor, ...]:
    """`function` of plain tensors without history. `torch.vmap` hands it a batch."""
    function = _uncompiled(function)
    if is_transformed():
        results: tuple[Tensor, ...] = _Untracked.apply(function, *arguments.detach())
        return results
    return function(arguments.detach())


def constant(
    function: Callable[[Cloud, Cloud], Tensor],
    arguments: Arguments,
    reason: str,
    *settings: Tensor | None,
) -> Tensor:
    """`function` of each pair, without history.

    A transform would read that as a derivative of 0. So one in the arguments, or in any other
    `settings` of the function, raises `reason`.
    """

    def of_each(plain: Arguments) -> tuple[Tensor]:
        x, y = checked_pair(*plain)
        if x.points.ndim == 2:
            return (function(x, y),)
        return (torch.stack(list(map(function, x.unbind(), y.unbind()))),)

    inputs = (*arguments, *settings)
    zero = refusal(reason, *inputs) if is_transformed(*inputs) else 0
    return untracked(of_each, arguments)[0] + zero


def existing(derivative: Tensor | None) -> Tensor:
    if derivative is None:
        raise InputError(NO_DERIVATIVE)
    return derivative


def _uncompiled(function: Function) -> Function:
    """`torch.compile` cannot trace the solvers' NumPy. A decorator would load the compiler."""
    return torch.compiler.disable(function) if torch.compiler.is_compiling() else function


def _scaled(scale: Tensor, derivative: Tensor) -> Tensor:
    """Each derivative of a batch times its own number."""
    if scale.ndim:
        scale = scale.reshape(-1, *[1] * (derivative.ndim - 1))
    return scale * derivative


class _KnownDerivatives(torch.autograd.Function):
    """The quick way: a function with `setup_context` inspects its signature at every call."""

    @staticmethod
    def forward(ctx: Any, known: tuple[Tensor, list[Tensor | None]], *parts: Tensor) -> Tensor:
        value, derivatives = known
        ctx.save_for_backward(*parts, *derivatives)
        return value.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        count = len(saved) // 2
        derivatives = [existing(each) for each in saved[count:]]
        if torch.is_grad_enabled():  # create_graph=True
            zero = refusal(SECOND_DERIVATIVE, *saved[:count])
            derivatives = [each + zero for each in derivatives]
        return None, *(_scaled(scale, each) for each in derivatives)


class _DerivativesOnRequest(torch.autograd.Function):
    @staticmethod
    def forward(compute: Computation, *parts: Tensor | None) -> Tensor:
        return compute(Arguments._make(parts).detach(), [False] * len(parts))[0].clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.compute, *parts = inputs
        ctx.batch_shape = output.shape
        ctx.save_for_backward(*parts)
        ctx.save_for_forward(*parts)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, scale: Tensor | None) -> tuple[Tensor | None, ...]:
        if scale is None:
            return (None,) * len(ctx.needs_input_grad)
        wanted = ctx.needs_input_grad[1:]
        found = iter(_request(ctx, wanted))
        return None, *(_scaled(scale, next(found)) if want else None for want in wanted)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> Tensor:
        given = [tangent for tangent in tangents if tangent is not None]
        found = _request(ctx, [tangent is not None for tangent in tangents])
        # torch turns forward mode off in here, so an outer tangent would be lost in silence.
        total = refusal(SECOND_DERIVATIVE, *given)
        for tangent, derivative in zip(given, found, strict=True):
            total = total + (tangent * derivative).reshape(*ctx.batch_shape, -1).sum(-1)
        return total

    @staticmethod
    def vmap(info: Any, dims: Any, compute: Computation, *parts: Any) -> tuple[Tensor, int]:
        batch, shape = _as_batch(parts, dims[1:], info.batch_size)
        return differentiable(compute, batch).unflatten(0, shape), 0


def _request(ctx: Any, wanted: Sequence[bool]) -> list[Tensor]:
    """The wanted derivatives at the saved arguments."""

    def derivatives(arguments: Arguments) -> tuple[Tensor, ...]:
        found = zip(ctx.compute(arguments, wanted)[1], wanted, strict=True)
        return tuple(existing(derivative) for derivative, want in found if want)

    saved = Arguments._make(ctx.saved_tensors)
    zero = refusal(SECOND_DERIVATIVE, *saved)
    return [derivative + zero for derivative in untracked(derivatives, saved)]


class _Untracked(torch.autograd.Function):
    @staticmethod
    def forward(function: Any, *parts: Tensor | None) -> Any:
        return function(Arguments._make(parts))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """The inputs are detached, so there is nothing to keep."""

    @staticmethod
    def vmap(info: Any, dims: Any, function: Any, *parts: Any) -> tuple[tuple[Tensor, ...], int]:
        batch, shape = _as_batch(parts, dims[1:], info.batch_size)
        return tuple(result.unflatten(0, shape) for result in untracked(function, batch)), 0


def _as_batch(
    parts: Sequence[Any], dims: Sequence[int | None], size: int
) -> tuple[Arguments, tuple[int, ...]]:
    """The mapped axis and any batch axis as one in front, and the shape that this stands for."""

    def lead(part: Tensor, dim: int | None) -> Tensor:
        return part.expand(size, *part.shape) if dim is None else part.movedim(dim, 0)

    shape = lead(parts[0], dims[0]).shape[:-2]
    batch = Arguments._make(
        None if part is None else lead(part, dim).flatten(0, len(shape) - 1)
        for part, dim in zip(parts, dims, strict=True)
    )
    return batch, shape
