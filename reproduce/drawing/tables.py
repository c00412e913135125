"""One table as Markdown, LaTeX, CSV and terminal text."""

import math
import re
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from kkl.reproduce.drawing.escaping import escape_markdown, one_line
from kkl.reproduce.drawing.latex import tabular
from kkl.reproduce.spreadsheets import escape_formula

MISSING = "–"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# A terminal wraps longer text, but to no fewer characters.
_LEAST_WRAP = 24


def format_number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits; one that needs fewer is not padded.

    >>> [format_number(value) for value in (0.01, 0.020004, 2e-8, 1234.5)]
    ['0.01', '0.0200', '2×10⁻⁸', '1,234']
    """
    if math.isnan(value):
        return MISSING
    if value < 0:
        return "−" + format_number(-value, digits)
    if math.isinf(value):
        return "∞"
    if isinstance(value, Integral) or (value < 1e7 and value == int(value)):
        return f"{int(value):,}"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    exponent = int(power)
    is_exact = float(f"{mantissa}e{power}") == value
    is_positional = -4 <= exponent < 6
    text = f"{value:,.{max(digits - 1 - exponent, 0)}f}" if is_positional else mantissa
    if is_exact and "." in text:
        text = text.rstrip("0").rstrip(".")
    if is_positional:
        return text
    return f"{text}×".removeprefix("1×") + "10" + str(exponent).translate(_SUPERSCRIPTS)


@dataclass(frozen=True)
class Shown:
    """A cell that readers see as `text`, and that a CSV file holds as `value`."""

    value: float
    text: str
    bold: bool = False


def format_cell(value: Any, digits: int = 3) -> str:
    if isinstance(value, Shown):
        return value.text
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return format_number(value, digits)  # type: ignore[arg-type]
    return MISSING if value is None or value is pd.NA else str(value)


@dataclass(frozen=True)
class Table:
    """A table as its reader sees it. Columns of numbers are aligned to the right."""

    header: list[str]
    cells: list[list[str]]
    bold: list[tuple[int, int]] = field(default_factory=list)  # Rows and columns.

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        cells = [[format_cell(value) for value in row] for row in frame.itertuples(index=False)]
        values = np.ndenumerate(frame.to_numpy(object))
        bold = [(i, j) for (i, j), value in values if isinstance(value, Shown) and value.bold]
        return cls([str(name) for name in frame.columns], cells, bold)

    @property
    def columns(self) -> list[list[str]]:
        return [[row[index] for row in self.cells] for index in range(len(self.header))]

    @property
    def numeric(self) -> list[bool]:
        number = re.compile(rf"[\[(<>≤≥−+-]? ?[\d∞][^A-Za-z]*.{{0,5}}|{MISSING}|")
        return [all(number.fullmatch(cell) for cell in column) for column in self.columns]

    def markdown(self) -> str:
        header, *body = ([escape_markdown(c) for c in row] for row in (self.header, *self.cells))
        for row, column in self.bold:
            body[row][column] = f"**{body[row][column]}**"
        rule = ["--:" if right else ":--" for right in self.numeric]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))

    def latex(self) -> str:
        return tabular(self.header, self.cells, self.numeric, self.bold)

    def print(self, title: str, caption: str = "") -> None:
        # A pipe or a log file has no right edge.
        console = Console() if Console().is_terminal else Console(width=1000)
        console.print(Text(f"\n{one_line(title)}", style="bold"))
        for positions in self._blocks(console.width):
            console.print(self._for_terminal(positions))
            console.print()
        if caption:
            console.print(Text(one_line(caption), style="dim"))

    def _blocks(self, width: int) -> list[list[int]]:
        """Columns in blocks that fit `width`, so that no number is broken over two lines."""
        needs = [
            2 + min(max(map(len, [name, *column])), _LEAST_WRAP)
            for name, column in zip(self.header, self.columns, strict=True)
        ]
        # The names at the left of each row are repeated in every block.
        keys = list(range(self.header.index("method") + 1 if "method" in self.header[:4] else 1))
        blocks = [list(keys)]
        for position in range(len(keys), len(needs)):
            if blocks[-1] != keys and sum(needs[k] for k in [*blocks[-1], position]) > width:
                blocks.append(list(keys))
            blocks[-1].append(position)
        return blocks

    def _for_terminal(self, positions: list[int]) -> rich.table.Table:
        table = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False
        )
        numeric = self.numeric
        for k in positions:
            justify: Any = "right" if numeric[k] else "left"
            # Folding keeps every letter, where the default would cut a cell short.
            table.add_column(Text(one_line(self.header[k])), justify=justify, overflow="fold")
        for row in self.cells:
            table.add_row(*(Text(one_line(row[k])) for k in positions))
        return table


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """`frame` with all its digits, and without its index."""

    def guard(value: Any) -> Any:
        if isinstance(value, Shown):
            return value.value
        return escape_formula(value) if isinstance(value, str) else value

    guarded = frame.map(guard).rename(columns=guard)
    return guarded.to_csv(index=False, header=header, lineterminator="\n")
