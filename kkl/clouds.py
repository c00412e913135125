"""Weighted point clouds, and the checks that turn users' arrays into them."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kkl.errors import InputError
from kkl.tables import column_names, column_order

ArrayInput: TypeAlias = Tensor | ArrayLike

# Beyond these, the square of a distance leaves float64.
SMALLEST_SCALE, LARGEST_COORDINATE = 1e-140, 1e150


class Cloud(NamedTuple):
    """Finite float64 points of shape (n, d), and n weights that sum to 1.

    In a batch of clouds, both have one more axis in front.
    """

    points: Tensor
    weights: Tensor

    def detach(self) -> "Cloud":
        return Cloud(self.points.detach(), self.weights.detach())

    def support(self) -> "Cloud":
        """This cloud without its points of weight 0."""
        if self.weights.count_nonzero().item() == self.weights.numel():
            return self
        held = self.weights > 0
        return Cloud(self.points[held], self.weights[held])

    def unbind(self) -> list["Cloud"]:
        """The clouds of a batch."""
        return [Cloud(*parts) for parts in zip(self.points, self.weights, strict=True)]


def as_tensor(values: ArrayInput, name: str, device: torch.device | None = None) -> Tensor:
    """Real numbers as a float64 tensor. A tensor keeps its device and its autograd history."""
    if isinstance(values, Tensor):
        if values.is_complex():
            raise InputError(f"{name} must hold real numbers, got {values.dtype}")
        return values if values.dtype is torch.float64 else values.double()
    if np.ma.is_masked(values):
        raise InputError(f"{name} must have no missing values, got a masked array")
    try:
        if np.iscomplexobj(values):
            raise TypeError("found complex numbers")
        # A copy, as torch takes neither read-only arrays nor negative strides.
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    return torch.from_numpy(array).to(device)


def shaped_points(
    points: ArrayInput, name: str, device: torch.device | None = None, *, batch: bool = False
) -> Tensor:
    """Points of shape (n, d), or (B, n, d) if `batch` allows it. Their values are not read."""
    tensor = as_tensor(points, name, device)
    if not 1 <= tensor.ndim <= (3 if batch else 2) or tensor.numel() == 0:
        shapes = "(n, d) or (B, n, d) with B, n, d ≥ 1" if batch else "(n, d) with n, d ≥ 1"
        raise InputError(f"{name} must have shape {shapes}, got shape {tuple(tensor.shape)}")
    return tensor[:, None] if tensor.ndim == 1 else tensor


def shaped_weights(
    weights: ArrayInput | None, points: Tensor, name: str, *, batch: bool = False
) -> Tensor | None:
    """Weights of shape (n,), or (B, n) if `batch` allows it. Their values are not read."""
    if weights is None:
        return None
    tensor, count = as_tensor(weights, f"{name}_weights").to(points.device), points.shape[-2]
    if not 1 <= tensor.ndim <= (2 if batch else 1) or tensor.shape[-1] != count or not len(tensor):
        shapes = f"({count},) or (B, {count})" if batch else f"({count},)"
        raise InputError(
            f"{name}_weights must have shape {shapes}, one per point, "
            f"got shape {tuple(tensor.shape)}"
        )
    return tensor


def magnitude(points: Tensor) -> float:
    """The largest absolute coordinate, which is NaN if any is."""
    low, high = points.aminmax()
    return max(-low.item(), high.item())


def checked_cloud(points: Tensor, weights: Tensor | None, name: str) -> Cloud:
    """The cloud or batch of these shaped tensors, if their values make one."""
    _checked_magnitude(points, name)
    return _weighted(points, weights, name)


def _checked_magnitude(points: Tensor, name: str) -> float:
    if (largest := magnitude(points)) <= LARGEST_COORDINATE:
        return largest
    index = (~(points.abs() <= LARGEST_COORDINATE)).nonzero()[0].tolist()
    value = points[tuple(index)].item()
    if not math.isfinite(value):
        raise InputError(f"{name} must be finite, got {value} at {name}{index}")
    raise InputError(
        f"{name} must lie within ±{LARGEST_COORDINATE:g} for float64 to square its distances, "
        f"got {value} at {name}{index}. Rescale the data, or drop that row."
    )


def _weighted(points: Tensor, weights: Tensor | None, name: str) -> Cloud:
    if weights is not None:
        invalid = ~(weights.isfinite() & (weights >= 0))
        if invalid.any():
            index = invalid.nonzero()[0].tolist()
            raise InputError(
                f"{name}_weights must be finite and not negative, got "
                f"{weights[tuple(index)].item()} at index {', '.join(map(str, index))}"
            )
        if not weights.any(-1).all():
            raise InputError(f"{name}_weights must have a sum above 0, got only zeros")
    return Cloud(points, normalised(weights, points))


def normalised(weights: Tensor | None, points: Tensor) -> Tensor:
    """The weights of these points with a sum of 1, equal by default."""
    if weights is None:
        return points.new_full(points.shape[:-1], 1 / points.shape[-2])
    weights = weights / weights.detach().amax(-1, keepdim=True)  # so that the sum cannot overflow
    return weights / weights.sum(-1, keepdim=True)


def as_points(points: ArrayInput, name: str = "x", device: torch.device | None = None) -> Tensor:
    """Checked points of shape (n, d). A flat array is n points on a line."""
    return as_cloud(points, None, name, device).points


def as_cloud(
    points: ArrayInput,
    weights: ArrayInput | None = None,
    name: str = "x",
    device: torch.device | None = None,
) -> Cloud:
    """Checked points with normalised weights, equal by default. Arrays go to `device`."""
    tensor = shaped_points(points, name, device)
    return checked_cloud(tensor, shaped_weights(weights, tensor, name), name)


def require_same_space(x: Tensor, y: Tensor) -> None:
    if x.shape[-1] != y.shape[-1]:
        raise InputError(
            f"x and y must have the same dimension, got shapes {tuple(x.shape)} and "
            f"{tuple(y.shape)}"
        )
    if x.device != y.device:
        raise InputError(f"x and y must be on the same device, got {x.device} and {y.device}")


def require_mass(cloud: Cloud, result: str = "the Wasserstein gradient", name: str = "x") -> None:
    """Refuse points of weight 0, at which a solver that leaves them out would report 0."""
    if not cloud.weights.all():
        index = ", ".join(map(str, (cloud.weights == 0).nonzero()[0].tolist()))
        raise InputError(
            f"{result} needs {name}_weights above 0, got 0 at index {index}. Drop such points."
        )


def require_scale(x: Tensor, y: Tensor) -> None:
    """Refuse a pair, or a batch with a pair, so small that every squared distance would be 0."""
    scales = torch.maximum(x.abs().amax((-2, -1)), y.abs().amax((-2, -1)))
    scale = scales.where(scales > 0, 1).min().item()
    if scale < SMALLEST_SCALE:
        raise InputError(
            f"x and y must have a coordinate of at least {SMALLEST_SCALE:g} for float64 to square "
            f"their distances, got none above {scale:.3g}. Rescale the data."
        )


def as_pair(
    x: ArrayInput,
    y: ArrayInput,
    x_weights: ArrayInput | None = None,
    y_weights: ArrayInput | None = None,
) -> tuple[Cloud, Cloud]:
    """Two checked clouds in one space."""
    first, second = shaped_pair(x, y)
    a, b = shaped_weights(x_weights, first, "x"), shaped_weights(y_weights, second, "y")
    return checked_pair(first, a, second, b)


def shaped_pair(x: ArrayInput, y: ArrayInput, *, batch: bool = False) -> tuple[Tensor, Tensor]:
    """Points in one space. An array joins a tensor's device, and y's columns follow those of x."""
    device = next((points.device for points in (x, y) if isinstance(points, Tensor)), None)
    order = column_order(column_names(x), column_names(y))
    x, y = shaped_points(x, "x", device, batch=batch), shaped_points(y, "y", device, batch=batch)
    require_same_space(x, y)
    return x, y if order is None else y[:, order]


def checked_pair(x: Tensor, a: Tensor | None, y: Tensor, b: Tensor | None) -> tuple[Cloud, Cloud]:
    """The clouds of shaped points x and y, with weights a and b."""
    largest = max(_checked_magnitude(x, "x"), _checked_magnitude(y, "y"))
    if largest < SMALLEST_SCALE or x.ndim == 3:
        require_scale(x, y)
    return _weighted(x, a, "x"), _weighted(y, b, "y")
