"""Numbers as programs and spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from kkl.reproduce.own_data.read_options import Decimal

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'’"
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # The decimal mark, and that of thousands.
_PATTERNS = {
    decimal: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eEdD][-+−]?\d+)?"
    )
    for decimal, (mark, group) in _MARKS.items()
}
_TO_PYTHON = {
    decimal: str.maketrans(f"{mark}−dD", ".-ee", group + _SPACES)
    for decimal, (mark, group) in _MARKS.items()
}
_MISSING = re.compile(r"|[-–?.]|[-+]?(nan|inf|infinity)|na|n/a|null|none|#n/a|#[\w/]+[!?]", re.I)
_QUANTITY = re.compile(r"[-+−(]?[$€£]? ?[-+−]?[.,]?\d[\d.,]*\s?[%)°$€£A-Za-zµ]{0,3}-?")


def is_numeral(cell: str, decimal: Decimal | None = None) -> bool:
    """Whether `cell` is a number with that decimal mark, or with either."""
    marks = [decimal] if decimal else _PATTERNS
    return any(_PATTERNS[mark].fullmatch(cell) for mark in marks)


def is_missing(cell: str) -> bool:
    """Whether `cell` stands for a value that is absent or not finite."""
    return bool(_MISSING.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    """Whether `cell` is a number with a unit or a sign of its own, such as "12 mm" or "5%"."""
    return bool(_QUANTITY.fullmatch(cell))


def parse_numerals(cells: Sequence[str], decimal: Decimal) -> NDArray[np.float64]:
    """The cells' values, with NaN where a cell is not a number."""
    # NumPy is ten times faster on a clean column, but would read the label 2024_01 as a number.
    joined = "\n".join(cells)
    if "_" not in joined and _MARKS[decimal][1] not in joined:
        with suppress(ValueError):
            plain = cells if decimal == "point" else [cell.replace(",", ".") for cell in cells]
            return np.array(plain, dtype=np.float64)
    pattern, translation = _PATTERNS[decimal], _TO_PYTHON[decimal]
    return np.array(
        [float(c.translate(translation)) if pattern.fullmatch(c) else math.nan for c in cells]
    )
