"""`kkl flow SOURCE TARGET`: moves one file's cloud to another's, and draws the way there."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rich.console import Console
from rich.progress import Progress

from kkl.errors import InputError, require_count
from kkl.flows.annealing import Annealed
from kkl.flows.drawing import draw_flow
from kkl.flows.method import Method
from kkl.flows.one_call import MAX_STEPS, flow
from kkl.flows.outcome import Flow
from kkl.laws import Array
from kkl.reproduce.cells import Spec
from kkl.reproduce.config import composition
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import configure, fit_schedules, share_out
from kkl.reproduce.config.validation import validate
from kkl.reproduce.drawing import style
from kkl.reproduce.drawing.animation import animate
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.snapshots import Scene, Trajectory, snapshot_figure
from kkl.reproduce.drawing.tables import csv_text, format_number
from kkl.reproduce.own_data.flow_folder import INPUTS, OUTPUTS, choose_folder, describe_inputs
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool
from kkl.reproduce.own_data.reading import arrays
from kkl.reproduce.own_data.settings import TwoFileSettings
from kkl.reproduce.own_data.units import STANDARDISED, Scaling
from kkl.reproduce.terminal import say

_FRAMES = 40
_SCORED_FRAMES = 8


@dataclass(frozen=True, kw_only=True)
class FlowSettings(TwoFileSettings):
    """The keys of conf/flow.yaml."""

    method: Spec
    steps: int
    alpha: float | None
    bandwidth: float | str | None
    step_size: float | None
    out: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("steps", self.steps, most=MAX_STEPS)
        if self.first.weights is not None:
            raise InputError(
                "particles weigh the same, so only the target takes weights, got first.weights="
                f"{self.first.weights}. Leave that column out with first.ignore="
            )

    def build_method(self, typed: Collection[str]) -> Method:
        asked = {name: getattr(self, name) for name in ("alpha", "bandwidth", "step_size")}
        asked = {name: value for name, value in asked.items() if value is not None}
        (asked,) = share_out(asked, {"the method": self.method}).values()
        insisted = {key.rpartition(".")[2] for key in typed}
        spec = fit_schedules(configure(self.method, asked, "the method"), self.steps, insisted)
        method: Method = build(spec)
        if isinstance(method, Annealed) and self.bandwidth is not None:
            raise InputError(
                f"an annealed method takes its bandwidths from the data, got bandwidth="
                f"{self.bandwidth}. For one bandwidth, add method=kkl"
            )
        return method


def main(source: Path, target: Path, command: Command) -> None:
    if "kernel" in command.keys:  # Hydra would advise a +, which adds a key that nothing reads.
        raise InputError(
            "the kernel of `kkl flow` is its method's, got kernel=. Write, for example, "
            "method=kkl method.divergence.kernel._target_=kkl.Laplace"
        )
    settings = validate(FlowSettings, composition.compose("flow", command))
    method = settings.build_method(command.keys)
    x, y = settings.read(source, target, command.keys)
    say(f"Source: {x.describe()}\nTarget: {y.describe()}")
    x, inputs = x.written_out(), describe_inputs(source, target)
    choose_folder(settings.out, (source, target), inputs).path.mkdir(parents=True, exist_ok=True)
    scaling = Scaling.fit(x, y)
    for note in [STANDARDISED] if settings.standardise else scaling.drowned(x.names or y.names):
        say(note)

    scaled = (scaling.apply(x), scaling.apply(y)) if settings.standardise else (x, y)
    result = _run(method, *scaled, settings)
    curve = _curve(result, *scaled, settings.max_points)
    points = scaling.undo(result.x) if settings.standardise else result.x

    # Chosen again, as another command may have written there meanwhile.
    folder = choose_folder(settings.out, (source, target), inputs)
    moved = "moved.npy" if source.suffix.lower() in arrays.LOADERS else "moved.csv"
    folder.remove(name for name in OUTPUTS if name != moved)
    folder.write(moved, _encode(points, x, Path(moved).suffix))
    folder.write(INPUTS, inputs)
    folder.write("curve.csv", csv_text(curve).encode())
    look = style.method_style(str(command.get("method", "kkl_annealed")))
    page = Page(folder.path)
    with style.house_style():
        _draw_curve(page, result, curve, look)
        unit = " (standardised)" if settings.standardise else ""
        names = [name + unit for name in x.names or y.names or ("x₁", "x₂")[: x.points.shape[1]]]
        _draw_particles(page, result, scaled[1].points, names, look)

    scores = curve.iloc[:, 2:].dropna().map(format_number).to_numpy()
    first, last = (" to ".join(dict.fromkeys(reversed(row))) for row in (scores[0], scores[-1]))
    say(f"{look.label}: {result.steps:,} steps ({result.reason}).")
    say(f"W₂ to the target was {first}, and is now {last}.")
    pictures = [file for item in page.items for file in item.files]
    say(f"Wrote {folder.path / moved}, and beside it {', '.join(['curve.csv', *pictures])}.")


def _run(method: Method, x: PointFile, y: PointFile, settings: FlowSettings) -> Flow:
    """The flow, with NumPy arrays in it whatever the device."""
    source, target = (torch.as_tensor(file.points, device=settings.device) for file in (x, y))
    # It shows the time left, which in many dimensions is worth knowing early.
    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=600) as bar:
        task = bar.add_task("steps", total=settings.steps)
        result = flow(
            source,
            target,
            method=method,
            steps=settings.steps,
            y_weights=y.weights,
            seed=settings.seed,
            snapshots=_FRAMES if source.shape[1] == 2 else _SCORED_FRAMES,
            callback=lambda state: bar.update(task, completed=state.step),
        )
    return replace(result, x=result.x.numpy(force=True), path=result.path.numpy(force=True))


def _encode(points: Array, source: PointFile, suffix: str) -> bytes:
    if suffix == ".npy":
        content = io.BytesIO()
        np.save(content, points)
        return content.getvalue()
    frame = pd.DataFrame(points, columns=source.names)
    # pandas would head unnamed columns 0, 1, …, which the next reader could take for a point.
    return csv_text(frame, header=source.names is not None).encode()


def _curve(result: Flow, x: PointFile, y: PointFile, most: int | None) -> pd.DataFrame:
    """The objective at every step, and at a few the W2 to the target's points, or its bounds."""
    frames = np.unique(np.linspace(0, len(result.path) - 1, _SCORED_FRAMES).round().astype(int))
    pools = (Pool.of(replace(x, points=result.path[frame]), y) for frame in frames)
    bounds = pd.DataFrame([pool.wasserstein(2, most) for pool in pools], result.path_steps[frames])
    curve = result.to_frame()
    if bounds["lower"].equals(bounds["upper"]):
        return curve.assign(w2_fitted=bounds["upper"])
    return curve.assign(w2_fitted_upper=bounds["upper"], w2_fitted_lower=bounds["lower"])


def _draw_curve(page: Page, result: Flow, curve: pd.DataFrame, look: style.MethodStyle) -> None:
    figure, panels = style.subplots(1, 2, style.PAGE, 0.7, sharex=True)
    score = "W₂ to the target" if "w2_fitted" in curve else "W₂ to the target (bounds)"
    for axes, column, label, marker in zip(
        panels[0], curve.columns[1:3], ("objective", score), ("", "o"), strict=True
    ):
        known = curve.dropna(subset=column)
        axes.plot(known["step"], known[column], marker=marker, **look.line())
        axes.set(
            xlabel="step", ylabel=label, yscale="log" if (known[column] > 0).any() else "linear"
        )
        style.step_axis(axes, result.steps)
    if "w2_fitted_lower" in curve:
        band = known["step"], known["w2_fitted_lower"], known["w2_fitted_upper"]
        axes.fill_between(*band, color=look.colour, alpha=0.2, linewidth=0)
    style.legend_below(figure)
    page.figure("curve", figure, "")


def _draw_particles(
    page: Page, result: Flow, target: Array, names: Sequence[str], look: style.MethodStyle
) -> None:
    if target.shape[1] != 2:
        figure, panels = style.subplots(width=0.7 * style.PAGE)
        draw_flow(panels[0, 0], result, names)
        page.figure("snapshots", figure, "")
        return
    scene = Scene(
        target, [Trajectory(look.label, look.colour, result.path_steps, result.path)], names
    )
    page.figure("snapshots", snapshot_figure(scene), "")
    page.animation("animation", animate(scene), "")
