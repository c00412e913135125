"""Figures of one panel per group of rows, and the rows that can be drawn."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import COLUMN, PAGE, subplots
from kkl.reproduce.store import Results


def panels(count: int, **sharing: bool) -> tuple[Figure, list[Axes]]:
    """`count` panels in rows of up to three; four make one row."""
    columns = count if count <= 4 else 3
    rows = -(-count // columns)
    width, aspect = COLUMN if count == 1 else PAGE, 1.3 if columns == 4 else 0.85
    figure, grid = subplots(rows, columns, width, aspect, **sharing)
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
