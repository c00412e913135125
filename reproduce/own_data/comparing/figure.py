"""The figure of `kkl compare`: the clouds, the test at each scale, and the score of each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kkl.flows.drawing import Layer, best_plane, draw_clouds, legend_above
from kkl.reproduce.drawing import style
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.own_data.comparing.answer import Difference, FileAnswer
from kkl.reproduce.own_data.comparing.references import LEVEL
from kkl.reproduce.own_data.comparing.wording import LISTED_ROWS, listed_sides
from kkl.reproduce.own_data.point_files import PointFile

_COLOURS = ("#0072B2", "#D55E00")
_RING: dict[str, Any] = {"marker": "o", "ls": "", "mfc": "none", "mec": style.INK, "ms": 7}
_RING |= {"clip_on": False, "in_layout": False}
_LONGEST_NAME = 36


def draw(
    page: Page, files: Sequence[PointFile], answer: FileAnswer | None, standardised: bool
) -> None:
    difference = None if answer is None else answer.difference
    beside = ["scales"] * (answer is not None) + ["rows"] * (difference is not None)
    with style.house_style():
        figure = Figure(figsize=(style.PAGE if beside else 4.5, 4), layout="constrained")
        mosaic: Any = [["clouds", name] for name in beside] or [["clouds"]]
        panels = figure.subplot_mosaic(mosaic)
        _draw_clouds(panels["clouds"], files, difference, standardised)
        if answer is not None:
            verdict = "No difference was found" if difference is None else "A and B differ"
            figure.suptitle(f"{verdict} (p = {format_number(answer.test.pvalue)})", weight="bold")
            _draw_scales(panels["scales"], answer)
        if difference is not None:
            _draw_rows(panels["rows"], files, difference)
        page.figure("comparison", figure, "", pdf=False)


def _draw_clouds(
    axes: Axes, files: Sequence[PointFile], difference: Difference | None, standardised: bool
) -> None:
    layers = []
    for letter, colour, file in zip("AB", _COLOURS, files, strict=True):
        name, held = file.path.name, slice(None) if file.weights is None else file.weights > 0
        name = name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
        weights = None if file.weights is None else file.weights[held] / file.weights.max()
        layers.append(Layer(style.plain(f"{letter}: {name}"), colour, file.points[held], weights))
    basis, labels = best_plane([layer.points for layer in layers], files[0].names or files[1].names)
    draw_clouds(axes, layers, basis, [label + ", standardised" * standardised for label in labels])
    if difference is not None:
        rows = (
            files[k].points[difference.top_rows[k][:LISTED_ROWS]] for k in listed_sides(difference)
        )
        marked = np.concatenate(list(rows)) @ basis
        heights = marked[:, 1] if basis.shape[1] == 2 else np.zeros(len(marked))
        axes.plot(marked[:, 0], heights, label="the rows that show it most", **_RING)
    legend_above(axes, columns=1)


def _draw_scales(axes: Axes, answer: FileAnswer) -> None:
    looks = (("x", "KKL(A‖B)", _COLOURS[0]), ("y", "KKL(B‖A)", _COLOURS[1]))
    for direction, label, colour in looks:
        views = [view for view in answer.test.views if view.direction in (direction, "both")]
        points = np.array([(view.bandwidth, view.score) for view in views])
        axes.plot(*points.T, "o-", color=colour, mfc="white", label=label)
        axes.plot(*points[[view.pvalue <= LEVEL for view in views]].T, "o", color=colour)
    if answer.difference is not None:
        axes.plot([], [], "o", color=style.REFERENCE, label=f"p ≤ {LEVEL}")
    axes.axhline(0, color=style.REFERENCE, linewidth=0.6)
    axes.set(xscale="log", xlabel="bandwidth", ylabel="standard deviations\nabove the shuffles")
    axes.set_xticks(points[:, 0], [format_number(value, 2) for value in points[:, 0]])
    axes.minorticks_off()
    # Noise about 0 must not fill the panel.
    axes.set_ylim(min(axes.get_ylim()[0], -2), max(axes.get_ylim()[1], 4))
    legend_above(axes, columns=3)


def _draw_rows(axes: Axes, files: Sequence[PointFile], difference: Difference) -> None:
    sides = listed_sides(difference)
    are_lines = all(files[side].lines is not None for side in sides)
    layers = []
    for side in sides:
        scores, lines = difference.scores[side], files[side].lines
        places = lines if are_lines and lines is not None else np.arange(len(scores))
        points = np.column_stack([places, scores])
        layers.append(Layer("", _COLOURS[side], points[~np.isnan(scores)]))
        axes.plot(*points[difference.top_rows[side][:LISTED_ROWS]].T, **_RING)
    names = " or ".join("AB"[side] for side in sides)
    place = f"line of {names}" if are_lines else f"row of {names}, counted from 0"
    draw_clouds(axes, layers, np.eye(2), [place, "how much the other\nfile lacks it"])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
