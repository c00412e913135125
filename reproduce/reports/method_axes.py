"""Panels with one line for each method and W2 along a logarithmic axis."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from kkl.reproduce.reports.style import PAGE, column_label, plain, subplots


def method_panels(titles: Sequence[str], methods: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """One panel for each title. The k-th method's line is at height k, from the top."""
    columns = min(3, len(titles))
    aspect = (0.6 + 0.15 * len(methods)) * columns / PAGE
    figure, grid = subplots(-(-len(titles) // columns), columns, PAGE, aspect, sharey=True)
    panels = list(grid.flat)
    for axes in panels[len(titles) :]:
        axes.remove()
    for axes, title in zip(panels, titles, strict=False):
        axes.set(title=plain(title), xlabel=column_label("w2"), xscale="log")
        axes.set_yticks(range(len(methods)), [plain(label) for label in methods])
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    return figure, panels[: len(titles)]
