"""Raising for the derivatives that we do not have, which torch would take for 0."""

# torch leaves `Function.apply` without types.
# mypy: allow-untyped-calls

from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from kkl.errors import InputError

SECOND_DERIVATIVE = (
    "a divergence can be differentiated only once, as its first derivative is analytic and has "
    "no graph. For a second derivative, take finite differences of the gradient."
)
KERNEL_PARAMETERS = (
    "this kernel's own parameters cannot be mapped over, or differentiated through torch.func or "
    "forward mode. Call backward() on divergence(x, y), which takes a batch without torch.vmap."
)


def refusal(reason: str, *tensors: Tensor | None) -> Tensor:
    """A zero to add to a result, so that differentiating it in these tensors raises `reason`."""
    given = [each for each in tensors if each is not None]
    if not (any(each.requires_grad for each in given) or is_transformed(*given)):
        return given[0].new_zeros(())
    zero: Tensor = _Refusal.apply(reason, *given)
    return zero


def parameter_refusal(probe: Tensor) -> Tensor:
    """The `refusal` of every derivative in a kernel's parameters, and of mapping over them."""
    zero: Tensor = _ParameterRefusal.apply(KERNEL_PARAMETERS, probe)
    return zero


def is_transformed(*tensors: Tensor | None) -> bool:
    """Whether a `torch.func` transform is running, or one of the tensors has a tangent."""
    # torch has no public test for the first. This is the one that `Function.apply` makes.
    return torch._C._are_functorch_transforms_active() or any(
        each is not None and unpack_dual(each).tangent is not None for each in tensors
    )


class _Refusal(torch.autograd.Function):
    @staticmethod
    def forward(reason: str, *tensors: Tensor) -> Tensor:
        return tensors[0].new_zeros((), dtype=torch.float64)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.reason = inputs[0]

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> NoReturn:
        raise InputError(ctx.reason)

    @staticmethod
    def jvp(ctx: Any, *_: Tensor | None) -> NoReturn:
        raise InputError(ctx.reason)

    @staticmethod
    def vmap(info: Any, dims: Any, reason: str, *tensors: Tensor) -> tuple[Tensor, None]:
        return refusal(reason, *tensors), None


class _ParameterRefusal(_Refusal):
    @staticmethod
    def vmap(info: Any, dims: Any, reason: str, *tensors: Tensor) -> NoReturn:
        raise InputError(reason)
