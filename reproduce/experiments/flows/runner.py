"""Runs one method on one instance, and records rows and snapshots with the clock stopped."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kkl.driver import Run
from kkl.errors import InputError, require_between, require_count
from kkl.flows.method import Method, State, Target
from kkl.laws import Array
from kkl.reproduce.cells import Output, Row
from kkl.reproduce.problems.instances import Instance
from kkl.reproduce.scoring.columns import final_score
from kkl.reproduce.scoring.metrics import METRICS, Metrics
from kkl.reproduce.scoring.mixtures import ranking_metric

PROGRESS = ("step", "evaluations", "seconds", "objective", "gradient_norm")
OUTCOME = ("final", "status", "reason", "note")
MEASURED = (*PROGRESS, *METRICS, *OUTCOME, "ranked_by")
MOST_STEPS, MOST_MARKS = 10**9, 100_000
# float32 halves the snapshots, and is used where it resolves this share of the target's spread.
_SNAPSHOT_RESOLUTION = 1e-5


@dataclass(frozen=True)
class Budget:
    """When a run ends, and when it is scored.

    It ends after `steps` steps or `evaluations` evaluations of the gradient, whichever comes
    first. `checkpoints` lists the steps that get a row, or the evaluations if only they are
    limited. A number stands for the start and at most that many more, spaced logarithmically.
    The last state always gets a row.
    """

    steps: int | None = None
    evaluations: int | None = None
    checkpoints: int | tuple[int, ...] = 10

    def __post_init__(self) -> None:
        if self.steps is None and self.evaluations is None:
            raise InputError("a budget needs steps or evaluations, got neither")
        for name, limit in (("steps", self.steps), ("evaluations", self.evaluations)):
            if limit is not None:
                require_count(name, limit)
                require_between(name, limit, 1, MOST_STEPS)
        marks = self.checkpoints
        for mark in marks if isinstance(marks, Sequence) else [marks]:
            require_count("checkpoints", mark, least=0)
        if isinstance(marks, int):
            require_between("checkpoints", marks, 0, MOST_MARKS)

    @property
    def length(self) -> int:
        """The evaluations that a run is sure to get. A step takes at least one."""
        return min(limit for limit in (self.steps, self.evaluations) if limit is not None)

    def spent(self, state: State) -> int:
        return state.evaluations if self.steps is None else state.step

    def marks(self) -> list[int]:
        if isinstance(self.checkpoints, int):
            return self.log_spaced(self.checkpoints)
        return list(self.checkpoints)

    def log_spaced(self, count: int) -> list[int]:
        if count == 0:
            return []
        end = self.steps or self.evaluations or 1
        return [0, *np.geomspace(end, 1, count).round().astype(int).tolist()]


class Addition(Protocol):
    """What an experiment measures beyond the metrics."""

    def __call__(self, output: Output, instance: Instance, particles: Array | None) -> Output:
        """A run's output, amended. `particles` is where it ended, if it finished."""


def run_flow(
    method: Method,
    instance: Instance,
    seed: int,
    budget: Budget,
    metrics: Sequence[str],
    frames: int = 0,
    device: str = "cpu",
) -> Output:
    """One row per checkpoint, all with the run's status; the last has `final` set.

    A run that diverges keeps its rows, and ends with one that has its `final_score`. With
    `frames`, the particles are kept at the checkpoints and at up to that many log-spaced steps.
    """
    score = Metrics(metrics, instance)
    watched = _WatchedTarget(instance.target, device)
    source = torch.as_tensor(instance.source, device=device)
    run = Run(method, source, watched.target, seed, budget.steps, budget.evaluations)
    checkpoints = _Marks(budget.marks())
    snapshots = _Marks([*budget.marks(), *budget.log_spaced(frames)] if frames else [])
    rows: list[Row] = []
    particles: dict[int, Tensor] = {}
    clock, dtype = _Clock(source.device), _snapshot_dtype(instance.target)

    def record(state: State) -> None:
        with clock.stopped() as seconds:
            progress = (
                state.step,
                state.evaluations,
                seconds,
                state.objective,
                state.gradient_norm,
            )
            scores = score(state.x.numpy(force=True))
            rows.append(dict(zip(PROGRESS, progress, strict=True)) | scores)

    state = None
    for state in run:
        if checkpoints.reached(budget.spent(state)):
            record(state)
        if snapshots.reached(budget.spent(state)):
            particles[state.step] = state.x.detach().to(dtype, copy=True)

    if state is not None:
        particles[state.step] = state.x.detach().to(dtype, copy=True)
        if not rows or rows[-1]["step"] != state.step:
            record(state)
    unscored = dict.fromkeys(metrics, float(final_score(math.nan, run.status)))
    if run.status == "diverged":
        step, spent = (0, 1) if state is None else (state.step + 1, state.evaluations + 1)
        rows.append(_without_state(step, spent, clock.seconds()) | unscored)
    elif run.status == "skipped" or state is None:
        rows = [_without_state(0, 0, math.nan) | unscored]
    status = "skipped" if state is None and run.status == "finished" else run.status
    rows = _with_outcome(rows, status, run.reason, watched.note)
    if "mixture_w2" in metrics and ranking_metric(instance) == "mixture_w2":
        rows = [row | {"ranked_by": "mixture_w2"} for row in rows]
    if not frames or state is None:
        return Output(rows)
    arrays = {
        "steps": np.array(list(particles)),
        "particles": torch.stack(list(particles.values())).numpy(force=True),
        "target": instance.target.points.to(dtype).numpy(force=True),
    }
    return Output(rows, arrays)


def without_run(scores: Row, why_skipped: str = "") -> Output:
    """The one row of a cloud that no flow made."""
    row = _without_state(0, 0, math.nan) | scores
    return Output(_with_outcome([row], "skipped" if why_skipped else "finished", why_skipped))


def _snapshot_dtype(target: Target) -> torch.dtype:
    rounding = float((target.points.float() - target.points).abs().max())
    return torch.float32 if rounding <= _SNAPSHOT_RESOLUTION * target.spread else torch.float64


def _without_state(step: int, evaluations: int, seconds: float) -> Row:
    return dict(zip(PROGRESS, (step, evaluations, seconds, math.nan, math.nan), strict=True))


def _with_outcome(rows: list[Row], status: str, reason: str = "", note: str = "") -> list[Row]:
    return [
        row | dict(zip(OUTCOME, (row is rows[-1], status, reason, note), strict=True))
        for row in rows
    ]


class _Marks:
    """Points of a budget. Each is reached once, by the first state at or past it."""

    def __init__(self, marks: Sequence[int]) -> None:
        self._ahead = sorted(marks, reverse=True)

    def reached(self, spent: int) -> bool:
        count = len(self._ahead)
        while self._ahead and self._ahead[-1] <= spent:
            self._ahead.pop()
        return len(self._ahead) < count


class _Clock:
    """CPU time, which a busy machine does not inflate; on a GPU, wall time once it is idle."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._origin = self._now()

    def seconds(self) -> float:
        return self._now() - self._origin

    @contextmanager
    def stopped(self) -> Iterator[float]:
        seconds = self.seconds()
        yield seconds
        self._origin = self._now() - seconds

    def _now(self) -> float:
        if self._device.type != "cuda":
            return time.process_time()
        torch.cuda.synchronize(self._device)
        return time.perf_counter()


class _WatchedTarget:
    """The target on a device. `note` is its score's note once a method has used the score."""

    def __init__(self, target: Target, device: str) -> None:
        self.note = ""
        self._original = target
        score = None if target.score is None else self._score
        points, weights = target.points.to(device), target.weights.to(device)
        self.target = Target(points, weights, score, target.score_note)

    def _score(self, x: Tensor) -> Tensor:
        assert self._original.score is not None
        self.note = self._original.score_note
        return self._original.score(x)
