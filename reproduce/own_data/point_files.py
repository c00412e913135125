"""Point clouds from users' files. No row or column is dropped or added without a word."""

import re
import unicodedata
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kkl.errors import InputError
from kkl.reproduce.own_data import arrays
from kkl.reproduce.own_data.delimited import read_delimited
from kkl.reproduce.own_data.numerals import is_missing, is_quantity
from kkl.reproduce.own_data.read_options import ColumnKey, ReadOptions, Request
from kkl.reproduce.own_data.sheet import Column, Sheet

_INDEX_NAME = re.compile(r"|#|unnamed: \d+|level_\d+|\.\.\.1|(.*[_ .])?(id|index|idx|row|no\.?|nr)")
_LABEL_NAMES = ("label", "labels", "class", "target", "cluster")
_WEIGHT_NAMES = ("weight", "weights")


@dataclass(frozen=True, eq=False)
class PointFile:
    """What was read. `names` is None unless the file gives every coordinate a name of its own."""

    path: Path
    points: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    names: tuple[str, ...] | None
    notes: tuple[str, ...]

    def describe(self) -> str:
        n, d = self.points.shape
        columns = "" if self.names is None else f", columns {_some(self.names)}"
        shape = f"{n:,} point{'s' * (n != 1)} × {d:,} dimension{'s' * (d != 1)}"
        return "; ".join([f"{self.path}: {shape}{columns}", *self.notes])


def read_points(
    path: str | PathLike[str], options: ReadOptions | None = None, prefix: str = ""
) -> PointFile:
    """Read .npy, .npz or delimited text, with one point a row.

    Raises:
        InputError: for a file that is damaged or ambiguous, with the option that settles it.
    """
    request = Request(Path(path), options or ReadOptions(), prefix)
    is_array = request.path.suffix.lower() in arrays.SUFFIXES
    try:
        sheet = arrays.read_arrays(request) if is_array else read_delimited(request)
    except OSError as error:
        raise request.refusal(f"cannot be read ({error.strerror or error})") from error
    notes, weights = list(sheet.notes), None
    spoken_for = _find_all(request, sheet, "ignore")
    if spoken_for:
        notes.append(f"left out {_some([str(column) for column in spoken_for])}, as asked")
    for column in _find_all(request, sheet, "weights"):
        weights = _weights(request, sheet, column)
        notes.append(f"weights from {column}")
        spoken_for.append(column)
    rest = [column for column in sheet.columns if column not in spoken_for]
    if request.options.columns in (None, "all"):
        chosen = _choose(request, sheet, rest, notes)
    else:
        chosen = [c for c in _find_all(request, sheet, "columns") if c not in spoken_for]
        if unchosen := [str(column) for column in rest if column not in chosen]:
            notes.append(f"left out {_some(unchosen)}, as asked")
    if not chosen:
        raise request.refusal("; ".join(["no column of numbers is left", *notes]))
    points = np.column_stack([_finite(request, sheet, column) for column in chosen])
    return PointFile(request.path, points, weights, _names(chosen), tuple(notes))


def match_columns(first: PointFile, second: PointFile) -> PointFile:
    """`second`, with its columns matched to those of `first`: by name if they can be."""
    d, other = first.points.shape[1], second.points.shape[1]
    ours, theirs = ([_fold(name) for name in file.names or ()] for file in (first, second))
    if ours and second.names and sorted(ours) == sorted(theirs):
        if ours == theirs:
            return second
        order = [theirs.index(name) for name in ours]
        names = tuple(second.names[k] for k in order)
        notes = (*second.notes, "columns reordered to match by name")
        return replace(second, points=second.points[:, order], names=names, notes=notes)
    if d != other or set(ours) & set(theirs):
        rule = "the same dimension" if d != other else "the same column names, or none in common"
        raise InputError(
            f"the two files must have {rule}, got\n  {first.describe()}\n  {second.describe()}\n"
            "Choose columns with columns=[NAME,NAME], or drop some with first.ignore=[NAME] "
            "or second.ignore=[NAME]."
        )
    if ours or theirs:
        return replace(second, notes=(*second.notes, "columns matched by position"))
    return second


def _choose(
    request: Request, sheet: Sheet, columns: list[Column], notes: list[str]
) -> list[Column]:
    """The columns of numbers, less a saved index. Adds to `notes` what it leaves out."""
    chosen = []
    for column in columns:
        if _is_text(column):
            is_empty = not any(map(str, column.cells))
            notes.append(f"left out {column}, which {'is empty' if is_empty else 'holds text'}")
        else:
            chosen.append(column)
    if request.options.columns == "all" or len(chosen) == 1:
        return chosen
    for column in list(chosen):
        values, name = column.values, _fold(column.name or "")
        if column.name is None and (column.position > 0 or sheet.lines is None):
            continue
        is_whole = bool((values == np.round(values)).all())
        is_count = len(values) > 3 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        is_index_name = column.name is not None and bool(_INDEX_NAME.fullmatch(name))
        settle = (f"ignore=[{_quoted(column.key)}]", "columns=all")
        if is_index_name and is_whole and (name or column.position == 0):
            chosen.remove(column)
            notes.append(f"left out {column}, which is a row index")
        elif is_count and column.position == 0:
            raise request.refusal(f"{column} counts the rows: an index or a coordinate", *settle)
        elif column.name == "" and np.isfinite(values).all():
            raise request.refusal(f"{column} has no name, and may not be a coordinate", *settle)
        elif name in _LABEL_NAMES and is_whole:
            raise request.refusal(f"{column} may hold class labels or a coordinate", *settle)
        elif name in _WEIGHT_NAMES and request.options.weights is None:
            cause = f"{column} may hold the points' weights or a coordinate"
            raise request.refusal(cause, f"weights={column.key}", *settle)
    return chosen


def _is_text(column: Column) -> bool:
    """Whether it holds labels or nothing, rather than numbers that are damaged or have units."""
    if not np.isnan(column.values).all():
        return False
    cells = {str(cell) for cell in column.cells} - {""}
    return not cells or not all(is_missing(cell) or is_quantity(cell) for cell in cells)


def _find_all(request: Request, sheet: Sheet, option: str) -> list[Column]:
    keys: tuple[ColumnKey, ...] | ColumnKey | None = getattr(request.options, option)
    found: list[Column] = []
    for key in () if keys is None else keys if isinstance(keys, tuple) else (keys,):
        matches = [column for column in sheet.columns if column.name == str(key)]
        matches = matches or [
            c for c in sheet.columns if c.name and _fold(c.name) == _fold(str(key))
        ]
        if not matches and isinstance(key, int):
            matches = [column for column in sheet.columns if column.position == key]
        if len(matches) != 1 or matches[0] in found:
            keys_there = _some([column.key for column in sheet.columns], most=20)
            raise request.refusal(
                f"{option} must name one of its columns ({keys_there}) once, got {key!r}. "
                f"An option for one file alone is spelt first.{option}= or second.{option}="
            )
        found += matches
    return found


def _finite(request: Request, sheet: Sheet, column: Column) -> NDArray[np.float64]:
    faults = np.flatnonzero(~np.isfinite(column.values))
    if len(faults) == 0:
        return column.values
    row, cell = int(faults[0]), str(column.cells[faults[0]])
    more = f" ({len(faults) - 1:,} more in that column)" if len(faults) > 1 else ""
    got = repr(cell[:40]) if cell else "an empty cell"
    remedies = [f"skip_lines=[{sheet.lines[row]}]"] if sheet.lines and not more else []
    if sheet.lines and row == 0 and column.name is None and not more:
        remedies.append("header=true")
    raise request.refusal(
        f"{sheet.place(row)}, {column}: expected a finite number, got {got}{more}",
        *remedies,
        f"ignore=[{_quoted(column.key)}]",
    )


def _weights(request: Request, sheet: Sheet, column: Column) -> NDArray[np.float64]:
    weights = _finite(request, sheet, column)
    if weights.min() < 0:
        place = sheet.place(int(weights.argmin()))
        raise request.refusal(f"{place}, {column}: a weight must be 0 or more, got {weights.min()}")
    if weights.max() == 0:
        raise request.refusal(f"{column}: some weight must be above 0, got only zeros")
    return weights


def _names(columns: list[Column]) -> tuple[str, ...] | None:
    names = tuple((column.name or "").removeprefix("#") for column in columns)
    is_numbered = names == tuple(map(str, range(len(names))))
    is_distinct = len(set(map(_fold, names))) == len(names)
    return names if all(names) and is_distinct and not is_numbered else None


def _fold(name: str) -> str:
    # An apostrophe is how a CSV file marks a name such as "=x" as text.
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("'")


def _quoted(key: str) -> str:
    """`key` as Hydra's command line reads it."""
    return key if re.fullmatch(r"\w+", key, re.ASCII) else repr(key)


def _some(names: tuple[str, ...] | list[str], most: int = 8) -> str:
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "…", names[-1]])
