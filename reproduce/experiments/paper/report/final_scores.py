"""What the reports of the paper's flows share: where the runs end, beside the published values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import PAGE, legend_below, ordered_colours, plain, subplots
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Case, Flows, Series
from kkl.reproduce.experiments.flows.report.tables import settings_table
from kkl.reproduce.experiments.paper.report.beside_published import (
    Dots,
    dot_plot,
    mark_published,
    published_value,
)
from kkl.reproduce.scoring.columns import column_label

MEANS_CAPTION = (
    "Runs are averaged for each draw of the random laws. Left: the median over the draws. Right: "
    "where each draw ends. A published value is from one other draw."
)


def published_final(flows: Flows, series: Series, column: str) -> float | None:
    row = series.final.sort_values("step", na_position="first").iloc[-1]
    return published_value(flows.results, column, row.to_dict())


def draw_finals(flows: Flows, case: Case, page: Page, name: str, caption: str) -> None:
    """Add a figure of each run's final fitted W₂, if it was measured."""
    lines = [
        Dots(_with_steps(one), one.style.colour, scores, published_final(flows, one, "w2_fitted"))
        for one in case.series
        if not np.isnan(scores := one.scores("w2_fitted")).all()
    ]
    if lines:
        figure, ((axes,),) = subplots(width=PAGE, aspect=(0.6 + 0.3 * len(lines)) / PAGE)
        dot_plot(axes, lines, "ours: one run", log=True)
        axes.set_xlabel(f"final {column_label('w2_fitted')}")
        legend_below(figure)
        page.figure(f"{name}{flows.suffix(case)}", figure, caption)


def _with_steps(series: Series) -> str:
    steps = series.final["step"].max()
    return f"{series.style.label}, {steps:,.0f} steps" if steps > 0 else series.style.label


def means_figure(
    flows: Flows, by_label: Mapping[str, Series], columns: Mapping[str, str]
) -> Figure:
    """A row for each of the labelled `columns`: its mean along the flow, and its end by draw."""
    figure, grid = subplots(len(columns), 2, PAGE, 0.7)
    colours = ordered_colours(by_label)
    for (left, right), (column, name) in zip(grid, columns.items(), strict=True):
        lines = []
        for label, series in by_label.items():
            lines.append(_means_by_draw(flows, series, column, label, colours[label]))
            _draw_mean_curve(left, flows, series, column, lines[-1])
        left.set(xlabel="step", ylabel=name, xlim=(0, None))
        if left.dataLim.minposy < np.inf:
            left.set_yscale("log")
            plain_ticks(left.yaxis)
        dot_plot(right, lines, "ours: the mean on one draw of the laws", log=True)
        right.set_xlabel(f"final {name}")
    legend_below(figure)
    return figure


def _draw_of(flows: Flows, rows: pd.DataFrame) -> "pd.Series[Any]":
    """Stored rows without the column `draw` have a draw for each seed."""
    draws = flows.rows.groupby("seed")["draw" if "draw" in flows.rows else "seed"].first()
    return rows["seed"].map(draws)


def _means_by_draw(flows: Flows, series: Series, column: str, label: str, colour: str) -> Dots:
    scores = pd.Series(series.scores(column), series.final.index)
    means = scores.groupby(_draw_of(flows, series.final), dropna=False).mean()
    return Dots(label, colour, means.to_numpy(), published_final(flows, series, column))


def _draw_mean_curve(axes: Axes, flows: Flows, series: Series, column: str, dots: Dots) -> None:
    """The median draw of the mean that the paper plots. A run that stops keeps its last value."""
    if series.unfinished:
        label = f"{dots.label}: {series.unfinished}, so no mean"
        axes.plot([], [], color=dots.colour, label=plain(label))
        return
    rows = series.rows.assign(draw=_draw_of(flows, series.rows))
    runs = rows.pivot_table(column, ["draw", "cell"], "step").ffill(axis="columns")
    curve = runs.groupby("draw").mean().median()
    axes.plot(curve.index, curve, color=dots.colour, label=plain(dots.label))
    mark_published(axes, curve.index.max(), dots.published, dots.colour, in_legend=False)


def draw_particles_and_settings(flows: Flows, page: Page) -> None:
    for case in flows.cases:
        generic.draw_particles(flows, case, page, flows.suffix(case))
    draw_settings(flows, page)


def draw_settings(flows: Flows, page: Page) -> None:
    page.table("settings", settings_table(flows), "Each method's settings, and why it stopped.")


def note_shared_laws(flows: Flows, page: Page) -> None:
    if (
        "draw" in flows.rows
        and (draws := flows.rows["draw"].nunique()) < flows.rows["seed"].nunique()
    ):
        page.text(
            f"The seeds share their laws, of which there are {draws} draws for each dimension. "
            "The ranks are for those laws."
        )
