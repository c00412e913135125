"""Where the points of a text file begin, and which line above them names the columns."""

import re
from itertools import pairwise

from kkl.errors import InputError
from kkl.reproduce.own_data.dialect import SAMPLE, Line, commonest_width, split_rows
from kkl.reproduce.own_data.numerals import is_missing, is_numeral
from kkl.reproduce.own_data.read_options import Request


def find_header(request: Request, rows: list[Line], delimiter: str) -> tuple[int, Line | None]:
    """The index of the first row of data, and the header above it if there is one."""
    is_header = request.options.header
    sample = [row.cells for row in rows[: 2 * SAMPLE] if any(map(is_numeral, row.cells))]
    if not sample or (is_header and len(rows) == 1):
        found = f"only text, such as {delimiter.join(rows[-1].cells)[:60]!r}" if rows else "nothing"
        kind = "a header but no points" if len(rows) == 1 else found
        raise request.refusal(f"expected rows of numbers, found {kind}")
    width = commonest_width(sample)
    full = [cells for cells in sample if len(cells) == width]
    numeric = [k for k in range(width) if 2 * sum(is_numeral(row[k]) for row in full) >= len(full)]

    def is_point(row: Line) -> bool:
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


def _as_header(row: Line, body: list[Line], width: int, numeric: list[int]) -> Line | None:
    """`row` with a cell for each column, or None if it is a title."""
    labels = [point.cells[0] for point in body[:SAMPLE]]
    counts = all(label == str(k + (labels[0] == "1")) for k, label in enumerate(labels))
    if len(row.cells) == width - 1 and (counts or 0 not in numeric):
        return Line(row.line, ["", *row.cells])  # R gives its row names no heading.
    last = max(numeric, default=0)
    fits = len(row.cells) > last and not any(row.cells[width:])
    # A spreadsheet's title fills the first cell alone.
    return row if fits and (last == 0 or any(row.cells[1:])) else None


def _refuse_split_numbers(request: Request, header: Line, rows: list[list[str]]) -> None:
    """Under "u,v", the row 1,5,2,5 may be (1.5, 2.5) with decimal commas that nobody quoted."""
    if 2 < 2 * len(header.cells) == len(rows[0]) and not any("." in "".join(row) for row in rows):
        raise request.refusal(
            f"line {header.line} has {len(header.cells)} names for {len(rows[0])} columns. Commas "
            "cannot be both delimiters and decimal marks; if they are not, it is no header",
            f"skip_lines=[{header.line}]",
        )


def _is_damaged(row: Line, numeric: list[int]) -> bool:
    """Whether a row above the first sound point is a point too, and not a header or a title."""
    cells = [row.cells[k] for k in numeric if k < len(row.cells)]
    numerals = [cell for cell in cells if is_numeral(cell)]
    if not numerals:
        is_lost = all(is_missing(cell) or re.fullmatch(r"[\W\d]*\d[\W\d]*", cell) for cell in cells)
        return is_lost and (any(cells) or row.cells[0] == "")
    is_numbered = numerals == [str(k) for k in range(len(numerals))]  # As pandas writes it.
    return not (is_numbered and (len(numerals) > 1 or cells[0] == ""))


def _doubt_about_start(
    request: Request, body: list[Line], numeric: list[int], delimiter: str
) -> InputError | None:
    """The refusal that is due if no header lies above `body`."""
    options = request.options
    first, *others = (
        [row.cells[k] for k in numeric if k < len(row.cells)] for row in body[:SAMPLE]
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


def commented_header(
    request: Request, comments: dict[int, str], first: Line, delimiter: str
) -> Line | None:
    """numpy.savetxt writes the header as a comment, on the line above the data."""
    text = comments.get(first.line - 1, "").lstrip("# \t")
    cells = next(split_rows(request, [text], delimiter)).cells
    is_header = len(cells) == len(first.cells) and not any(map(is_numeral, cells))
    return Line(first.line - 1, cells) if is_header else None
