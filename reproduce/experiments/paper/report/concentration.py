"""The report of the concentration experiments."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.kernel_kl.divergence import KKL
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows, panels
from kkl.reproduce.drawing.style import INK, REFERENCE, legend_below, ordered_colours
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.paper.concentration import EXACT_COLUMNS
from kkl.reproduce.experiments.paper.report.beside_published import (
    Dots,
    dot_plot,
    published_value,
)
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "value", page)
    if rows.empty:
        return
    exact = {name: (name, "first") for name in EXACT_COLUMNS}
    curves = rows.groupby(["dimension", "alpha", "n"], as_index=False).agg(
        mean=("value", "mean"), sd=("value", "std"), runs=("value", "size"), **exact
    )
    caption = (
        f"KKL_α of two samples of n points. Left: the mean and standard deviation of "
        f"{curves['runs'].max()} runs on one pair of laws. Right: single runs at the largest n"
    )
    caption += ", each on a new draw of the random laws." if "redrawn" in rows else "."
    page.figure("concentration", _figure(results, rows, curves), caption)
    headers = {
        "dimension": "d",
        "alpha": "α",
        "population": "population KKL_α",
        "population_error": "its error",
        "unregularised": "population KKL",
    }
    last = curves[curves["n"] == curves["n"].max()].dropna(axis="columns", how="all")
    page.table(
        "summary",
        last.astype({"n": int}).rename(columns=headers),
        "KKL_α of the largest samples, beside the exact values where we have them.",
        main=True,
    )


def _figure(results: Results, rows: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    figure, (left, right) = panels(2, aspect=0.8)
    groups = curves.groupby(["dimension", "alpha"])
    colours = ordered_colours(key for key, _ in groups)
    column, largest = "redrawn" if "redrawn" in rows else "value", rows["n"].max()
    lines = []
    for (dimension, alpha), curve in groups:
        colour, n, mean = colours[dimension, alpha], curve["n"], curve["mean"]
        names = [f"d = {dimension:g}"] if curves["dimension"].nunique() > 1 else []
        if curves["alpha"].nunique() > 1 or not names:
            names.append(f"α = {format_number(curve['alpha'].iloc[0])}")
        left.plot(n, mean, color=colour, label=", ".join(names))
        left.fill_between(n, mean - curve["sd"], mean + curve["sd"], color=colour, alpha=0.2, lw=0)
        left.plot(n, curve["population"], "--", color=colour, linewidth=0.8)
        where = {"dimension": dimension, "alpha": alpha, "n": largest}
        runs = rows[rows[list(where)].eq(list(where.values())).all(axis="columns")]
        published = published_value(results, column, where)
        lines.append(Dots(", ".join(names), colour, runs[column].to_numpy(), published))
    _finish_curves(left, curves)
    dot_plot(right, lines, "ours: one run" + (" on laws of its own" if column == "redrawn" else ""))
    right.set(xlabel=f"KKL$_α$ at n = {largest:,.0f}", xlim=(0, None))
    legend_below(figure)
    return figure


def _finish_curves(axes: Axes, curves: pd.DataFrame) -> None:
    if curves["population"].notna().any():
        axes.plot([], [], "--", color=INK, linewidth=0.8, label="population KKL$_α$")
    if curves["unregularised"].nunique() == 1:
        limit = curves["unregularised"].max()
        axes.axhline(limit, linestyle=":", color=REFERENCE, label="population KKL")
    if curves["alpha"].nunique() == 1:
        ceiling = KKL(curves["alpha"].iloc[0]).ceiling
        axes.axhline(ceiling, linestyle="-.", color=REFERENCE, linewidth=0.8, label="log(1/α)")
    axes.set(xscale="log", xlabel="n", ylabel="KKL$_α$ of the samples", ylim=(0, None))
    plain_ticks(axes.xaxis)
