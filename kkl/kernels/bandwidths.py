"""What a bandwidth may be: a number, the median distance, a tensor, or a list."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kkl.arguments import Arguments, as_arguments
from kkl.clouds import ArrayInput, checked_pair
from kkl.derivatives import untracked
from kkl.errors import InputError, is_number
from kkl.numerics import median
from kkl.refusals import is_transformed, parameter_refusal

Bandwidth: TypeAlias = float | Literal["median"] | Tensor | Sequence[float | Tensor] | NDArray[Any]

# Beyond these, the square of a distance of a few bandwidths leaves float64.
SMALLEST_BANDWIDTH, LARGEST_BANDWIDTH = 1e-100, 1e100


def median_distance(
    x: ArrayInput,
    y: ArrayInput,
    x_weights: ArrayInput | None = None,
    y_weights: ArrayInput | None = None,
) -> float:
    """The bandwidth that `"median"` stands for.

    Args:
        x: Points of shape (n, d).
        y: Points of shape (m, d).
        x_weights: The weights of x, of shape (n,). They only leave out the points of weight 0.
        y_weights: The same for y, of shape (m,).

    Returns:
        The median distance between two distinct points of both clouds together.

    >>> median_distance([0.0, 1.0], [3.0])
    2.0
    """

    def of_pair(plain: Arguments) -> tuple[Tensor]:
        if plain.x.ndim == 3:
            raise InputError(
                f"x must have shape (n, d) for one bandwidth, got {tuple(plain.x.shape)}"
            )
        source, target = (cloud.support().points for cloud in checked_pair(*plain))
        return (source.new_tensor(median_bandwidth(source, target)),)

    return untracked(of_pair, as_arguments(x, y, x_weights, y_weights))[0].item()


def median_bandwidth(x: Tensor, y: Tensor) -> float:
    distance = median.median_distance(torch.cat([x, y]))
    if not SMALLEST_BANDWIDTH <= distance <= LARGEST_BANDWIDTH:
        raise InputError(
            "the median distance between the points must be from 1e-100 to 1e100 to serve as a "
            f"bandwidth, got {distance:.3g}. Rescale the data."
        )
    return distance


def checked_bandwidth(value: Any) -> Bandwidth:
    """The bandwidth, with any list as a tuple. A tensor stays itself, to follow its updates."""
    if _is_length(value) or (isinstance(value, str) and value == "median"):
        return value  # type: ignore[no-any-return]
    kept = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(kept, Sequence) and not isinstance(kept, str | bytes):
        kept = tuple(kept)
    entries = listed(kept)
    if not entries or not all(_is_length(each) or _is_scalar(each) for each in entries):
        raise InputError(
            'bandwidth must be a positive number (1e-100 to 1e100), "median", or a flat list or '
            f"tensor of such numbers, got {value!r}"
        )
    if not is_transformed():
        current_values(kept)
    return kept  # type: ignore[no-any-return]


def listed(bandwidth: Any) -> list[Any]:
    """The single bandwidths, of which those from a tensor keep its history."""
    if isinstance(bandwidth, Tensor):
        return list(bandwidth.unbind()) if bandwidth.ndim else [bandwidth]
    return list(bandwidth) if isinstance(bandwidth, tuple) else [bandwidth]


def has_tensor(bandwidth: Bandwidth) -> bool:
    if isinstance(bandwidth, tuple):
        return any(isinstance(each, Tensor) for each in bandwidth)
    return isinstance(bandwidth, Tensor)


def current_values(bandwidth: Bandwidth) -> float | tuple[float, ...]:
    """What a bandwidth other than "median" is now: a number, or a tuple of several."""
    values = tuple(_value(each) if isinstance(each, Tensor) else each for each in listed(bandwidth))
    return values if len(values) > 1 else values[0]


def _value(tensor: Tensor) -> float:
    tensor = tensor.detach()
    if is_transformed():
        parameter_refusal(tensor)  # Raises under `torch.vmap`, where there is no one value.
    value = float(tensor)
    if not _is_length(value):
        raise InputError(
            f"bandwidth must be a positive number (1e-100 to 1e100), got a tensor with {value!r}. "
            "To keep a learnt one positive, learn its logarithm: kkl.Gaussian(log_width.exp())"
        )
    return value


def _is_length(value: Any) -> bool:
    return is_number(value) and SMALLEST_BANDWIDTH <= float(value) <= LARGEST_BANDWIDTH


def _is_scalar(value: object) -> bool:
    return (
        isinstance(value, Tensor)
        and value.ndim == 0
        and not (value.is_complex() or value.dtype is torch.bool)
    )
