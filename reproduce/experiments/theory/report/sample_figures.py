"""The figures of the bound in n. Each takes rows in the order of n."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import (
    INK,
    PAGE,
    TARGET,
    legend_below,
    ordered_colours,
    subplots,
)
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.theory.report.bound_checks import (
    mark_verdicts,
    name_verdicts,
    pair_colours,
    pair_label,
    pair_panels,
)

HEADROOM = 1e3  # how far above the largest possible error a vacuous bound is followed


def error(rows: pd.DataFrame) -> Figure:
    colours = ordered_colours(sorted(rows["alpha"]))
    figure, grid = pair_panels(rows, "n", "mean error", sharey=False)
    for axes, pair in grid:
        for alpha, curve in pair.groupby("alpha"):
            colour = colours[alpha]
            axes.plot([], [], color=colour, linewidth=3, label=f"α = {alpha:g}")
            axes.plot(curve["n"], curve["predicted"], color=colour, linewidth=0.7)
            axes.plot(curve["n"], curve["measured"], "o", color=colour, markersize=2.5)
            _draw_bound(axes, curve, colour)
        largest, lowest = pair["largest"].max(), pair["measured"].min()
        # A bound that is vacuous throughout must still show, and so must one that is violated.
        ends = pair.groupby("alpha")["bound"].min().replace(np.inf, np.nan)
        top, bottom = np.nanmax([HEADROOM * largest, 10 * ends.max()]), np.fmin(lowest, ends.min())
        axes.set_ylim(bottom / 10 if bottom > 0 else None, top)
        axes.axhspan(largest, top, color=TARGET, alpha=0.4, linewidth=0, label="vacuous")
        if pair["bound"].isna().all():
            axes.text(0.5, 0.92, "no bound applies", ha="center", transform=axes.transAxes)
    key = grid[0][0]
    key.plot([], [], "o", color=INK, markersize=2.5, label="measured")
    if rows["predicted"].notna().any():
        key.plot([], [], color=INK, linewidth=0.7, label="exact law")
    key.plot([], [], "--", color=INK, linewidth=1, label="bound")
    key.plot([], [], "D", color=INK, markerfacecolor="white", label="bound stops being vacuous")
    name_verdicts(key, rows)
    legend_below(figure)
    return figure


def _draw_bound(axes: Axes, curve: pd.DataFrame, colour: str) -> None:
    """The bound's line, with the point where it meets the largest error, and its verdicts."""
    line = curve.set_index(curve["n"].astype(float))["bound"]
    start, largest = curve[["informative_n", "largest"]].iloc[-1]
    if line.index[0] < start <= line.index[-1]:
        line = pd.concat([line, pd.Series({start: largest})]).sort_index()
        axes.plot(start, largest, "D", color=colour, markerfacecolor="white", zorder=3)
    axes.plot(line.index, line, "--", color=colour, linewidth=1)
    mark_verdicts(axes, curve, "n", colour)


def law(rows: pd.DataFrame) -> Figure:
    colours = ordered_colours(sorted(rows["alpha"]))
    figure, grid = pair_panels(rows, "n", "measured / predicted")
    for axes, pair in grid:
        axes.axhspan(0.9, 1.1, color=TARGET, alpha=0.4, linewidth=0)
        for alpha, curve in pair.groupby("alpha"):
            bars = 2 * curve["over_law"] * curve["standard_error"] / curve["measured"]
            look: dict[str, Any] = {
                "color": colours[alpha],
                "linewidth": 0.8,
                "label": f"α = {alpha:g}",
            }
            axes.errorbar(curve["n"], curve["over_law"], bars, marker=".", **look)
    plain_ticks(grid[0][0].yaxis)
    legend_below(figure)
    return figure


def looseness(rows: pd.DataFrame, thinned: pd.DataFrame) -> Figure:
    colours, rows = pair_colours(rows), _root_n_pairs(rows)
    alpha, n = rows["alpha"].min(), rows["n"].max()
    at_n, fixed_n = rows[rows["n"] == n], f"n = {format_number(float(n))}"
    by_mu = pd.concat([at_n, thinned])
    by_mu = by_mu[(by_mu["alpha"] == alpha) & (by_mu["mu"] > 0)]
    sweeps = [
        ("n", "n", f"α = {alpha:g}", rows[rows["alpha"] == alpha]),
        ("alpha", "α", fixed_n, at_n),
        ("ratio", "1/μ", f"{fixed_n}, α = {alpha:g}", by_mu.assign(ratio=1 / by_mu["mu"])),
    ]
    figure, grid = subplots(2, len(sweeps), PAGE, aspect=0.8, sharex="col", sharey="row")
    for (above, below), (column, xlabel, title, sweep) in zip(grid.T, sweeps, strict=True):
        for name, curve in sweep.sort_values(column).groupby("pair", sort=False):
            look = {"marker": ".", "color": colours[name], "linewidth": 1}
            scaled = curve["measured"] * np.sqrt(curve["smaller"])
            above.plot(curve[column], scaled, label=pair_label(name), **look)
            below.plot(curve[column], curve["looseness"], **look)
        above.set(xscale="log", yscale="log", title=title)
        below.set(yscale="log", xlabel=xlabel)
    grid[0, 0].set_ylabel("error · √min(n, m)")
    grid[1, 0].set_ylabel("bound / error")
    legend_below(figure)
    return figure


def bias_and_spread(rows: pd.DataFrame) -> Figure:
    colours = ordered_colours(sorted(rows["alpha"]))
    bias = rows["bias"].abs()
    rows = rows.assign(bias=bias.where(bias > 3 * rows["spread"] / np.sqrt(rows["runs"])))
    # Far beyond the last bias that the runs resolve, there is nothing to compare.
    reach = 100 * float(_root_n_pairs(rows).dropna(subset="bias")["n"].max())
    figure, grid = pair_panels(rows[~(rows["n"] > reach)], "n", "error of KKL$_α$", sharey=False)
    looks = {"bias": ".-", "spread": "--"}
    for axes, pair in grid:
        for alpha, curve in pair.groupby("alpha"):
            axes.plot([], [], color=colours[alpha], label=f"α = {alpha:g}")
            for column, look in looks.items():
                axes.plot(curve["n"], curve[column], look, color=colours[alpha], linewidth=1)
        for column, look in looks.items():
            axes.plot([], [], look, color=INK, linewidth=1, label=column)
    legend_below(figure)
    return figure


def unequal_sizes(rows: pd.DataFrame) -> Figure:
    alphas = sorted(set(rows["alpha"]))
    alpha, colours = alphas[len(alphas) // 2], pair_colours(rows)
    largest = rows[rows["alpha"] == alpha].drop_duplicates(["pair", "m_over_n"], keep="last")
    figure, (axes,) = panels(1)
    for name, curve in _root_n_pairs(largest).sort_values("m_over_n").groupby("pair", sort=False):
        root, colour = np.sqrt(curve["smaller"]), colours[name]
        scaled, bars = curve["measured"] * root, 2 * curve["standard_error"] * root
        axes.errorbar(curve["m_over_n"], scaled, bars, color=colour, label=pair_label(name))
        axes.plot(curve["m_over_n"], curve["predicted"] * root, "x", color=colour)
    axes.set(xscale="log", xlabel="m/n", ylabel="error · √min(n, m)", title=f"α = {alpha:g}")
    axes.plot([], [], "x", color=INK, label="exact law")
    axes.set_ylim(bottom=0)
    legend_below(figure)
    return figure


def _root_n_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """Without p = q, if others remain: its error falls like 1/n and would flatten theirs."""
    others = rows[rows["variance_p"] != 0]
    return others if len(others) else rows
