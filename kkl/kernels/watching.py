"""Running a user's torch code in float64, and seeing what it holds and does.

Torch reports every operation to a `TorchFunctionMode`. So nothing of the user's is copied or
changed, and a tensor is found whether it lies in a module, an attribute or a closure.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from kkl.arguments import Arguments
from kkl.errors import InputError
from kkl.kernels.bandwidths import has_tensor
from kkl.kernels.base import Kernel, RadialKernel, mean, members
from kkl.refusals import is_transformed

_NARROWING = (Tensor.float, Tensor.half, Tensor.bfloat16)
_TO_NUMBER = ("__float__", "item", "tolist")
_RULE = "a kernel must be a fixed function of two points"
_REMEDY = "Call .eval() on a module with dropout or batch norm: its parameters are still learnt."


class Float64(TorchFunctionMode):
    """Makes every operation float64. A Gram matrix in float32 is too coarse to decompose."""

    was_needed = False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in _NARROWING:
            func, self.was_needed = Tensor.double, True
        keywords = {name: self._widened(value) for name, value in (kwargs or {}).items()}
        return self._widened(func(*self._widened(args), **keywords))

    def _widened(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(map(self._widened, value))
        dtype = value.dtype if isinstance(value, Tensor) else value
        if isinstance(dtype, torch.dtype) and dtype.is_floating_point and dtype.itemsize < 8:
            self.was_needed = True
            return value.double() if isinstance(value, Tensor) else torch.float64
        return value


class NoTraining(TorchFunctionMode):
    """Refuses the layers that are random in training mode, or that mix the rows of a batch."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        is_random = "dropout" in name and kwargs.get("p") != 0
        if kwargs.get("training") and (is_random or name in ("batch_norm", "rrelu")):
            raise InputError(f"{_RULE}, got one that calls {name} in training mode. {_REMEDY}")
        return func(*args, **kwargs)


class _Watch(NoTraining):
    """Collects the tensors that some code uses, but was not given and did not make."""

    def __init__(self, *given: Tensor) -> None:
        super().__init__()
        self.held: dict[int, Tensor] = {}
        self.drops_history = False
        # Each tensor is kept alive, so that its id is not used again.
        self._made = {id(tensor): tensor for tensor in given}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        used = _tensors([args, list(kwargs.values())])
        if any(map(torch.nn.parameter.is_lazy, used)):
            raise InputError(f"{_RULE}, got one with a lazy module. Call that module once first.")
        self.held |= {id(tensor): tensor for tensor in used if id(tensor) not in self._made}
        written = args[:1] if name.endswith("_") and not name.endswith("__") else kwargs.get("out")
        if any(id(tensor) in self.held for tensor in _tensors(written)):
            raise InputError(f"{_RULE}, got one that changes its own state. {_REMEDY}")
        if name in _TO_NUMBER and used[0].requires_grad:
            self.drops_history, args = True, (used[0].detach(),)
        result = super().__torch_function__(func, types, args, kwargs)
        self._made |= {id(tensor): tensor for tensor in _tensors(result)}
        return result


class Probe(NamedTuple):
    """What a kernel did on a few points.

    Attributes:
        gram: Its values, with their history in its parameters.
        held: The tensors of its own that it used.
        is_narrow: Whether any of it was coarser than float64.
        drops_history: Whether it made a Python number of a tensor that needs a gradient.
    """

    gram: Tensor
    held: list[Tensor]
    is_narrow: bool
    drops_history: bool

    def has_gradient(self) -> bool:
        """Whether no parameter's gradient is NaN, as under a square root at x = y."""
        learnt = [tensor for tensor in self.held if tensor.requires_grad]
        if not learnt:
            return True
        found = torch.autograd.grad(self.gram.sum(), learnt, retain_graph=True, allow_unused=True)
        return not any(each is not None and each.isnan().any() for each in found)


def probe(kernel: Kernel, x: Tensor, y: Tensor) -> Probe:
    """Run a kernel on the first points of x and y, which have no history."""
    points = torch.cat([x[:2], y[:2]])
    parts = members(kernel.with_bandwidth(1.0) if isinstance(kernel.bandwidth, str) else kernel)
    with Float64() as wide, _Watch(points) as watch:
        gram = mean(_some_values(member, points) for member in parts)
    return Probe(gram, list(watch.held.values()), wide.was_needed, watch.drops_history)


def _some_values(kernel: Kernel, points: Tensor) -> Tensor:
    # Watching is slow beside a small problem, and distances by themselves hold nothing.
    if type(kernel).gram is RadialKernel.gram and not has_tensor(kernel.bandwidth):
        return cast(RadialKernel, kernel).profile(1 - points.new_ones(len(points)).diag())
    return kernel.gram(points, points)


def probed(kernel: Kernel, arguments: Arguments) -> Probe:
    """A probe on points without history, so that any history of the result is the kernel's own."""
    x, y = arguments.x, arguments.y
    if is_transformed():  # The points cannot be read.
        x = y = torch.arange(1, 1 + 2 * x.shape[-1], dtype=x.dtype, device=x.device).view(2, -1)
    return probe(
        kernel, *(part[0].detach() if part.ndim == 3 else part.detach() for part in (x, y))
    )


def live_gram(kernel: Kernel, x: Tensor, y: Tensor) -> Tensor:
    """k(x, y) in float64, with its history in the kernel's bandwidths and parameters."""
    parts = members(kernel)
    with Float64():
        return mean(member.gram(x, y) for member in parts)


def require_pairwise(kernel: Kernel, x: Tensor, y: Tensor) -> None:
    """Refuse a kernel whose value at a pair is random, or depends on the other points."""
    points = torch.cat([x[:2], y[:2]])
    whole, part = live_gram(kernel, points, points), live_gram(kernel, points[:-1], points[1:])
    if (change := float((whole[:-1, 1:] - part).abs().max())) > 1e-6:
        raise InputError(
            f"{_RULE}, got {kernel!r}, whose value at a pair moved by {change:.2g} when it was "
            f"called again among other points. {_REMEDY}"
        )


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in _tensors(each)]
    return [value] if isinstance(value, Tensor) else []
