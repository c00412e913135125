"""Columns from delimited text. Each line that is not a point is either noted or refused."""

import re
from collections.abc import Sequence

from kkl.reproduce.own_data.dialect import (
    Line,
    commonest_width,
    find_decimal_mark,
    find_delimiter,
    split_rows,
)
from kkl.reproduce.own_data.header import commented_header, find_header
from kkl.reproduce.own_data.numerals import parse_numerals
from kkl.reproduce.own_data.read_options import Request
from kkl.reproduce.own_data.sheet import Column, Sheet

# A spreadsheet's #N/A is a missing value, and #red a label.
_COMMENT = re.compile(r"\s*#+(\s|$|[-+.\d])")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|median):?", re.I)


def read_delimited(request: Request) -> Sheet:
    options = request.options
    lines = _read_lines(request)
    asked = [number for number in sorted(set(options.skip_lines)) if number <= len(lines)]
    lines = ["\n" if number in asked else line for number, line in enumerate(lines, start=1)]
    comments = {k: line for k, line in enumerate(lines, start=1) if _COMMENT.match(line)}
    for number in comments:
        lines[number - 1] = "\n"
    delimiter = find_delimiter(request, lines)
    rows = list(split_rows(request, lines, delimiter))
    blank = [row.line for row in rows if not any(row.cells)]
    rows = [row for row in rows if any(row.cells)]

    start, header = find_header(request, rows, delimiter)
    body = rows[start:]
    if header is None and options.header is not False:
        header = commented_header(request, comments, body[0], delimiter)
    header_line = header.line if header else 0
    skipped = {
        "as asked": asked,
        "as the header, as asked": [header_line] if options.header else [],
        "above the data": [row.line for row in rows[:start] if row.line != header_line],
        "as a comment": [number for number in comments if number != header_line],
        "as empty": [
            k for k in blank if body[0].line < k < body[-1].line and k not in {*asked, *comments}
        ],
    }
    notes = [f"skipped {_name_lines(numbers)} {why}" for why, numbers in skipped.items() if numbers]

    columns = _columns(request, header, body)
    decimal = options.decimal or find_decimal_mark(request, body)
    if decimal == "comma":
        notes.append("read commas as decimal marks")
    names = [*header.cells, *[""] * len(columns)] if header else [None] * len(columns)
    parsed = [
        Column(position, names[position], cells, parse_numerals(cells, decimal))
        for position, cells in enumerate(columns)
    ]
    return Sheet(parsed, notes, [row.line for row in body])


def _read_lines(request: Request) -> list[str]:
    try:
        with request.path.open(encoding=request.options.encoding) as file:
            return file.readlines()
    except UnicodeError as error:
        raise request.refusal(
            "expected .npy, .npz or delimited text, but this is not text in the encoding "
            + request.options.encoding,
            "encoding=cp1252",
            "encoding=utf-16",
        ) from error


def _columns(request: Request, header: Line | None, body: list[Line]) -> list[Sequence[str]]:
    width = commonest_width([row.cells for row in body])
    if header and any(header.cells[width:]):
        width = len(header.cells)
    for line, cells in body:
        if any(cells[width:]):
            cause = f"line {line} has {len(cells)} cells where the others have {width}"
            raise request.refusal(cause, f"skip_lines=[{line}]", "delimiter=NAME")
        if len(cells) != width:
            cells[:] = [*cells, *[""] * width][:width]
    line, last = body[-1]
    for position, cell in enumerate(last):
        is_total = request.options.columns is None and _TOTAL.fullmatch(cell)
        if is_total and sum(row.cells[position] == cell for row in body) == 1:
            cause = f"line {line} is labelled {cell!r}, and may be a summary and not a point"
            raise request.refusal(cause, f"skip_lines=[{line}]", "columns=all")
    return list(zip(*(row.cells for row in body), strict=True))


def _name_lines(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]}"
    listed = ", ".join(map(str, numbers[:5]))
    return f"lines {listed}" if len(numbers) <= 5 else f"{len(numbers):,} lines ({listed}, …)"
