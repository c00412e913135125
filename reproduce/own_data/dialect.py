"""How a text file separates its cells, and marks its decimals."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from kkl.reproduce.own_data.numerals import is_numeral
from kkl.reproduce.own_data.read_options import DELIMITERS, Decimal, Request

# The layout is judged from this many rows at the top.
SAMPLE = 60


class Line(NamedTuple):
    line: int
    cells: list[str]


def split_rows(request: Request, lines: Sequence[str], delimiter: str) -> Iterator[Line]:
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # A stray quotation mark would swallow the points after it, without a word.
            if reader.line_num > line + 1 or (reader.line_num > line and any(map(_has_row, cells))):
                raise csv.Error("a quotation mark is left open")
            yield Line(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise request.refusal(f"line {line} cannot be split into cells: {error}") from error


def _has_row(cell: str) -> bool:
    return bool(re.search(r"\n.*\d", cell))


def find_delimiter(request: Request, lines: list[str]) -> str:
    """The delimiter that fits the header, and puts the most digits into cells that are numbers."""
    given, decimal = request.options.delimiter, request.options.decimal
    if given is not None:
        return DELIMITERS.get(given, given)
    top = [line.rstrip("\n")[:2000] for line in lines[: 20 * SAMPLE] if line.strip()][:SAMPLE]
    sample = [line for line in top if re.search(r"\d", line)]
    above = top[: top.index(sample[0])] if sample else []
    # "1,5" is one number or two. With no header to count, the user is asked later.
    is_one_column = all(is_numeral(line.strip(), "comma") for line in sample[1:] or sample)
    if is_one_column and (decimal == "comma" or "," not in "".join(above[-1:] or top[:1])):
        return ";"

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [next(split_rows(request, [line], delimiter)).cells for line in sample]
        width = commonest_width(rows)
        fits = any(
            len(next(split_rows(request, [h], delimiter)).cells) == width for h in above[-1:]
        )
        numerals = (c for row in rows if len(row) == width for c in row if is_numeral(c, decimal))
        digits = sum(character.isdigit() for cell in numerals for character in cell)
        splits = width > 1 and digits > 0
        return splits, splits and fits, digits

    candidates = [mark for mark in "\t;|" if 2 * sum(mark in line for line in sample) > len(sample)]
    return max([*candidates, ","] if candidates else [",", " "], key=merit)


def commonest_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def find_decimal_mark(request: Request, body: list[Line]) -> Decimal:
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
