"""Panels with one line for each method and W2 along a logarithmic axis."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import PAGE, plain
from kkl.reproduce.scoring.columns import column_label


def method_panels(titles: Sequence[str], methods: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """One panel for each title. The k-th method's line is at height k, from the top."""
    aspect = (0.9 + 0.125 * len(methods)) * min(3, len(titles)) / PAGE
    figure, grid = panels(len(titles), 3, PAGE, aspect, sharey=True)
    for axes, title in zip(grid, titles, strict=True):
        axes.set(title=plain(title), xlabel=column_label("w2"), xscale="log")
        axes.set_yticks(range(len(methods)), [plain(label) for label in methods])
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
        axes.tick_params(axis="x", labelsize=6, labelrotation=45)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    return figure, grid
