"""The report that sets KKL beside the ordinary KL and MMD."""

import pandas as pd
from matplotlib.axes import Axes

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows, panels
from kkl.reproduce.drawing.style import INK, legend_below, method_style, ordered_colours
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.store import Results

_AXES = {"bandwidth": ("bandwidth σ", "distance"), "distance": ("distance", "bandwidth")}


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "value", page)
    if rows.empty:
        return
    rows = rows.assign(label=[_label(row) for _, row in rows.iterrows()])
    first = rows.iloc[0]
    laws = f"p = N(distance, {first['variance_p']:g}) and q = N(0, {first['variance_q']:g})"
    sweeps = {varied: rows[rows["varied"] == varied] for varied in rows["varied"].unique()}
    figure, grid = panels(len(sweeps))
    for axes, (varied, sweep) in zip(grid, sweeps.items(), strict=True):
        _draw_sweep(axes, sweep, varied)
    legend_below(figure)
    page.figure(
        "limits",
        figure,
        f"Exact values between {laws}. As the bandwidth shrinks, KKL rises to KL while MMD² "
        "vanishes. As the laws part, KKL keeps growing, KKL_α stops at log(1/α), and MMD² stops "
        "below 2 once they no longer overlap.",
    )
    for varied, sweep in sweeps.items():
        fixed = _AXES[varied][1]
        table = sweep.pivot_table("value", varied, "label", sort=False).reset_index()
        caption = (
            f"Exact values between {laws}, at {fixed} {sweep[fixed].iloc[0]:g}. "
            f"The largest error estimate is {format_number(sweep['error'].max(), 1)}."
        )
        page.table(f"by_{varied}", table, caption, main=True)


def _label(row: "pd.Series[float]") -> str:
    if row["alpha"] > 0:
        return f"KKL, α = {format_number(row['alpha'])}"
    return {"kkl": "KKL", "kl": "KL", "mmd": "MMD²"}[str(row["divergence"])]


def _draw_sweep(axes: Axes, rows: pd.DataFrame, varied: str) -> None:
    regularised = ordered_colours(rows.loc[rows["alpha"] > 0, "label"])
    looks = {label: (colour, "--", 1.0) for label, colour in regularised.items()} | {
        "KKL": (method_style("kkl").colour, "-", 1.8),
        "KL": (INK, ":", 1.3),
        "MMD²": (method_style("mmd").colour, "-", 1.8),
    }
    for label, curve in rows.groupby("label", sort=False):
        colour, dashes, width = looks[str(label)]
        name = "KKL, α = 0" if label == "KKL" else label
        axes.plot(curve[varied], curve["value"], dashes, color=colour, linewidth=width, label=name)
    name, fixed = _AXES[varied]
    title = f"At {fixed} {rows[fixed].iloc[0]:g}"
    axes.set(xscale="log", yscale="log", xlabel=name, ylabel="divergence", title=title)
