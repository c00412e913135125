"""Figures of one panel per group of rows, and the rows that can be drawn."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import COLUMN, PAGE, subplots
from kkl.reproduce.store import Results


def panels(
    count: int = 1,
    columns: int | None = None,
    width: float | None = None,
    aspect: float | None = None,
    **sharing: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure for `Page.figure`, and its panels row by row.

    Args:
        count: how many panels.
        columns: the most in a row. By default three, but four panels make one row.
        width: in inches. By default a paper's column for one panel, and its page for more.
        aspect: a panel's height over its width.
        sharing: `sharex` and `sharey`, as in matplotlib.
    """
    columns = min(count, columns or (4 if count == 4 else 3))
    width = width or (COLUMN if count == 1 else PAGE)
    aspect = aspect or (1.3 if columns == 4 else 0.85)
    figure, grid = subplots(-(-count // columns), columns, width, aspect, **sharing)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def finished_rows(results: Results, column: str, page: Page) -> pd.DataFrame:
    """The rows that have a value in `column`. Failed cells have none, and the page says so."""
    rows = results.rows
    finished = rows[rows[column].notna()] if column in rows else rows.iloc[:0]
    if missing := len(rows) - len(finished):
        page.text(f"Failed cells, which are missing from the figures and tables: {missing}.")
    return finished
