"""What pandas must be told about a text file, judged from its first lines. A doubt is refused."""

import csv
import re
from collections import Counter
from itertools import pairwise, takewhile
from typing import NamedTuple

from kkl.errors import InputError
from kkl.reproduce.own_data.reading.options import DELIMITERS, Decimal, Request

_NUMERAL = re.compile(r"[-+]?[\d.,]*\d\.?(e[-+]?\d+)?|true|false", re.I)
_ONE_NUMBER = re.compile(r"[-+]?\d+(,\d+)?(e[-+]?\d+)?", re.I)
#: By decimal mark, a number with marks between its thousands.
GROUPED = {
    "point": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
#: A cell that is meant as a number: missing, not finite, or with a unit or sign of its own.
NUMBER_LIKE = re.compile(
    r"[-–?.]?|[-+]?(nan|inf|infinity)|#?n/?a|null|none|#[\w/]+[!?]"
    r"|\W{0,3}\d[\d.,'’\s]*([ed][-+−]?\d+)?[^\d_]{0,4}",
    re.I,
)
Rows = dict[int, list[str]]  # By line.


class Layout(NamedTuple):
    delimiter: str
    width: int
    start: int  # The line of the first point.
    quoted: bool = False
    decimal: Decimal = "point"
    header_line: int | None = None
    names: list[str] | None = None
    spare: int = 1  # The most empty cells at the end of a line.
    words: int | None = None  # How many a file of word vectors announces.


def find_layout(request: Request, head: dict[int, str], comments: dict[int, str]) -> Layout:
    """`head` has the first lines that are neither empty nor comments, by their numbers."""
    if layout := _word_vectors(head):
        return layout
    delimiter = _find_delimiter(request, list(head.values()))
    # Between spaces, a quotation mark that is never closed is a word or a part of one.
    marks = [line.count('"') for line in head.values()]
    quoted = delimiter != " " or (any(marks) and not any(count % 2 for count in marks))
    rows = {number: split(line, delimiter, quoted) for number, line in head.items()}
    sample = [cells for cells in rows.values() if any(map(_NUMERAL.fullmatch, cells))]
    if not sample or (request.options.header and len(head) == 1):
        found = f"only text, such as {[*head.values()][-1].strip()[:60]!r}" if head else "nothing"
        kind = "a header but no points" if len(head) == 1 else found
        raise request.refusal(f"expected rows of numbers, found {kind}")
    width = _commonest_width(sample)
    full = [cells for cells in sample if _width(cells) == width]
    counts = [sum(bool(_NUMERAL.fullmatch(cells[k])) for cells in full) for k in range(width)]
    numeric = [k for k in range(width) if 2 * counts[k] >= len(full)] or [width - 1]

    start = _first_point(rows, numeric)
    body = {line: cells for line, cells in rows.items() if line >= start}
    line = max((line for line in rows if line < start), default=None)
    names = None if line is None else _as_names(request, line, rows[line], full, numeric)
    doubt = _doubt(request, body, numeric, delimiter)
    # Text that an empty line sets apart may be a title, above a header of numbers.
    if names is None or request.options.header is False or (doubt and line != start - 1):
        # numpy.savetxt writes the header as a comment.
        line, names = start - 1, split(comments.get(start - 1, "").lstrip("# \t"), delimiter)
        if request.options.header is False or _width(names) != width or _is_point(names, numeric):
            line, names = None, None
        if names is None and request.options.header and len(body) > 1:
            line, names = start, body.pop(start)
        elif names is None and doubt:
            raise doubt
    decimal = request.options.decimal or _find_decimal_mark(request, body)
    width = max(width, _width(names or []))
    spare = max(1, *(len(cells) - width for cells in body.values()))
    return Layout(delimiter, width, min(body), quoted, decimal, line, names, spare)


def _word_vectors(head: dict[int, str]) -> Layout | None:
    """The text format of word2vec and fastText begins with the numbers of words and dimensions."""
    first, *rows = [re.split("[ \t]+", line.strip(" \t\n")) for line in head.values()] or [[]]
    if len(first) == 2 and all(map(str.isdecimal, first)):
        width, words = int(first[1]) + 1, [row[0] for row in rows if row]
        if _commonest_width(rows) == width and not all(map(_NUMERAL.fullmatch, words)):
            return Layout(" ", width, min(head) + 1, words=int(first[0]))
    return None


def split(line: str, delimiter: str, quoted: bool = True) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip(" \n")
    (cells,) = csv.reader(
        [line],
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    return [cell.strip() for cell in cells]


def _width(cells: list[str]) -> int:
    """Delimiters at the end of a line add no columns."""
    return next((k for k in range(len(cells), 0, -1) if cells[k - 1]), 0)


def _find_delimiter(request: Request, lines: list[str]) -> str:
    """The one that fits the header, and puts the most digits into cells that are numbers."""
    if (given := request.options.delimiter) is not None:
        return DELIMITERS.get(given, given)
    lines = [line[:2000].strip("\n") for line in lines] or [""]
    sample = [line for line in lines if re.search(r"\d", line)]
    above = lines[: lines.index(sample[0])][-1:] if sample else lines[:1]
    # "1,5" is one number or two. With no header to count, the user is asked later.
    is_one_column = all(_ONE_NUMBER.fullmatch(line) for line in sample[1:] or sample)
    if is_one_column and (request.options.decimal == "comma" or "," not in (above or lines)[0]):
        return ";"

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        rows = [split(line, delimiter) for line in sample]
        width = _commonest_width(rows)
        numerals = (c for row in rows if _width(row) == width for c in row if _NUMERAL.fullmatch(c))
        digits = sum(map(str.isdigit, "".join(numerals)))
        splits = width > 1 and digits > 0
        return splits, splits and any(_width(split(h, delimiter)) == width for h in above), digits

    marks = [mark for mark in "\t;|" if 2 * sum(mark in line for line in sample) > len(sample)]
    return max([*marks, ",", " "] if marks in ([], ["\t"]) else [*marks, ","], key=merit)


def _commonest_width(rows: list[list[str]]) -> int:
    counts = Counter(map(_width, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _first_point(rows: Rows, numeric: list[int]) -> int:
    def is_sound(cells: list[str]) -> bool:
        return len(cells) > numeric[-1] and all(_NUMERAL.fullmatch(cells[k]) for k in numeric)

    start = next((line for line, cells in rows.items() if is_sound(cells)), max(rows))
    above = (line for line in reversed(rows) if line < start)
    return min(takewhile(lambda line: _is_point(rows[line], numeric), above), default=start)


def _is_point(cells: list[str], numeric: list[int]) -> bool:
    """A damaged point counts too, so that it is refused with the data and never skipped."""
    own = [cells[k] for k in numeric if k < len(cells)]
    numerals = [cell for cell in own if _NUMERAL.fullmatch(cell)]
    if not numerals:
        return any(own) and all(map(NUMBER_LIKE.fullmatch, own))
    is_numbered = numerals == [str(k) for k in range(len(numerals))]  # As pandas writes a header.
    return not (is_numbered and (len(numerals) > 1 or not own[0]))


def _as_names(
    request: Request, line: int, cells: list[str], rows: list[list[str]], numeric: list[int]
) -> list[str] | None:
    """The line above the points as a header, or None if it is a title."""
    width, labels = _width(rows[0]), [row[0] for row in rows]
    if 2 < 2 * len(cells) == width and all(c.lstrip("-").isdecimal() for r in rows for c in r):
        cause = f"line {line} has {len(cells)} names for {width} columns, as if decimal commas"
        raise request.refusal(f"{cause} had split the numbers", f"skip_lines=[{line}]")
    counts = all(label == str(k + (labels[0] == "1")) for k, label in enumerate(labels))
    if len(cells) == width - 1 and (counts or 0 not in numeric):
        return ["", *cells]  # R gives its row names no heading.
    fits = len(cells) > numeric[-1] and _width(cells) <= max(map(len, rows))
    # A spreadsheet's title fills the first cell alone.
    return cells if fits and (numeric[-1] == 0 or any(cells[1:])) else None


def _doubt(request: Request, body: Rows, numeric: list[int], delimiter: str) -> InputError | None:
    """The refusal that is due if no header lies above `body`."""
    options, line = request.options, min(body)
    first, *others = ([cells[k] for k in numeric if k < len(cells)] for cells in body.values())
    shown = f"line {line}, {delimiter.join(body[line])[:60]!r},"
    if options.header is not False and others and all(cell.isdecimal() for cell in first):
        counts = first == [str(k) for k in range(len(first))]
        rises = len(first) > 1 and all(int(a) < int(b) for a, b in pairwise(first))
        stands_out = not any(all(cell.lstrip("-").isdecimal() for cell in row) for row in others)
        if counts or (rises and stands_out):
            cause = f"{shown} may be a header or a point"
            return request.refusal(cause, "header=true", "header=false")
    is_open = delimiter == "," and options.delimiter is None and options.decimal is None
    if is_open and all(len(r) == 2 and _ONE_NUMBER.fullmatch(",".join(r)) for r in body.values()):
        cause = f"{shown} and those after it may be two whole numbers, or one with a decimal comma"
        return request.refusal(cause, "delimiter=comma", "decimal=comma")
    return None


def _find_decimal_mark(request: Request, body: Rows) -> Decimal:
    cells = {cell: line for line, row in reversed(body.items()) for cell in row if "," in cell}
    if any(_ONE_NUMBER.fullmatch(cell) and not GROUPED["point"].fullmatch(cell) for cell in cells):
        return "comma"
    for cell, line in reversed(cells.items()):
        if has_doubtful_mark(cell):
            cause = f"{cell!r} on line {line} may have a mark between thousands"
            raise request.refusal(cause, "decimal=comma", "decimal=point")
    return "point"


def has_doubtful_mark(cell: str) -> bool:
    """Whether it is a number, once it is known which mark is the decimal one."""
    return any(pattern.fullmatch(cell) for pattern in (_ONE_NUMBER, *GROUPED.values()))
