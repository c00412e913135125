"""Columns from delimited text. Each line that is not a point is either noted or refused."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, get_args

from kkl.errors import InputError
from kkl.reproduce.own_data.numerals import is_missing, is_numeral, parse_numerals
from kkl.reproduce.own_data.read_options import DELIMITERS, Decimal, Request
from kkl.reproduce.own_data.sheet import Column, Sheet

# A spreadsheet's #N/A is a missing value, and #red a label.
_COMMENT = re.compile(r"\s*#+(\s|$|[-+.\d])")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|median):?", re.I)
# The layout is judged from this many rows at the top.
_SAMPLE = 60


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_delimited(request: Request) -> Sheet:
    options = request.options
    lines = _read_lines(request)
    asked = [number for number in sorted(set(options.skip_lines)) if number <= len(lines)]
    lines = ["\n" if number in asked else line for number, line in enumerate(lines, start=1)]
    comments = {k: line for k, line in enumerate(lines, start=1) if _COMMENT.match(line)}
    for number in comments:
        lines[number - 1] = "\n"
    delimiter = _delimiter(request, lines)
    rows = list(_split(request, lines, delimiter))
    blank = [row.line for row in rows if not any(row.cells)]
    rows = [row for row in rows if any(row.cells)]

    start, header = _find_header(request, rows, delimiter)
    body = rows[start:]
    if header is None and options.header is not False:
        header = _commented_header(request, comments, body[0], delimiter)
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
    decimal = options.decimal or _decimal_mark(request, body)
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


def _split(request: Request, lines: Sequence[str], delimiter: str) -> Iterator[_Row]:
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # A stray quotation mark would swallow the points after it, without a word.
            if reader.line_num > line + 1 or (reader.line_num > line and any(map(_has_row, cells))):
                raise csv.Error("a quotation mark is left open")
            yield _Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise request.refusal(f"line {line} cannot be split into cells: {error}") from error


def _has_row(cell: str) -> bool:
    return bool(re.search(r"\n.*\d", cell))


def _delimiter(request: Request, lines: list[str]) -> str:
    """The delimiter that fits the header, and puts the most digits into cells that are numbers."""
    given, decimal = request.options.delimiter, request.options.decimal
    if given is not None:
        return DELIMITERS.get(given, given)
    top = [line.rstrip("\n")[:2000] for line in lines[: 20 * _SAMPLE] if line.strip()][:_SAMPLE]
    sample = [line for line in top if re.search(r"\d", line)]
    above = top[: top.index(sample[0])] if sample else []
    # "1,5" is one number or two. With no header to count, `_doubt_about_start` asks.
    is_one_column = all(is_numeral(line.strip(), "comma") for line in sample[1:] or sample)
    if is_one_column and (decimal == "comma" or "," not in "".join(above[-1:] or top[:1])):
        return ";"

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [next(_split(request, [line], delimiter)).cells for line in sample]
        width = _commonest_width(rows)
        fits = any(len(next(_split(request, [h], delimiter)).cells) == width for h in above[-1:])
        numerals = (c for row in rows if len(row) == width for c in row if is_numeral(c, decimal))
        digits = sum(character.isdigit() for cell in numerals for character in cell)
        splits = width > 1 and digits > 0
        return splits, splits and fits, digits

    candidates = [mark for mark in "\t;|" if 2 * sum(mark in line for line in sample) > len(sample)]
    return max([*candidates, ","] if candidates else [",", " "], key=merit)


def _commonest_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _find_header(request: Request, rows: list[_Row], delimiter: str) -> tuple[int, _Row | None]:
    """The index of the first row of data, and the header above it if there is one."""
    is_header = request.options.header
    sample = [row.cells for row in rows[: 2 * _SAMPLE] if any(map(is_numeral, row.cells))]
    if not sample or (is_header and len(rows) == 1):
        found = f"only text, such as {delimiter.join(rows[-1].cells)[:60]!r}" if rows else "nothing"
        kind = "a header but no points" if len(rows) == 1 else found
        raise request.refusal(f"expected rows of numbers, found {kind}")
    width = _commonest_width(sample)
    full = [cells for cells in sample if len(cells) == width]
    numeric = [k for k in range(width) if 2 * sum(is_numeral(row[k]) for row in full) >= len(full)]

    def is_point(row: _Row) -> bool:
        return all(k < len(row.cells) and is_numeral(row.cells[k]) for k in numeric)

    start = next((index for index, row in enumerate(rows) if is_point(row)), len(rows) - 1)
    # A damaged point belongs to the data, where it is refused.
    while start > 0 and _is_damaged(rows[start - 1], numeric):
        start -= 1
    body = rows[start:]
    header = _as_header(rows[start - 1], body, width, numeric) if start else None
    if start and delimiter == ",":
        _refuse_split_numbers(request, rows[start - 1], full)
    doubt = _doubt_about_start(request, body, numeric, delimiter)
    # Text that an empty line sets apart may be a title, above a header of numbers.
    is_sure = header and not (doubt and header.line + 1 < body[0].line)
    if header and is_sure and is_header is not False:
        return start, header
    if is_header and len(body) > 1:
        return start + 1, body[0]
    if doubt:
        raise doubt
    return start, None


def _as_header(row: _Row, body: list[_Row], width: int, numeric: list[int]) -> _Row | None:
    """`row` with a cell for each column, or None if it is a title."""
    labels = [point.cells[0] for point in body[:_SAMPLE]]
    counts = all(label == str(k + (labels[0] == "1")) for k, label in enumerate(labels))
    if len(row.cells) == width - 1 and (counts or 0 not in numeric):
        return _Row(row.line, ["", *row.cells])  # R gives its row names no heading.
    last = max(numeric, default=0)
    fits = len(row.cells) > last and not any(row.cells[width:])
    # A spreadsheet's title fills the first cell alone.
    return row if fits and (last == 0 or any(row.cells[1:])) else None


def _refuse_split_numbers(request: Request, header: _Row, rows: list[list[str]]) -> None:
    """Under "u,v", the row 1,5,2,5 may be (1.5, 2.5) with decimal commas that nobody quoted."""
    if 2 < 2 * len(header.cells) == len(rows[0]) and not any("." in "".join(row) for row in rows):
        raise request.refusal(
            f"line {header.line} has {len(header.cells)} names for {len(rows[0])} columns. Commas "
            "cannot be both delimiters and decimal marks; if they are not, it is no header",
            f"skip_lines=[{header.line}]",
        )


def _is_damaged(row: _Row, numeric: list[int]) -> bool:
    """Whether a row above the first sound point is a point too, and not a header or a title."""
    cells = [row.cells[k] for k in numeric if k < len(row.cells)]
    numerals = [cell for cell in cells if is_numeral(cell)]
    if not numerals:
        is_lost = all(is_missing(cell) or re.fullmatch(r"[\W\d]*\d[\W\d]*", cell) for cell in cells)
        return is_lost and (any(cells) or row.cells[0] == "")
    is_numbered = numerals == [str(k) for k in range(len(numerals))]  # As pandas writes it.
    return not (is_numbered and (len(numerals) > 1 or cells[0] == ""))


def _doubt_about_start(
    request: Request, body: list[_Row], numeric: list[int], delimiter: str
) -> InputError | None:
    """The refusal that is due if no header lies above `body`."""
    options = request.options
    first, *others = (
        [row.cells[k] for k in numeric if k < len(row.cells)] for row in body[:_SAMPLE]
    )
    shown = f"line {body[0].line}, {delimiter.join(body[0].cells)[:60]!r},"
    if options.header is not False and others and all(cell.isdecimal() for cell in first):
        counts = first == [str(k) for k in range(len(first))]
        rises = len(first) > 1 and all(int(a) < int(b) for a, b in pairwise(first))
        stands_out = not any(all(cell.lstrip("-").isdecimal() for cell in row) for row in others)
        if counts or (rises and stands_out):
            cause = f"{shown} may be a header or a point"
            return request.refusal(cause, "header=true", "header=false")
    is_open = delimiter == "," and options.delimiter is None and options.decimal is None
    if is_open and all(len(r.cells) == 2 and is_numeral(",".join(r.cells), "comma") for r in body):
        cause = f"{shown} and all after it may be two whole numbers, or one with a decimal comma"
        return request.refusal(cause, "delimiter=comma", "decimal=comma")
    return None


def _commented_header(
    request: Request, comments: dict[int, str], first: _Row, delimiter: str
) -> _Row | None:
    """numpy.savetxt writes the header as a comment, on the line above the data."""
    text = comments.get(first.line - 1, "").lstrip("# \t")
    cells = next(_split(request, [text], delimiter)).cells
    is_header = len(cells) == len(first.cells) and not any(map(is_numeral, cells))
    return _Row(first.line - 1, cells) if is_header else None


def _columns(request: Request, header: _Row | None, body: list[_Row]) -> list[Sequence[str]]:
    width = _commonest_width([row.cells for row in body])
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


def _decimal_mark(request: Request, body: list[_Row]) -> Decimal:
    with_commas = (row for row in body if "," in "".join(row.cells))
    doubtful = None
    for row in with_commas:
        for cell in (cell for cell in row.cells if "," in cell):
            fits: list[Decimal] = [mark for mark in get_args(Decimal) if is_numeral(cell, mark)]
            if len(fits) == 1:
                return fits[0]
            doubtful = doubtful or (fits and f"{cell!r} on line {row.line}")
    cells = (cell for row in body for cell in row.cells)
    if not doubtful or any(is_numeral(c, "point") and not is_numeral(c, "comma") for c in cells):
        return "point"
    cause = f"the comma in {doubtful} may be a decimal mark, or may separate thousands"
    raise request.refusal(cause, "decimal=comma", "decimal=point")


def _name_lines(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"line {numbers[0]}"
    listed = ", ".join(map(str, numbers[:5]))
    return f"lines {listed}" if len(numbers) <= 5 else f"{len(numbers):,} lines ({listed}, …)"
