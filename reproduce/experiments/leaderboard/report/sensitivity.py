"""Maps of the final W2 over α and the bandwidth."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from kkl.reproduce.drawing.heat_map import draw_heat_map
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import PAGE, method_style, plain, subplots
from kkl.reproduce.drawing.tables import format_cell, format_number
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
                _maps(table),
                f"Median final W₂ on {case.title}; darker is better. An annealed method's "
                "bandwidth is a multiple of its schedule, so 1 is its default.",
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


def _maps(table: pd.DataFrame) -> Figure:
    """One map for each method, all on one colour scale. A method without α has a single row."""
    labelled = table.assign(**{key: table[key].map(format_cell) for key in ("α", "σ")})
    # Settings that differ in something else as well share a square, which shows the worst.
    grids = {
        str(method): own.pivot_table("W₂", "α", "σ", aggfunc="max", sort=False, dropna=False)
        for method, own in labelled.groupby("method", sort=False)
    }
    widths = [grid.shape[1] for grid in grids.values()]
    heights = [grid.shape[0] for grid in grids.values()]
    aspect = (0.7 + 0.3 * max(heights)) * len(grids) / PAGE
    figure, panels = subplots(1, len(grids), PAGE, aspect, width_ratios=widths)
    finite = table["W₂"][np.isfinite(table["W₂"])]
    scale = LogNorm(finite.min(), max(finite.max(), 2 * finite.min()))
    for axes, (method, grid) in zip(panels.flat, grids.items(), strict=True):
        texts = grid.map(lambda value: format_number(value, digits=2))
        draw_heat_map(axes, grid, texts, "viridis", scale)
        axes.set(xlabel="bandwidth σ", ylabel="α" if len(grid) > 1 else "")
        axes.set_title(plain(method_style(method).label))
    return figure
