"""Weighted point clouds, and the checks that turn users' arrays into them."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from kkl.errors import InputError

ArrayInput: TypeAlias = Tensor | ArrayLike


class Cloud(NamedTuple):
    """Finite float64 points of shape (n, d), and n weights that sum to 1."""

    points: Tensor
    weights: Tensor

    def detach(self) -> "Cloud":
        return Cloud(self.points.detach(), self.weights.detach())


def as_tensor(values: ArrayInput, name: str, device: torch.device | None = None) -> Tensor:
    """Real numbers as a float64 tensor. A tensor keeps its device and its autograd history."""
    if isinstance(values, Tensor):
        if values.is_complex():
            raise InputError(f"{name} must hold real numbers, got {values.dtype}")
        return values.to(torch.float64)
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


def as_points(points: ArrayInput, name: str = "x", device: torch.device | None = None) -> Tensor:
    """Checked points of shape (n, d). A flat array is n points on a line."""
    tensor = as_tensor(points, name, device)
    if tensor.ndim not in (1, 2) or tensor.numel() == 0:
        raise InputError(
            f"{name} must have shape (n, d) with n, d ≥ 1, got shape {tuple(tensor.shape)}"
        )
    if tensor.ndim == 1:
        tensor = tensor[:, None]
    # The sum is the quicker test, but it may overflow.
    if not (math.isfinite(tensor.detach().sum()) or tensor.isfinite().all()):
        row, column = (~tensor.isfinite()).nonzero()[0].tolist()
        raise InputError(
            f"{name} must be finite, got {tensor[row, column].item()} at {name}[{row}, {column}]"
        )
    return tensor


def as_cloud(
    points: ArrayInput,
    weights: ArrayInput | None = None,
    name: str = "x",
    device: torch.device | None = None,
) -> Cloud:
    """Checked points with normalised weights, equal by default. Arrays go to `device`."""
    tensor = as_points(points, name, device)
    count = len(tensor)
    if weights is None:
        return Cloud(tensor, tensor.new_full((count,), 1 / count))
    label = f"{name}_weights"
    masses = as_tensor(weights, label).to(tensor.device)
    if masses.shape != (count,):
        raise InputError(
            f"{label} must have shape ({count},), one per point, got shape {tuple(masses.shape)}"
        )
    invalid = ~(masses.isfinite() & (masses >= 0))
    if invalid.any():
        index = int(invalid.nonzero()[0])
        raise InputError(
            f"{label} must be finite and not negative, got {masses[index].item()} at index {index}"
        )
    if not masses.any():
        raise InputError(f"{label} must have a sum above 0, got only zeros")
    masses = masses / masses.detach().max()  # so that the sum cannot overflow
    return Cloud(tensor, masses / masses.sum())


def require_same_space(x: Tensor, y: Tensor) -> None:
    if x.shape[1] != y.shape[1]:
        raise InputError(
            f"x and y must have the same dimension, got shapes {tuple(x.shape)} and "
            f"{tuple(y.shape)}"
        )
    if x.device != y.device:
        raise InputError(f"x and y must be on the same device, got {x.device} and {y.device}")


def as_pair(
    x: ArrayInput,
    y: ArrayInput,
    x_weights: ArrayInput | None = None,
    y_weights: ArrayInput | None = None,
) -> tuple[Cloud, Cloud]:
    """Two checked clouds in one space. An array joins the device of a tensor."""
    device = next((points.device for points in (x, y) if isinstance(points, Tensor)), None)
    source, target = as_cloud(x, x_weights, "x", device), as_cloud(y, y_weights, "y", device)
    require_same_space(source.points, target.points)
    return source, target
