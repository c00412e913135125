"""Pictures of particles on their way to a target in the plane."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import INK, PAGE, REFERENCE, TARGET, plain, subplots
from kkl.reproduce.drawing.tables import format_number

Points = NDArray[np.floating[Any]]

# Beyond this many points a PDF holds them as pixels, to stay small.
_MOST_VECTOR_POINTS = 600
# More are drawn translucent, or a region with a few of them would look like one with most.
_MOST_OPAQUE_POINTS = 5000


@dataclass(frozen=True)
class Trajectory:
    """One run: `particles[k]`, of shape (n, 2), are its positions at `steps[k]`."""

    label: str
    colour: str
    steps: NDArray[np.integer[Any]]
    particles: Points
    remarks: dict[int, str] = field(default_factory=dict)  # By step, such as "W₂ = 0.02".

    def frame_at(self, step: float) -> int:
        """The frame nearest to `step`, on the logarithmic scale on which frames are kept."""
        return int(np.abs(np.log1p(self.steps) - np.log1p(step)).argmin())


class Scene:
    """What all panels share: the target, and a window on it and the source."""

    def __init__(
        self,
        target: Points,
        trajectories: Sequence[Trajectory],
        names: Sequence[str] = ("x₁", "x₂"),
    ) -> None:
        self.target, self.trajectories = target, trajectories
        points = np.concatenate([target, *(one.particles[0] for one in trajectories)])
        low, high = points.min(axis=0), points.max(axis=0)
        extent = high - low
        longest = extent.max() or 1.0
        half = np.maximum(extent + 0.16 * longest, 0.3 * longest) / 2
        self.low, self.high = (low + high) / 2 - half, (low + high) / 2 + half
        # A tall target lies on its side, as the paper's rings do.
        self.across, self.up = (1, 0) if extent[1] > 1.5 * extent[0] else (0, 1)
        self.aspect = float(half[self.up] / half[self.across])
        self.names = names

    def prepare(self, axes: Axes, trajectory: Trajectory, inches: float) -> Line2D:
        """Draw the window and the target. Returns the particles' artist, as yet empty."""
        axes.set(
            xlim=(self.low[self.across], self.high[self.across]),
            ylim=(self.low[self.up], self.high[self.up]),
            xlabel=plain(self.names[self.across]),
            ylabel=plain(self.names[self.up]),
            aspect="equal",
            facecolor="#f7f7f7",
        )
        axes.grid(visible=False)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelsize=6, labelcolor=REFERENCE)
        place = axes.get_subplotspec()
        assert place is not None
        edges = ((axes.xaxis, 4, place.is_last_row()), (axes.yaxis, 3, place.is_first_col()))
        for axis, ticks, is_outer in edges:
            axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5]))
            axis.label.set(color=REFERENCE, fontsize=7)
            axis.set_visible(is_outer)  # Ticks, even blank ones, take most of the drawing time.
        target = _dots(axes, len(self.target), TARGET, 1.7 * inches)
        target.set_data(self.target[:, self.across], self.target[:, self.up])
        count = trajectory.particles.shape[1]
        dots = _dots(axes, count, trajectory.colour, inches)
        if count > _MOST_OPAQUE_POINTS:
            dots.set_alpha(max(_MOST_OPAQUE_POINTS / count, 0.12))
        return dots

    def show(self, dots: Line2D, trajectory: Trajectory, frame: int) -> tuple[str, str]:
        """Move `dots` to a frame. Returns its step in words, and what else there is to say."""
        points, step = trajectory.particles[frame], int(trajectory.steps[frame])
        dots.set_data(points[:, self.across], points[:, self.up])
        return f"step {format_number(step)}", trajectory.remarks.get(step, "")

    def outside(self, trajectory: Trajectory, frame: int) -> str:
        """How many particles the window does not show, if any."""
        points = trajectory.particles[frame]
        count = np.sum(~((points >= self.low) & (points <= self.high)).all(axis=1))
        return f"{count:,} outside" if count else ""

    def grid(self) -> tuple[Figure, list[tuple[Axes, Line2D, Trajectory]]]:
        """A figure with one titled panel for each trajectory."""
        count = len(self.trajectories)
        columns = 2 if count == 4 else min(count, 3)
        width = min(PAGE, (3.5 if self.aspect < 0.6 else 2.8) * columns)
        inches, rows = width / columns, -(-count // columns)
        figure, grid = panels(count, columns, width)
        figure.set_figheight(rows * (self.aspect * (inches - 0.2) + 0.5) + 0.3)
        entries = []
        for axes, trajectory in zip(grid, self.trajectories, strict=True):
            entries.append((axes, self.prepare(axes, trajectory, inches), trajectory))
            title = plain(trajectory.label.replace(" (", "\n("))
            size = 8 if len(trajectory.label) < 14 * inches else 6.5
            axes.set_title(title, color=trajectory.colour, weight="bold", pad=12, fontsize=size)
        return figure, entries


def _dots(axes: Axes, count: int, colour: str, inches: float) -> Line2D:
    size = float(np.clip(np.sqrt(inches) * 1.35 * (240 / count) ** 0.3, 0.35, 5))
    look: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "color": colour}
    return axes.plot([], [], "o", rasterized=count > _MOST_VECTOR_POINTS, **look)[0]


def snapshot_figure(scene: Scene, steps: Sequence[int] | None = None) -> Figure:
    """One row for each trajectory, at `steps` or at four steps of its own, and at its end."""
    frames = [_panel_frames(scene, trajectory, steps) for trajectory in scene.trajectories]
    rows, columns = len(frames), max(map(len, frames))
    inches = (PAGE - 0.4) / max(columns, 3)
    if (rows, columns) == (1, 4) and scene.aspect < 0.6:  # One flat strip would be hard to see.
        rows, columns, inches = 2, 2, 2 * inches
    figure, grid = subplots(rows, columns, inches * columns + 0.4)
    figure.set_figheight(rows * (scene.aspect * (inches - 0.14) + 0.42) + 0.3)
    figure.set_layout_engine("constrained", w_pad=0.06, wspace=0)
    by_run = grid.reshape(len(frames), -1)
    for row, trajectory, chosen in zip(by_run, scene.trajectories, frames, strict=True):
        # A run that ended early stays where it ended.
        for axes, frame in zip(row, chosen + chosen[-1:] * len(row), strict=False):
            step, remark = scene.show(scene.prepare(axes, trajectory, inches), trajectory, frame)
            axes.set_title(step, loc="left", fontsize=6.5, pad=2.5, color=REFERENCE)
            axes.set_title(remark, loc="right", fontsize=6.5, pad=2.5, color=INK)
            if hidden := scene.outside(trajectory, frame):
                corner: dict[str, Any] = {"ha": "right", "fontsize": 5.5, "color": REFERENCE}
                axes.annotate(hidden, (1, 0), (0, -6), "axes fraction", "offset points", **corner)
        _name_row(row[0], trajectory)
    # The last row's counts need room above its ticks.
    if any(scene.outside(scene.trajectories[-1], frame) for frame in frames[-1]):
        for axes in grid[-1]:
            axes.tick_params(axis="x", pad=9)
    return figure


def _name_row(axes: Axes, trajectory: Trajectory) -> None:
    name, bracket, note = trajectory.label.partition(" (")
    place: dict[str, Any] = {"textcoords": "offset points", "color": trajectory.colour}
    # The layout is asked for the name's height alone, so that a long one can run over the row.
    axes.annotate("|", (0, 1), (0, 12), "axes fraction", alpha=0, fontsize=9, **place)
    heading = axes.annotate(
        plain(name), (0, 1), (0, 12), "axes fraction", fontsize=9, weight="bold", **place
    )
    aside = axes.annotate(plain(bracket + note), (1, 0), (0, 0), heading, va="bottom", **place)
    heading.set_in_layout(False)
    aside.set_in_layout(False)


def _panel_frames(scene: Scene, trajectory: Trajectory, steps: Sequence[int] | None) -> list[int]:
    last = int(trajectory.steps[-1])
    if steps is None:
        # Runs of about one length are shown at the same steps, so that a column compares like
        # with like. Steps that were scored come first, so that each panel has its score.
        leader = next(
            one for one in scene.trajectories if last <= 1.5 * one.steps[-1] <= 2.25 * last
        )
        end = leader.steps[-1]
        known = leader.remarks if len(leader.remarks) > 3 else leader.steps
        between = np.array([step for step in known if 0 < step < end] or [0])
        distances = (abs(np.log1p(between) - share * np.log1p(end)) for share in (0.4, 0.62))
        steps = [0, *(between[distance.argmin()] for distance in distances)]
        scored = [step for step in trajectory.remarks if step > 0]
        steps = [next((own for own in scored if abs(own - k) <= k / 5), k) for k in steps]
    return sorted({trajectory.frame_at(step) for step in [*steps, last]})


def final_figure(scene: Scene) -> Figure:
    """Where each trajectory ended."""
    figure, entries = scene.grid()
    for axes, dots, trajectory in entries:
        words = [*scene.show(dots, trajectory, -1), scene.outside(trajectory, -1)]
        status_line(axes).set_text(", ".join(filter(None, words)))
    return figure


def status_line(axes: Axes) -> Text:
    """An empty line of small text between a panel of `Scene.grid` and its title."""
    return axes.annotate(
        "", (0.5, 1), (0, 3), "axes fraction", "offset points", ha="center", fontsize=6.5
    )
