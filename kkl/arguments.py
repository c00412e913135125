"""The arguments of a call, which may be a batch, and the type of its result."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from kkl.clouds import ArrayInput, shaped_pair, shaped_weights
from kkl.errors import InputError


class Arguments(NamedTuple):
    """Float64 tensors whose shapes agree. In a batch, each has the same leading axis.

    Their values are not yet checked, as those cannot be read under `torch.vmap`.
    """

    x: Tensor
    x_weights: Tensor | None
    y: Tensor
    y_weights: Tensor | None

    def detach(self) -> "Arguments":
        return Arguments._make(None if part is None else part.detach() for part in self)

    def unbind(self) -> list["Arguments"]:
        """The arguments of each pair of a batch."""
        return [
            Arguments._make(None if part is None else part[index] for part in self)
            for index in range(len(self.x))
        ]


def as_arguments(
    x: ArrayInput, y: ArrayInput, x_weights: ArrayInput | None, y_weights: ArrayInput | None
) -> Arguments:
    """Whatever a batch shares is expanded, which copies nothing."""
    x, y = shaped_pair(x, y, batch=True)
    a = shaped_weights(x_weights, x, "x", batch=True)
    b = shaped_weights(y_weights, y, "y", batch=True)
    if x.ndim == y.ndim == 2 and a is None and b is None:
        return Arguments(x, a, y, b)
    ranks = ((x, 2), (a, 1), (y, 2), (b, 1))
    sizes = {len(part) for part, rank in ranks if part is not None and part.ndim > rank}
    if not sizes:
        return Arguments(x, a, y, b)
    if len(sizes) > 1:
        given = zip(Arguments._fields, (x, a, y, b), strict=True)
        shapes = [f"{name} {tuple(part.shape)}" for name, part in given if part is not None]
        raise InputError(f"a batch must have one size B, got shapes {', '.join(shapes)}")
    return Arguments._make(
        None if part is None else part.expand(*sizes, *part.shape[-rank:]) for part, rank in ranks
    )


def like(result: Tensor, *inputs: ArrayInput | None) -> Any:
    """A float64 result in the type of the inputs: a tensor of their dtype, or else NumPy."""
    if isinstance(inputs[0], Tensor) and inputs[0].dtype is torch.float64:
        return result
    tensors = [given for given in inputs if isinstance(given, Tensor)]
    if not tensors:
        return result.numpy(force=True) if result.ndim else result.item()
    dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    return result.to(max(dtypes, key=lambda dtype: dtype.itemsize, default=torch.float64))
