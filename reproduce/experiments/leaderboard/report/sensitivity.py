"""The final W2 against the bandwidth, for each α."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.errors import is_number
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import legend_below, method_style, ordered_colours, plain
from kkl.reproduce.drawing.tables import format_cell
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.flows.report.series import Case, Flows
from kkl.reproduce.scoring.columns import LOST_RULE
from kkl.reproduce.store import Results

COLUMNS = ["problem", "method", "α", "σ", "W₂", "worst", "runs", "unfinished"]


def draw(results: Results, page: Page) -> None:
    cases = Flows(results).cases
    tables = [_medians(case) for case in cases]
    for case, table in zip(cases, tables, strict=True):
        if np.isfinite(table["W₂"]).any():
            page.figure(
                f"map_{case.title}",
                _figure(case, table),
                f"The median final W₂ on {case.title}; lower is better. The flatter a line, the "
                "less the bandwidth matters, and the closer the lines, the less α does.",
            )
    caption = f"Median and worst final W₂ over seeds. {LOST_RULE}."
    page.table("grid", pd.concat(tables), caption)


def _medians(case: Case) -> pd.DataFrame:
    lines = [
        (
            case.title,
            series.method,
            series.settings.get("alpha"),
            series.settings.get("bandwidth"),
            np.median(series.scores("w2")),
            series.scores("w2").max(),
            len(series.final),
            series.unfinished or "none",
        )
        for series in case.series
        if not series.is_control
    ]
    return pd.DataFrame(lines, columns=COLUMNS)


def _figure(case: Case, table: pd.DataFrame) -> Figure:
    """One panel for each method, all on one scale. The annealed ones come last."""
    annealed = {series.method for series in case.series if "middle" in series.settings}
    methods = sorted(table["method"].unique(), key=lambda method: method in annealed)
    colours = ordered_colours(sorted(table["α"].dropna()))
    figure, grid = panels(len(methods), aspect=1.0, sharey=True)
    for axes, method in zip(grid, methods, strict=True):
        own, style = table[table["method"] == method], method_style(method)
        bandwidths = _place_bandwidths(axes, own["σ"])
        for alpha, runs in own.groupby("α", dropna=False):
            # Settings that differ in something else as well share a point, which is their worst.
            worst = runs["W₂"].groupby(bandwidths).max()
            label = f"α = {format_cell(alpha)}" if alpha in colours else None
            axes.plot(worst, "o-", color=colours.get(alpha, style.colour), label=label, lw=1)
        unit = " ÷ the default" if method in annealed else ""
        axes.set(title=plain(style.label), xlabel=f"bandwidth{unit}", yscale="log")
    grid[0].set_ylabel("final W₂")
    plain_ticks(grid[0].yaxis)
    legend_below(figure)
    return figure


def _place_bandwidths(axes: Axes, bandwidths: "pd.Series[float]") -> "pd.Series[int]":
    """Give each its tick, in even steps, since one may be a word such as "median"."""
    numbers = sorted(set(filter(is_number, bandwidths.dropna())))
    labels = list(dict.fromkeys(map(format_cell, [*numbers, *bandwidths])))
    axes.set_xticks(range(len(labels)), [plain(label) for label in labels])
    return bandwidths.map(lambda bandwidth: labels.index(format_cell(bandwidth)))
