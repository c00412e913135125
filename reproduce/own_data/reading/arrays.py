"""Columns from the binary files of NumPy, PyTorch, MATLAB and Parquet. None of them runs code."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet
import scipy.io
import scipy.sparse
import torch
from numpy.typing import NDArray

from kkl.errors import InputError, unknown
from kkl.reproduce.own_data.reading.options import Request, require_room
from kkl.reproduce.own_data.reading.sheet import Sheet, SheetColumn

Arrays = dict[str, NDArray[Any]]
NamedCells = list[tuple[str | None, NDArray[Any]]]


def _numpy(path: Path) -> Arrays:
    require_room(path, _unpacked_bytes(path) / 8)
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": np.asarray(loaded)}
    with loaded:
        return {name: np.asarray(loaded[name]) for name in loaded}


def _torch(path: Path) -> Arrays:
    require_room(path, _unpacked_bytes(path) / 8)
    # The format holds a pickle. This reads it with torch's own restricted reader, which builds
    # tensors and plain containers, and refuses whatever else the file asks it to call.
    loaded = torch.load(path, map_location="cpu", weights_only=True)
    held = loaded if isinstance(loaded, Mapping) else {"": loaded}
    tensors = {str(name): one for name, one in held.items() if isinstance(one, torch.Tensor)}
    require_room(path, sum(one.numel() for one in tensors.values()))
    return {
        name: (one if one.is_complex() else one.double()).to_dense().numpy(force=True)
        for name, one in tensors.items()
    }


def _matlab(path: Path) -> Arrays:
    numeric = {
        name: math.prod(shape)
        for name, shape, kind in scipy.io.whosmat(path)
        if kind not in ("char", "cell", "struct", "object", "function", "opaque")
    }
    require_room(path, sum(numeric.values()))
    loaded = scipy.io.loadmat(path, variable_names=list(numeric))
    dense = {k: v.toarray() if scipy.sparse.issparse(v) else v for k, v in loaded.items()}
    # MATLAB has no flat arrays: it keeps a list as one row.
    return {name: dense[name][0] if len(dense[name]) == 1 else dense[name] for name in numeric}


LOADERS: dict[str, Callable[[Path], Arrays]] = {
    ".npy": _numpy,
    ".npz": _numpy,
    ".pt": _torch,
    ".pth": _torch,
    ".mat": _matlab,
}
_EXPECTED: dict[object, str] = {
    _numpy: "arrays from numpy.save or numpy.savez. Any pickled objects are never loaded",
    _torch: "a tensor or a dict of tensors from torch.save. Other objects are never loaded",
    _matlab: "matrices that MATLAB saved with -v7 or older",
}


def read_arrays(request: Request) -> Sheet:
    """The file's one array, or the one chosen. `weights` or `counts` may name another."""
    load, options, notes = LOADERS[request.path.suffix.lower()], request.options, []
    with _expecting(request, _EXPECTED[load]):
        arrays = load(request.path)
    require_room(request.path, sum(array.size for array in arrays.values()))
    masses = options.weights if options.counts is None else options.counts
    others = [name for name in arrays if name != masses] or list(arrays)
    name = _choose_array(request, arrays, others)
    if unused := [other for other in others if other != name]:
        notes.append(f"read the array {name!r}, and not {', '.join(map(repr, unused))}")
    array = arrays[name]
    if array.ndim not in (1, 2) or array.size == 0:
        raise request.refusal(
            f"expected at least one point in the shape (n, d), got {array.shape}; "
            "reshape(n, -1) flattens images"
        )
    named: NamedCells
    if array.dtype.names:
        named = [(field, array[field]) for field in array.dtype.names]
    else:
        named = [(None, column) for column in array.reshape(len(array), -1).T]
        if array.ndim == 1:
            notes.append(f"read a flat array as {len(array):,} points on a line")
    if masses in arrays and masses != name:
        named.append((str(masses), np.atleast_1d(arrays[str(masses)].squeeze())))
    return _sheet(request, named, notes)


def read_parquet(request: Request) -> Sheet:
    """A column of lists, such as embeddings, gives one column for each of their entries."""
    with _expecting(request, "a Parquet file whose lists, if any, have one length"):
        about = pyarrow.parquet.read_metadata(request.path)
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = (group.column(k) for group in groups for k in range(group.num_columns))
        require_room(request.path, sum(chunk.num_values for chunk in chunks))
        frame = pd.read_parquet(request.path)
        # An index with a name is a column that pandas has set aside, and is judged as any other.
        if any(frame.index.names):
            frame = frame.reset_index()
        named: NamedCells = []
        for name, series in frame.items():
            if len(series) and isinstance(series.iloc[0], np.ndarray):
                entries = np.stack(series.to_list()).T
                named += [(f"{name}_{k}", cells) for k, cells in enumerate(entries)]
            else:
                named.append((str(name), series.to_numpy()))
    if frame.empty:
        raise request.refusal(f"expected at least one point, got the shape {frame.shape}")
    return _sheet(request, named, [])


def _choose_array(request: Request, arrays: Arrays, others: list[str]) -> str:
    asked = None if "" in arrays else request.options.array
    if asked is not None and asked not in arrays:
        raise unknown(f"array in {request.path}:", asked, arrays)
    if asked is None and len(others) != 1:
        held = ", ".join(f"{key!r} {array.shape}" for key, array in arrays.items()) or "none"
        raise request.refusal(f"expected one array of points, found {held}", "array=NAME")
    return others[0] if asked is None else asked


def _sheet(request: Request, named: NamedCells, notes: list[str]) -> Sheet:
    length = len(named[0][1])
    for name, cells in named:
        if cells.shape != (length,):
            raise request.refusal(f"{name!r} must have the shape ({length},), got {cells.shape}")
        if cells.dtype.kind == "c":
            raise request.refusal(f"coordinates must be real numbers, got {cells.dtype}")
    return Sheet([SheetColumn.of(position, *pair) for position, pair in enumerate(named)], notes)


def _unpacked_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


@contextmanager
def _expecting(request: Request, expected: str) -> Iterator[None]:
    """Each library has errors of its own, of almost any class, for a file that it cannot read."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        raise request.refusal(f"is damaged or of another kind. Expected {expected}") from error
