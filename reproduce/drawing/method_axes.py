"""Panels with one line for each method and W2 along a logarithmic axis."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from kkl.reproduce.drawing.style import PAGE, column_label, method_style, plain, subplots


def method_panels(titles: Sequence[str], methods: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """One panel for each title. The k-th method's line is at height k, from the top."""
    columns = min(3, len(titles))
    aspect = (0.9 + 0.125 * len(methods)) * columns / PAGE
    figure, grid = subplots(-(-len(titles) // columns), columns, PAGE, aspect, sharey=True)
    panels = list(grid.flat)
    for axes in panels[len(titles) :]:
        axes.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set(title=plain(title), xlabel=column_label("w2"), xscale="log")
        axes.set_yticks(range(len(methods)), [plain(label) for label in methods])
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
        axes.tick_params(axis="x", labelsize=6, labelrotation=45)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    return figure, panels[: len(titles)]


def notes_sentence(rows: pd.DataFrame) -> str:
    """The end of a caption, for labels that are shared by problems and so leave the notes out."""
    noted = rows.reindex(columns=["method", "problem", "note"]).dropna().drop_duplicates()
    return "".join(
        f" {method_style(method).label} on {problem.replace('_', ' ')}: {note}."
        for method, problem, note in noted.itertuples(index=False)
        if note
    )
