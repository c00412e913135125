"""Metrics along flows: the median over seeds, in a band between the quartiles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import NDArray

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import PAGE, legend_below, plain, step_axis, subplots
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.flows.report.series import Case, Series
from kkl.reproduce.experiments.flows.report.statistics import quartiles
from kkl.reproduce.scoring.columns import column_label

CAPTION = (
    "Lines are medians over seeds and bands span the quartiles. A run that stops keeps its last "
    "value; one that diverges leaves by the top."
)
EFFORTS = ("step", "seconds")
_TIME_POINTS = 24


def curve_figure(case: Case, metrics: Sequence[str]) -> Figure:
    """One row of panels for each metric, and one column for each measure of effort."""
    figure, grid = subplots(len(metrics), len(EFFORTS), PAGE, 0.6, sharex="col", sharey="row")
    for row, metric in zip(grid, metrics, strict=True):
        for axes, effort in zip(row, EFFORTS, strict=True):
            draw_curves(axes, case, effort, metric)
            axes.label_outer()
    legend_below(figure)
    return figure


def case_figure(cases: Sequence[Case], x: str, y: str) -> Figure:
    """`y`, or the score that ranks a case in its place, against `x`, with a panel for each case.

    The panels share a legend, so each counts its own unfinished runs, and notes are left out.
    """
    figure, grid = panels(len(cases), 3, PAGE)
    for axes, case in zip(grid, cases, strict=True):
        draw_curves(axes, case, x, case.ranking_metric(y), shares_legend=True)
        axes.set_title(plain(case.title))
        if lines := [f"{one.name}: {_unfinished(one)}" for one in case.series if one.unfinished]:
            axes.text(0.03, 0.03, plain("\n".join(lines)), transform=axes.transAxes, size=6)
    legend_below(figure)
    return figure


def draw_curves(
    axes: Axes, case: Case, x: str = "step", y: str = "w2", shares_legend: bool = False
) -> None:
    """Draw each series of `case` on logarithmic axes, and the controls as level lines."""
    curves = [(series, _on_common_grid(series, x, y)) for series in case.series]
    values = np.concatenate([curve[y].to_numpy(float) for _, curve in curves])
    shown = values[np.isfinite(values) & (values > 0)]
    low, high = (shown.min(), shown.max()) if len(shown) else (1.0, 1.0)
    # A run on its way to infinity must not flatten the others.
    starts = [curve[y].iloc[0] for _, curve in curves if len(curve)]
    high = min(high, 30 * max((start for start in starts if 0 < start < np.inf), default=high))
    for series, curve in curves:
        look = series.style.line()
        if shares_legend:
            look["label"] = plain(series.name)
        elif series.unfinished:
            look["label"] += f": {_unfinished(series)}"
        if len(curve) == 0:
            if series.unfinished:
                axes.plot([], [], **look)
        elif series.is_control:
            if curve[y].median() > 0:
                axes.axhline(curve[y].median(), linewidth=0.9, zorder=1.9, **look)
        else:
            # Seaborn would drop infinite values, and so show the survivors alone.
            seaborn.lineplot(
                curve.assign(**{y: curve[y].clip(low / 1e3, high * 1e3)}),
                x=x,
                y=y,
                estimator="median",
                errorbar=quartiles,
                err_kws={"alpha": 0.16, "linewidth": 0},
                legend=False,
                ax=axes,
                **look,
            )
    axes.set(xlabel=column_label(x), ylabel=column_label(y), yscale="log")
    axes.set_ylim(low / 1.3, high * 1.3)
    if x == "step":
        step_axis(axes, max((curve[x].max() for _, curve in curves if len(curve)), default=1))
    else:
        axes.set_xscale("log")
        axes.autoscale(axis="x")
        first, last = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if last < 30 * first else (1,)))
    _label_ticks_plainly(axes, high / low)


def _unfinished(series: Series) -> str:
    return f"{series.unfinished} of {len(series.final)}"


def _label_ticks_plainly(axes: Axes, span: float) -> None:
    if span < 100:
        between = (1, 2, 5) if span > 6 else (1, 1.5, 2, 3, 5, 7)
        axes.yaxis.set_major_locator(LogLocator(subs=between))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: format_number(float(f"{value:.6g}")))
        axis.set_minor_formatter(NullFormatter())
    axes.minorticks_off()  # They take longer to draw than the data.


def _on_common_grid(series: Series, x: str, y: str) -> pd.DataFrame:
    """Every run at the same values of `x`, so that each median is over all the seeds."""
    rows = series.rows[["cell", "status", x, y]].astype({x: float, y: float})
    if series.is_control:
        return pd.DataFrame({x: 0.0, y: rows[y].dropna()})
    rows.loc[rows["status"] == "failed", x] = 0
    rows.loc[series.final.index, y] = series.scores(y)
    rows = rows[rows["status"] != "skipped"].dropna()
    efforts = np.unique(rows.loc[rows["status"] != "failed", x].to_numpy(float))
    if x != "step":
        efforts = efforts[efforts > 0]
    if len(efforts) == 0:
        return pd.DataFrame({x: [], y: []})
    if x != "step" and len(efforts) > _TIME_POINTS:
        efforts = np.geomspace(efforts[0], efforts[-1], _TIME_POINTS)
    runs = [run[[x, y]].to_numpy(float) for _, run in rows.groupby("cell", sort=False)]
    shift = 1 if x == "step" else 0  # Step 0 has no logarithm.
    values = [_interpolate(efforts + shift, run[:, 0] + shift, run[:, 1]) for run in runs]
    return pd.DataFrame({x: np.tile(efforts, len(runs)), y: np.concatenate(values)})


def _interpolate(
    at: NDArray[np.float64], efforts: NDArray[np.float64], values: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Straight lines on logarithmic axes between checkpoints, and level after the last."""
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return np.full(len(at), np.inf)
    tiny = np.finfo(float).tiny
    log_at, log_efforts, log_values = (
        np.log(np.maximum(array, tiny)) for array in (at, efforts[is_finite], values[is_finite])
    )
    curve = np.exp(np.interp(log_at, log_efforts, log_values))
    curve[curve < 2 * tiny] = 0
    curve[at >= efforts[~is_finite].min(initial=np.inf)] = np.inf
    return np.asarray(curve)
