"""Columns from NumPy's .npy and .npz files. Nothing is ever unpickled."""

import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kkl.reproduce.own_data.read_options import Request
from kkl.reproduce.own_data.sheet import Column, Sheet

SUFFIXES = (".npy", ".npz")


def read_arrays(request: Request) -> Sheet:
    """The file's one array, or the one chosen. In an .npz, `weights` may name another."""
    arrays = _load(request)
    options, notes = request.options, []
    others = [name for name in arrays if name != options.weights] or list(arrays)
    name = options.array if options.array is not None and "" not in arrays else None
    if name is None and len(others) == 1:
        name = others[0]
    if name is None or name not in arrays:
        held = ", ".join(f"{key!r} {array.shape}" for key, array in arrays.items()) or "nothing"
        wanted = "one array of points" if name is None else f"an array {name!r}"
        raise request.refusal(f"expected {wanted}, found {held}", "array=NAME")
    if unused := [other for other in others if other != name]:
        notes.append(f"read the array {name!r}, and not {', '.join(map(repr, unused))}")
    array = arrays[name]
    named: list[tuple[str | None, NDArray[Any]]]
    if array.dtype.names and array.ndim == 1:
        named = [(field, array[field]) for field in array.dtype.names]
    elif array.ndim == 1:
        named = [(None, array)]
        notes.append(f"read the shape {array.shape} as {len(array):,} points on a line")
    elif array.ndim == 2:
        named = [(None, column) for column in array.T]
    else:
        raise request.refusal(
            f"points must have the shape (n, d), got {array.shape}; reshape(n, -1) flattens images"
        )
    if len(array) == 0 or not named:
        raise request.refusal(f"expected at least one point, got the shape {array.shape}")
    if options.weights in arrays and options.weights != name:
        named.append((str(options.weights), arrays[str(options.weights)]))
    return Sheet([_column(request, k, *pair, len(array)) for k, pair in enumerate(named)], notes)


def _load(request: Request) -> dict[str, NDArray[Any]]:
    try:
        with request.path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"": loaded}
            return {name: np.asarray(loaded[name]) for name in loaded}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise request.refusal(
            "expected arrays of numbers written by numpy.save or numpy.savez, but the file is "
            "damaged, of another kind, or holds pickled objects, which are never loaded"
        ) from error


def _column(
    request: Request, position: int, name: str | None, cells: NDArray[Any], length: int
) -> Column:
    if cells.shape != (length,):
        raise request.refusal(f"{name!r} must have the shape ({length},), got {cells.shape}")
    if cells.dtype.kind == "c":
        raise request.refusal(f"coordinates must be real numbers, got {cells.dtype}")
    is_real = cells.dtype.kind in "biuf"
    values = cells.astype(np.float64) if is_real else np.full(length, np.nan)
    return Column(position, name, cells, values)
