"""Point clouds from users' files. No row or column is dropped or added without a word."""

import sys
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkl.clouds import LARGEST_COORDINATE
from kkl.errors import InputError
from kkl.laws import Array
from kkl.reproduce.own_data.reading import arrays
from kkl.reproduce.own_data.reading.coordinates import (
    choose_columns,
    find_columns,
    quoted,
    some,
)
from kkl.reproduce.own_data.reading.layout import has_doubtful_mark
from kkl.reproduce.own_data.reading.options import ReadOptions, Request, require_room
from kkl.reproduce.own_data.reading.sheet import Sheet, SheetColumn
from kkl.reproduce.own_data.reading.text import read_text
from kkl.tables import column_order, fold

# Up to here, float64 counts exactly.
_MOST_ROWS = 2**53
_TEXT_OPTIONS = ("header", "delimiter", "decimal", "skip_lines", "encoding")


@dataclass(frozen=True, eq=False)
class PointFile:
    """What was read.

    Attributes:
        path: The file.
        points: Its coordinates in float64, of shape (n, d).
        weights: None unless the file has weights or counts.
        names: None unless the file gives every coordinate a name of its own.
        notes: All that was left out or assumed.
        counted: Whether the weights say how many rows each point stands for.
        lines: Each point's line, counted from 1, or None unless the file is text.
    """

    path: Path
    points: Array
    weights: Array | None
    names: tuple[str, ...] | None
    notes: tuple[str, ...]
    counted: bool = False
    lines: NDArray[np.intp] | None = None

    def describe(self) -> str:
        n, d = self.points.shape
        columns = "" if self.names is None else f", columns {some(self.names)}"
        shape = f"{n:,} point{'' if n == 1 else 's'} × {d:,} dimension{'' if d == 1 else 's'}"
        return "; ".join([f"{self.path}: {shape}{columns}", *self.notes])

    def written_out(self) -> "PointFile":
        """With each point as often as its count says."""
        if not self.counted or self.weights is None:
            return self
        require_room(self.path, self.weights.sum() * self.points.shape[1])
        points = self.points.repeat(self.weights.astype(np.intp), axis=0)
        return replace(self, points=points, weights=None, counted=False, lines=None)


def read_points(
    path: str | PathLike[str], options: ReadOptions | None = None, prefix: str = ""
) -> PointFile:
    """Read a file with one point a row: delimited text, .npy, .npz, .pt, .mat or .parquet.

    Args:
        path: The file.
        options: These settle what the file leaves open.
        prefix: It goes before the options that a refusal suggests.

    Returns:
        The points, with their weights, the columns' names and notes on what was left out.

    Raises:
        InputError: For a file that is damaged or ambiguous, with the option that settles it.
    """
    request = Request(Path(path), options or ReadOptions(), prefix)
    sheet = _read_sheet(request)
    notes, weights = list(sheet.notes), None
    spoken_for = find_columns(request, sheet, "ignore")
    if spoken_for:
        notes.append(f"left out {some([str(column) for column in spoken_for])}, as asked")
    counted = request.options.counts is not None
    for column in find_columns(request, sheet, "counts" if counted else "weights"):
        weights = _weights(request, sheet, column, counted)
        notes.append(
            f"{weights.sum():,.0f} rows by {column}" if counted else f"weights from {column}"
        )
        spoken_for.append(column)
    rest = [column for column in sheet.columns if column not in spoken_for]
    if request.options.columns in (None, "all"):
        chosen = choose_columns(request, sheet, rest, notes)
    else:
        chosen = [c for c in find_columns(request, sheet, "columns") if c not in spoken_for]
        if unchosen := [str(column) for column in rest if column not in chosen]:
            notes.append(f"left out {some(unchosen)}, as asked")
    if not chosen:
        raise request.refusal("; ".join(["no column of numbers is left", *notes]))
    points = np.column_stack(
        [_finite(request, sheet, column, LARGEST_COORDINATE) for column in chosen]
    )
    names = _names(chosen)
    return PointFile(request.path, points, weights, names, tuple(notes), counted, sheet.lines)


def idle_options(path: Path) -> tuple[str, ...]:
    """The options that mean nothing for a file of this format."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".parquet"):
        return (*_TEXT_OPTIONS, "array")
    return _TEXT_OPTIONS if suffix in arrays.LOADERS else ("array",)


def match_columns(first: PointFile, second: PointFile) -> PointFile:
    """`second`, with its columns matched to those of `first`: by name if they can be."""

    def mismatch(rule: str) -> InputError:
        return InputError(
            f"the two files must have {rule}, got\n  {first.describe()}\n  {second.describe()}\n"
            "Choose columns with columns=[NAME,NAME], or drop some with first.ignore=[NAME] "
            "or second.ignore=[NAME]."
        )

    if first.points.shape[1] != second.points.shape[1]:
        raise mismatch("the same dimension")
    try:
        order = column_order(first.names, second.names)
    except InputError:
        raise mismatch("the same column names, or none in common") from None
    if first.names == second.names or (order and order == sorted(order)):
        return second
    if order is None or second.names is None:
        return replace(second, notes=(*second.notes, "columns matched by position"))
    names = tuple(second.names[k] for k in order)
    notes = (*second.notes, "columns reordered to match by name")
    return replace(second, points=second.points[:, order], names=names, notes=notes)


def _read_sheet(request: Request) -> Sheet:
    suffix = request.path.suffix.lower()
    try:
        request.path.open("rb").close()
        if suffix == ".parquet":
            return arrays.read_parquet(request)
        return arrays.read_arrays(request) if suffix in arrays.LOADERS else read_text(request)
    except OSError as error:
        raise request.refusal(f"cannot be read ({error.strerror or error})") from error


def _finite(request: Request, sheet: Sheet, column: SheetColumn, most: float) -> Array:
    faults = np.flatnonzero(~(np.abs(column.values) <= most))
    if len(faults) == 0:
        return column.values
    row, cell = int(faults[0]), column.cells[faults[0]]
    more = f" ({len(faults) - 1:,} more in that column)" if len(faults) > 1 else ""
    got = "an empty cell" if sheet.lines is not None and pd.isna(cell) else repr(str(cell)[:40])
    is_large = np.isfinite(column.values[row])
    wanted = f"a number within ±{most:g}" if is_large else "a finite number"
    remedies = ["decimal=comma", "decimal=point"] if has_doubtful_mark(str(cell)) else []
    if sheet.lines is not None and not more:
        remedies.append(f"skip_lines=[{sheet.lines[row]}]")
        if row == 0 and column.name is None:
            remedies.append("header=true")
    raise request.refusal(
        f"{sheet.place(row)}, {column}: expected {wanted}, got {got}{more}",
        *remedies,
        f"ignore=[{quoted(column.key)}]",
    )


def _weights(request: Request, sheet: Sheet, column: SheetColumn, counted: bool) -> Array:
    weights = np.array(_finite(request, sheet, column, sys.float_info.max))
    rule = "a count must be a whole number from 0" if counted else "a weight must be 0 or more"
    faults = np.flatnonzero((weights < 0) | (counted & (weights != weights.round())))
    if len(faults):
        raise request.refusal(
            f"{sheet.place(faults[0])}, {column}: {rule}, got {weights[faults[0]]}"
        )
    if weights.max() == 0:
        raise request.refusal(f"{column}: some value must be above 0, got only zeros")
    if counted and weights.sum() > _MOST_ROWS:
        cause = f"{column}: counts may add up to {_MOST_ROWS:.2g}, got {weights.sum():.2g}"
        raise request.refusal(cause, f"weights={quoted(column.key)}")
    return weights


def _names(columns: list[SheetColumn]) -> tuple[str, ...] | None:
    names = tuple((column.name or "").removeprefix("#") for column in columns)
    is_numbered = names == tuple(map(str, range(len(names))))
    is_distinct = len(set(map(fold, names))) == len(names)
    return names if all(names) and is_distinct and not is_numbered else None
