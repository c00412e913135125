"""The report of an experiment that has none of its own: the head of its rows."""

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.store import ROWS, Results

_SHOWN = 30


def draw(results: Results, page: Page) -> None:
    shown = results.rows.drop(columns="cell", errors="ignore").head(_SHOWN)
    caption = f"The first {len(shown)} of the {len(results.rows)} rows of {ROWS}."
    page.table("first_rows", shown, caption, main=True)
