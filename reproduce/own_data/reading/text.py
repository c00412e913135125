"""Columns from delimited text, by pandas. Each line that is not a point is noted or refused."""

import csv
import lzma
import re
import warnings
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkl.errors import InputError
from kkl.reproduce.own_data.reading.layout import GROUPED, Layout, find_layout, split
from kkl.reproduce.own_data.reading.lines import PointLines, open_file, read_head
from kkl.reproduce.own_data.reading.options import Request
from kkl.reproduce.own_data.reading.sheet import Sheet, SheetColumn


def read_text(request: Request) -> Sheet:
    try:
        layout = find_layout(request, *read_head(request))
        with open_file(request) as file:
            source = PointLines(file, request, layout)
            frame = _parse(source, layout)
    except UnicodeError as error:
        raise request.refusal(
            "expected .npy, .npz, .pt, .mat, .parquet, or delimited text that may be in .gz, .bz2 "
            f"or .xz, but this is not text in the encoding {request.options.encoding}",
            "encoding=cp1252",
            "encoding=utf-16",
        ) from error
    except (EOFError, zlib.error, lzma.LZMAError, csv.Error) as error:
        raise request.refusal(f"is damaged: {error}") from error
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise _broken_row(request, layout) from error
    lines = _first_lines(frame, source.numbers(), layout)
    if lines is None or frame.iloc[:, layout.width :].notna().to_numpy().any():
        raise _broken_row(request, layout)
    if layout.words is not None and layout.words != len(lines) + len(request.options.skip_lines):
        cause = (
            f"line {layout.start - 1} announces {layout.words:,} words, and {len(lines):,} follow"
        )
        raise request.refusal(cause, f"skip_lines=[{layout.start - 1}] ignore=[0]")
    if max(request.options.skip_lines, default=0) > len(source):
        raise request.refusal(
            f"skip_lines must be among its {len(source):,} lines", "skip_lines=[]"
        )

    notes = list(source.notes(bool(request.options.header)))
    if layout.decimal == "comma":
        notes.append("read commas as decimal marks")
    names = [*layout.names, *[""] * layout.width] if layout.names else [None] * layout.width
    columns = [
        _column(request, layout, k, names[k], frame[k].to_numpy()) for k in range(layout.width)
    ]
    if layout.words is not None:
        del columns[0]
        notes.append("left out the words")
    return Sheet(columns, notes, lines)


def _parse(source: Any, layout: Layout) -> pd.DataFrame:
    """With spare columns, in which a row that is too long shows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        return pd.read_csv(
            source,
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            header=None,
            names=range(layout.width + layout.spare),
            index_col=False,
            decimal="," if layout.decimal == "comma" else ".",
            quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
        )


def _first_lines(
    frame: pd.DataFrame, lines: NDArray[np.intp], layout: Layout
) -> NDArray[np.intp] | None:
    """Where each row begins, as quoted text may run over several lines.

    None if such text holds what looks like a row: a stray quotation mark has swallowed points.
    """
    if len(frame) == len(lines):
        return lines
    mark, spans = re.escape(layout.delimiter), np.ones(len(frame), dtype=np.intp)
    for _, cells in frame.select_dtypes(exclude="number").fillna("").astype(str).items():
        if cells.str.contains(rf"\n.*(?:\d{mark}|{mark}[-+]?\d)").any():
            return None
        spans += cells.str.count(r"\n+").to_numpy()
    return lines[spans.cumsum() - spans] if spans.sum() == len(lines) else None


def _column(
    request: Request, layout: Layout, position: int, name: str | None, cells: NDArray[Any]
) -> SheetColumn:
    if cells.dtype.kind != "O":
        return SheetColumn.of(position, name, cells)
    grouped, (mark, other) = GROUPED[layout.decimal], ".," if layout.decimal == "point" else ",."

    def plain(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        if other not in cell:
            return cell.replace(mark, ".")
        # pandas's own `thousands` would read "1,5" as 15.
        is_grouped = request.options.decimal is not None and grouped.fullmatch(cell)
        return cell.replace(other, "").replace(mark, ".") if is_grouped else None

    spelt = np.array([plain(cell) for cell in cells], dtype=object)
    return replace(SheetColumn.of(position, name, spelt), cells=cells)


def _broken_row(request: Request, layout: Layout) -> InputError:
    """The refusal of the first line that is not one row of the table."""
    with open_file(request) as file:
        source = PointLines(file, request, layout)
        lines = (
            line for block in iter(source.read, "") for line in block.removesuffix("\n").split("\n")
        )
        for number, line in enumerate(lines, start=1):
            if layout.quoted and line.count('"') % 2:
                return request.refusal(f"line {number} leaves a quotation mark open")
            cells = split(line, layout.delimiter, layout.quoted)
            if len(cells) > layout.width + layout.spare or any(cells[layout.width :]):
                cause = f"line {number} has {len(cells)} cells where the others have {layout.width}"
                return request.refusal(cause, f"skip_lines=[{number}]", "delimiter=NAME")
    return request.refusal("its lines are not the rows of a table", "delimiter=NAME")
