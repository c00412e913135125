"""Which columns of a sheet are coordinates. Every column that is left out gets a note."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkl.errors import unknown
from kkl.reproduce.own_data.reading.layout import NUMBER_LIKE
from kkl.reproduce.own_data.reading.options import ColumnKey, Request
from kkl.reproduce.own_data.reading.sheet import Sheet, SheetColumn
from kkl.tables import fold

# What pandas and R call an index that had no name, then what people call one, or else a quantity.
_NO_NAME = re.compile(r"|unnamed: \d+|level_\d+|\.\.\.1")
_IDENTIFIER = re.compile(r"#|index|(.*[_ .])?(id|idx)")
_MAYBE_INDEX = re.compile(r"(.*[_ .])?(index|row|no\.?|nr)")
_LABEL_NAMES = ("label", "labels", "class", "target", "cluster")
_WEIGHT_NAMES = ("weight", "weights")
_SUMMARY = re.compile(r"(.* )?(total|sum|mean|average)s?:?", re.I)


def find_columns(request: Request, sheet: Sheet, option: str) -> list[SheetColumn]:
    """The columns that an option names."""
    keys: tuple[ColumnKey, ...] | ColumnKey | None = getattr(request.options, option)
    found: list[SheetColumn] = []
    for key in () if keys is None else keys if isinstance(keys, tuple) else (keys,):
        matches = [column for column in sheet.columns if column.name == str(key)]
        matches = matches or [c for c in sheet.columns if c.name and fold(c.name) == fold(str(key))]
        if not matches and isinstance(key, int):
            matches = [column for column in sheet.columns if column.position == key]
        if not matches:
            error = unknown(f"column in {option}:", key, [c.key for c in sheet.columns])
            raise request.refusal(
                f"{str(error)[:500]}. An option for one file alone is spelt first.{option}= or "
                f"second.{option}="
            )
        if len(matches) > 1 or matches[0] in found:
            raise request.refusal(f"{option} must name each column once, got {key!r} for two")
        found += matches
    return found


def choose_columns(
    request: Request, sheet: Sheet, columns: list[SheetColumn], notes: list[str]
) -> list[SheetColumn]:
    """The columns of numbers, less an index and a sampler's diagnostics. Adds to `notes`."""
    texts = [column for column in columns if _is_text(sheet, column)]
    for column in texts:
        is_empty = pd.isna(column.cells).all()
        notes.append(f"left out {column}, which {'is empty' if is_empty else 'holds text'}")
    chosen = [column for column in columns if column not in texts]
    if request.options.columns == "all":
        return chosen
    for column in texts:
        last = str(column.cells[-1])
        if sheet.lines is not None and _SUMMARY.fullmatch(last) and last not in column.cells[:-1]:
            cause = f"line {sheet.lines[-1]} is labelled {last!r}, and may be no point"
            raise request.refusal(cause, f"skip_lines=[{sheet.lines[-1]}]", "columns=all")
    if any(column.name == "lp__" for column in chosen):
        sampler = [column.key for column in chosen if column.key.endswith("__")]
        notes.append(f"left out Stan's diagnostics {', '.join(sampler)}")
        chosen = [column for column in chosen if column.key not in sampler]
    flags = [column for column in chosen if column.cells.dtype == bool and column.name]
    if 0 < len(flags) < len(chosen):
        listed = some([str(column) for column in flags])
        notes.append(f"left out {listed} of True and False, which columns= reads as 1 and 0")
        chosen = [column for column in chosen if column not in flags]
    if len(chosen) == 1:
        return chosen
    return [column for column in chosen if _is_coordinate(request, sheet, column, notes)]


def _is_coordinate(request: Request, sheet: Sheet, column: SheetColumn, notes: list[str]) -> bool:
    """A name alone makes no index: its values must tell the rows apart as an index does."""
    values, name, is_first = column.values, fold(column.name or ""), column.position == 0
    if column.name is None and not (is_first and sheet.lines is not None):
        return True
    settle = (f"ignore=[{quoted(column.key)}]", "columns=all")
    if name in _WEIGHT_NAMES and request.options.weights is None:
        cause = f"{column} may hold the points' weights or a coordinate"
        raise request.refusal(cause, f"weights={column.key}", *settle)
    is_whole = np.isfinite(values).all() and np.array_equal(values, values.round())
    if column.name == "" and not (is_whole and is_first) and np.isfinite(values).all():
        raise request.refusal(f"{column} has no name, and may not be a coordinate", *settle)
    if not is_whole:
        return True
    is_distinct = len(np.unique(values)) == len(values)
    counts_rows = is_distinct and values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    if (
        (column.name is not None and _NO_NAME.fullmatch(name))
        or (_IDENTIFIER.fullmatch(name) and is_distinct)
        or (_MAYBE_INDEX.fullmatch(name) and counts_rows)
    ):
        notes.append(f"left out {column}, which is a row index")
        return False
    if _IDENTIFIER.fullmatch(name) or name in _LABEL_NAMES:
        raise request.refusal(f"{column} may hold labels or a coordinate", *settle)
    if len(values) > 3 and counts_rows and (np.diff(values) == 1).all():
        if is_first:
            raise request.refusal(f"{column} counts the rows: an index or a coordinate", *settle)
        notes.append(f"{column} counts the rows, and is read as a coordinate")
    elif _MAYBE_INDEX.fullmatch(name) and is_distinct:
        notes.append(f"{column} does not count the rows, and is read as a coordinate")
    return True


def _is_text(sheet: Sheet, column: SheetColumn) -> bool:
    """Whether it holds labels or nothing, rather than numbers that are damaged or have units."""
    is_binary_number = sheet.lines is None and column.cells.dtype.kind == "f"
    if is_binary_number or not np.isnan(column.values).all():
        return False
    cells = [str(cell) for cell in column.cells[~pd.isna(column.cells)][:1000]]
    return 2 * sum(bool(NUMBER_LIKE.fullmatch(cell)) for cell in cells) <= len(cells)


def quoted(key: str) -> str:
    """`key` as Hydra's command line reads it."""
    return key if re.fullmatch(r"\w+", key, re.ASCII) else repr(key)


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "…", names[-1]])
