"""The leaderboard's figures: every seed's score, and what a score costs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import INK, PAGE, legend_below, method_order, plain
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.flows.report.ranking import Standings
from kkl.reproduce.experiments.flows.report.series import Series
from kkl.reproduce.scoring.columns import column_label

_BEST, _OTHERS = "#0072B2", "#9a9a9a"


def seeds_figure(standings: Sequence[Standings]) -> Figure:
    """A line for each method with a dot for each seed. Only the best group has a colour."""
    flows = [series for one in standings for series in one.case.series if not series.is_control]
    flows.sort(key=lambda series: method_order(series.method))
    names = list(dict.fromkeys(series.name for series in flows))
    aspect = (0.9 + 0.125 * len(names)) * min(3, len(standings)) / PAGE
    figure, grid = panels(len(standings), 3, PAGE, aspect, sharey=True)
    for axes, one in zip(grid, standings, strict=True):
        axes.set(title=plain(one.case.title), xlabel=_score_label(one), xscale="log")
        axes.set_yticks(range(len(names)), [plain(name) for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        for series in one.case.series:
            scores = one.shown(series)
            if series.is_control:
                if np.median(scores) > 0:
                    axes.axvline(np.median(scores), linewidth=0.8, **series.style.line())
                continue
            height, colour = names.index(series.name), _BEST if one.group(series) == 1 else _OTHERS
            heights = height + np.linspace(-0.2, 0.2, len(scores))
            axes.plot(scores, heights, ".", color=colour, markersize=3)
            axes.plot(np.median(scores), height, "|", color=INK, markersize=7)
            if colour == _BEST:
                edges = height - 0.5, height + 0.5
                axes.axhspan(*edges, color=_BEST, alpha=0.14, linewidth=0, label="Best group")
            if series.unfinished:
                where, text = axes.get_yaxis_transform(), series.unfinished
                axes.text(0.5, height, text, transform=where, ha="center", va="center", size=6)
        plain_ticks(axes.xaxis)
    legend_below(figure)
    return figure


def cost_figure(standings: Sequence[Standings], subject: str) -> Figure:
    """Median score against median time. A line joins the methods that no faster one matches."""
    figure, grid = panels(len(standings), 3, PAGE)
    for axes, one in zip(grid, standings, strict=True):
        axes.set(title=plain(one.case.title), xscale="log", yscale="log")
        axes.set(xlabel="CPU seconds a run", ylabel=_score_label(one))
        by_time = sorted(one.ranked, key=lambda series: series.final["seconds"].median())
        front: list[Series] = []
        for series in by_time:
            if all(_is_better(one, series, faster) for faster in front):
                front.append(series)
            if series.method == subject or front[-1] is series:
                _mark(axes, _point(one, series), series)
            else:
                axes.plot(*_point(one, series), "o", color=_OTHERS, ms=2.5, label="Other methods")
        if front:
            points = np.array([_point(one, series) for series in front])
            axes.step(*points.T, where="post", color=INK, linewidth=0.6, zorder=1)
        plain_ticks(axes.xaxis)
        plain_ticks(axes.yaxis)
    legend_below(figure)
    return figure


def _is_better(standings: Standings, series: Series, other: Series) -> bool:
    if standings.group(series) is None:
        return _point(standings, series)[1] < _point(standings, other)[1]
    return standings.beats(series, other)


def _point(standings: Standings, series: Series) -> tuple[float, float]:
    return series.final["seconds"].median(), float(np.median(standings.shown(series)))


def _mark(axes: Axes, point: tuple[float, float], series: Series) -> None:
    """A variant has its family's marker, and is hollow where its line would be dashed."""
    style = series.style
    (dot,) = axes.plot(*point, style.marker, color=style.colour, label=plain(series.name), zorder=3)
    dot.set(markersize=6, markerfacecolor="white" if style.dashes else style.colour)


def _score_label(standings: Standings) -> str:
    label = column_label(standings.metric)
    return f"{label} ÷ best possible" if standings.is_relative else label
