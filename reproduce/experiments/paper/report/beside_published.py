"""Our runs beside the published values, in the one look that all the paper's figures share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from kkl.reproduce.drawing.style import INK, REFERENCE, plain
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.paper.published_numbers import is_as_published, published_claims
from kkl.reproduce.store import Results


@dataclass(frozen=True)
class Dots:
    """One line of a dot plot: our values, and the authors' if they give one."""

    label: str
    colour: str
    values: ArrayLike
    published: float | None = None


def published_value(results: Results, column: str, row: Mapping[Any, Any]) -> float | None:
    """The authors' value of `column` for this row of ours, if the run had their settings."""
    fitting = (
        claim.published
        for claim in published_claims()
        if (claim.experiment, claim.column) == (results.name, column)
        and claim.statistic != "sd"
        and not claim.over
        and all(row.get(name) == value for name, value in claim.where.items())
        and is_as_published(claim, results.config)
    )
    return next(fitting, None)


def mark_published(
    axes: Axes, x: float | None, y: float | None, colour: str = INK, in_legend: bool = True
) -> None:
    if x is not None and y is not None:
        look: dict[str, Any] = {"ls": "", "marker": "D", "ms": 5, "mfc": "none", "mew": 1}
        axes.plot(x, y, color=colour, clip_on=False, zorder=4, **look)
        axes.plot([], [], color=INK, label="published" if in_legend else None, **look)


def dot_plot(axes: Axes, lines: Sequence[Dots], each: str, log: bool = False) -> None:
    """One line of dots under another. `each` says in the legend what a dot stands for."""
    labels = []
    for height, line in enumerate(lines):
        values = np.asarray(line.values, dtype=float)
        values = values[~np.isnan(values)]
        shown = values[np.isfinite(values) & ((values > 0) | (not log))]
        # Spread over the line's height, so that equal values do not hide each other.
        offsets = np.linspace(-0.25, 0.25, len(shown) + 2)[1:-1]
        axes.plot(shown, height + offsets, "o", color=line.colour, ms=3.5, mew=0, alpha=0.8)
        mark_published(axes, line.published, height)
        lost = len(values) - len(shown)
        labels.append(plain(line.label) + (f"\n({lost} off the scale)" if lost else ""))
    axes.plot([], [], "o", color=REFERENCE, ms=3.5, mew=0, label=each)
    axes.set_yticks(range(len(lines)), labels)
    axes.set_ylim(len(lines) - 0.5, -0.5)
    if log and 0 < axes.dataLim.minposx < np.inf:
        axes.set_xscale("log")
        plain_ticks(axes.xaxis)
