"""`kkl flow SOURCE TARGET`: moves one file's cloud to another's, and draws the way there."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from kkl.errors import InputError, require_count
from kkl.flows.annealing import Annealed
from kkl.flows.method import Method
from kkl.flows.one_call import Flow, flow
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
from kkl.reproduce.files import write_atomically
from kkl.reproduce.own_data import arrays
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.samples import Array, TwoClouds, subsample
from kkl.reproduce.own_data.settings import TwoFileSettings
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.terminal import progress_bars, say

_FRAMES = 40
_SCORED_FRAMES = 8
_PICTURES = ("curve.png", "curve.pdf", "snapshots.png", "snapshots.pdf", "animation.gif")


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
        require_count("steps", self.steps)
        if self.first.weights is not None:
            raise InputError(
                "particles weigh the same, so only the target takes weights, got first.weights="
                f"{self.first.weights}. Leave that column out with first.ignore="
            )

    def build_method(self) -> Method:
        asked = {name: getattr(self, name) for name in ("alpha", "bandwidth", "step_size")}
        asked = {name: value for name, value in asked.items() if value is not None}
        (asked,) = share_out(asked, {"the method": self.method}).values()
        method: Method = build(
            fit_schedules(configure(self.method, asked, "the method"), self.steps)
        )
        if isinstance(method, Annealed) and self.bandwidth is not None:
            raise InputError(
                f"an annealed method takes its bandwidths from the data, got bandwidth="
                f"{self.bandwidth}. For one bandwidth, add method=kkl"
            )
        return method


def main(source: Path, target: Path, command: Command) -> None:
    settings = validate(FlowSettings, composition.compose("flow", command))
    method = settings.build_method()
    x, y = settings.read(source, target)
    say(f"Source: {x.describe()}\nTarget: {y.describe()}")
    folder = Path(settings.out or Path("outputs", f"{source.stem}_to_{target.stem}")).expanduser()
    moved = folder / ("moved.npy" if source.suffix.lower() in arrays.SUFFIXES else "moved.csv")
    outputs = [moved, *(folder / name for name in ("curve.csv", *_PICTURES))]
    _require_no_input_among(outputs, (source, target))
    folder.mkdir(parents=True, exist_ok=True)

    result = _run(method, x, y, settings)
    write_atomically(moved, _encode(result.x, x, moved.suffix))
    curve = _curve(result, y, settings)
    write_atomically(folder / "curve.csv", csv_text(curve).encode())
    look = style.method_style(str(command.get("method", "kkl_annealed")))
    page = Page(folder)
    with style.house_style():
        _draw(page, result, curve, (x, y), look)

    scores = curve.iloc[:, -1].dropna()
    say(
        f"{look.label}: {result.steps:,} steps ({result.reason}).\n"
        f"{_score_label(curve)} went from {format_number(scores.iloc[0])} "
        f"to {format_number(scores.iloc[-1])}."
    )
    pictures = [file for item in page.items for file in item.files]
    say(f"Wrote {moved}, and beside it {', '.join(['curve.csv', *pictures])}.")


def _require_no_input_among(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in inputs):
            raise InputError(
                f"{output} is an input, and would be overwritten. Pass another out=DIR"
            )


def _run(method: Method, x: PointFile, y: PointFile, settings: FlowSettings) -> Flow:
    """The flow, with NumPy arrays in it whatever the device."""
    source, target = (torch.as_tensor(file.points, device=settings.device) for file in (x, y))
    with progress_bars({"steps": set(map(str, range(1, settings.steps + 1)))}) as ended:
        result = flow(
            source,
            target,
            method=method,
            steps=settings.steps,
            y_weights=y.weights,
            seed=settings.seed,
            snapshots=_FRAMES if source.shape[1] == 2 else _SCORED_FRAMES,
            callback=lambda state: ended({str(state.step)}),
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


def _curve(result: Flow, y: PointFile, settings: FlowSettings) -> pd.DataFrame:
    """The objective at every step, and at a few the W2 to the target's points."""
    frames = np.unique(np.linspace(0, len(result.path) - 1, _SCORED_FRAMES).round().astype(int))
    scores = {}
    for frame in frames:
        pair = TwoClouds(result.path[frame], y.points, None, y.weights)
        x, target, _, weights = sample = subsample(pair, settings.max_points, settings.seed)
        scores[result.path_steps[frame]] = wasserstein(x, target, 2, None, weights)
    curve = pd.DataFrame({"step": range(len(result.objective)), "objective": result.objective})
    name = "w2_fitted" if sample.sizes == pair.sizes else "w2_fitted_subsampled"
    return curve.assign(**{name: curve["step"].map(scores)})


def _score_label(curve: pd.DataFrame) -> str:
    return "W₂ to the target" if "w2_fitted" in curve else "W₂ between random subsamples"


def _draw(
    page: Page,
    result: Flow,
    curve: pd.DataFrame,
    files: Sequence[PointFile],
    look: style.MethodStyle,
) -> None:
    figure, panels = style.subplots(1, 2, style.PAGE, 0.7, sharex=True)
    labels = ("objective", _score_label(curve))
    for axes, column, label, marker in zip(
        panels[0], curve.columns[1:], labels, ("", "o"), strict=True
    ):
        known = curve.dropna(subset=column)
        axes.plot(known["step"], known[column], marker=marker, **look.line())
        axes.set(
            xlabel="step", ylabel=label, yscale="log" if (known[column] > 0).any() else "linear"
        )
        style.step_axis(axes, result.steps)
    style.legend_below(figure)
    page.figure("curve", figure, "")
    x, y = files
    if x.points.shape[1] == 2:
        trajectory = Trajectory(look.label, look.colour, result.path_steps, result.path)
        scene = Scene(y.points, [trajectory], x.names or y.names or ("x₁", "x₂"))
        page.figure("snapshots", snapshot_figure(scene), "")
        page.animation("animation", animate(scene), "")
