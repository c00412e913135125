"""The figures of the power study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import (
    INK,
    PAGE,
    REFERENCE,
    MethodStyle,
    legend_below,
    method_style,
    plain,
)


def title(scenario: object) -> str:
    return str(scenario).replace("_", " ")


def side_by_side(rates: pd.DataFrame, level: float, label: str, top: float | None) -> Figure:
    """Each method's rate and its interval, in one group for each scenario."""
    scenarios = list(rates["scenario"].unique())
    figure, (axes,) = panels(1, width=PAGE, aspect=0.36)
    for place, style, own in _by_method(rates):
        _points(axes, own["scenario"].map(scenarios.index) + 0.6 * place, own, style, linestyle="")
    _level(axes, level)
    axes.set_xticks(range(len(scenarios)), [plain(title(name)) for name in scenarios])
    axes.set_xticks(np.arange(len(scenarios) - 1) + 0.5, minor=True)
    axes.tick_params(axis="x", which="both", length=0)
    axes.grid(False, axis="x")
    axes.grid(True, axis="x", which="minor")
    axes.set(xlim=(-0.5, len(scenarios) - 0.5), ylim=(0, top), ylabel=label)
    legend_below(figure)
    return figure


def curves(rates: pd.DataFrame, level: float, along: str, label: str) -> Figure:
    """Power against one column, in a panel for each scenario."""
    groups = rates.groupby("scenario", sort=False)
    figure, grid = panels(len(groups), columns=4, aspect=1.1, sharey=True)
    for axes, (scenario, own) in zip(grid, groups, strict=True):
        # The methods stand a little apart, so that no interval hides another.
        apart = (own[along].max() / own[along].min()) ** 0.12
        for place, style, curve in _by_method(own):
            curve = curve.sort_values(along)
            _points(axes, curve[along] * apart**place, curve, style, linewidth=1, markersize=2.8)
        _level(axes, level)
        axes.set(xscale="log", ylim=(0, 1.03), title=plain(title(scenario)))
        ticks = sorted(own[along].unique())
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.minorticks_off()
    for axes in grid[::4]:
        axes.set_ylabel("power")
    for axes in grid[-4:]:
        axes.set_xlabel(label)
    legend_below(figure)
    return figure


def pvalue_pairs(pvalues: pd.DataFrame, ours: str, others: dict[str, str]) -> Figure:
    """Our p-values against each other column's, for rows indexed by scenario and seed."""
    figure, grid = panels(len(others), width=0.4 * PAGE * len(others), aspect=1.0)
    for axes, (name, label) in zip(grid, others.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=INK, linewidth=0.6)
        for scenario, own in pvalues.groupby("scenario", sort=False):
            axes.plot(own[ours], own[name], ".", label=plain(title(scenario)), clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="our p-value", ylabel="hyppo's", title=label)
    legend_below(figure)
    return figure


def _by_method(rates: pd.DataFrame) -> Iterator[tuple[float, MethodStyle, pd.DataFrame]]:
    """Each method's place between −½ and ½, its look and its rows."""
    groups = rates.groupby("method", sort=False)
    for index, (name, own) in enumerate(groups):
        yield (index + 0.5) / len(groups) - 0.5, method_style(str(name)), own


def _points(
    axes: Axes, at: "pd.Series[float]", rates: pd.DataFrame, style: MethodStyle, **look: Any
) -> None:
    axes.vlines(at, rates["low"], rates["high"], color=style.colour, linewidth=0.8)
    axes.plot(at, rates["rate"], **(style.line() | look), marker=style.marker, clip_on=False)


def _level(axes: Axes, level: float) -> None:
    axes.axhline(level, color=REFERENCE, linestyle=":", linewidth=1, label="the level")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
