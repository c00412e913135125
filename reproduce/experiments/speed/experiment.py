"""Time, peak memory and error of our divergences beside their rivals."""

import importlib.util
import math
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import psutil
import torch
from joblib.externals.loky import ProcessPoolExecutor

from kkl.baselines.extended_precision import extended_kkl
from kkl.errors import InputError, require_count, require_positive
from kkl.laws import Array
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.speed.contenders import CONTENDERS, Task

EXTENDED = "extended_precision"
_LEAST_REPEATS = 3


@dataclass(frozen=True)
class Benchmark:
    """`ours` against `rival` on one pair of clouds, with the goal for the ratio of their times.

    Errors are measured from `reference`: a contender, or the 80-bit computation. Cases with the
    same `series` differ only in size. `threads` is every core unless given.
    """

    title: str
    source: Spec
    target: Spec
    kernel: Spec
    n: int
    reference: str
    m: int | None = None
    alphas: tuple[float, ...] = (0.01,)
    ours: str = "kkl"
    rival: str | None = "textbook"
    goal: float | None = None
    series: str | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        require_count("n", self.n)
        for name in (self.ours, self.rival or self.ours, self.reference):
            if name not in CONTENDERS and not name == self.reference == EXTENDED:
                raise InputError(f"a contender must be one of {sorted(CONTENDERS)}, got {name!r}")


@dataclass(frozen=True)
class Speed:
    """The cases that `run` names, or all that suit the device, each timed for `seconds`.

    The report gives those in `headline` a short table of their own.
    """

    report: ClassVar[str] = "speed"
    alone: ClassVar[bool] = True

    cases: dict[str, Benchmark]
    run: tuple[str, ...] | None
    gpu_only: tuple[str, ...]
    headline: tuple[str, ...]
    seconds: float
    device: str = "cpu"

    def __post_init__(self) -> None:
        require_positive("seconds", self.seconds)
        if unknown := set(self.run or ()) - set(self.cases):
            raise InputError(f"run must list cases of {list(self.cases)}, got {sorted(unknown)}")

    def cells(self) -> Iterator[Cell]:
        suited = [name for name in self.cases if self.device != "cpu" or name not in self.gpu_only]
        for name in self.run or suited:
            case = self.cases[name]
            settings = {**vars(case), "m": case.m or case.n, "device": self.device}
            task = {field.name: settings[field.name] for field in fields(Task)}
            arguments = {
                "task": {"_target_": "kkl.reproduce.experiments.speed.contenders.Task", **task},
                "seconds": self.seconds,
                **{key: settings[key] for key in ("ours", "rival", "reference", "threads")},
            }
            shown = ("title", "n", "m", "goal", "series", "reference", "device")
            yield Cell(race, arguments, {"case": name, **{key: settings[key] for key in shown}})


class Measurement(NamedTuple):
    value: Array
    gradient: Array | None
    costs: Row


def race(
    task: Task, ours: str, rival: str | None, reference: str, threads: int | None, seconds: float
) -> Output:
    """One row per contender. `speedup` is the rival's time over this contender's."""
    threads = threads or torch.get_num_threads()
    optional = {name for name in CONTENDERS if name.startswith("geomloss")}
    if {rival, reference} & optional and importlib.util.find_spec("geomloss") is None:
        raise InputError("this case needs GeomLoss: pip install geomloss")
    timed = {name: _in_new_process(name, task, threads, seconds) for name in (ours, rival) if name}
    if reference == EXTENDED:
        exact = _extended(task)
    else:
        exact = timed.get(reference) or _in_new_process(reference, task, threads, 0)
    rows = []
    for name, measured in timed.items():
        row = {"contender": name, "ours": name == ours, **measured.costs}
        if rival:
            row["speedup"] = timed[rival].costs["seconds"] / row["seconds"]
        # A rival may compute something else, to show what a user would otherwise pay.
        if name == ours or (name.startswith("textbook") and name != reference):
            row |= _errors(measured, exact)
        rows.append(row)
    return Output(rows)


def _errors(measured: Measurement, exact: Measurement) -> Row:
    errors = {"value_error": float(np.abs(measured.value - exact.value).max())}
    if measured.gradient is not None and exact.gradient is not None:
        distance = np.linalg.norm(measured.gradient - exact.gradient)
        # A gradient that is not finite must not pass for one that was not measured.
        relative = distance / np.linalg.norm(exact.gradient) if np.isfinite(distance) else math.inf
        errors["gradient_error"] = float(relative)
    return errors


def _extended(task: Task) -> Measurement:
    x, y = (cloud.cpu().numpy() for cloud in task.clouds())
    name, sigma = type(task.kernel).__name__, task.kernel.sigma
    results = [extended_kkl(name, sigma, alpha, x, y) for alpha in task.alphas]
    return Measurement(np.array([value for value, _, _ in results]), results[0][1], {})


def _in_new_process(name: str, task: Task, threads: int, seconds: float) -> Measurement:
    """So that no contender inherits another's memory, or hides its own in what another freed."""
    pools = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    # The standard library's executor cannot start inside one of joblib's workers.
    with ProcessPoolExecutor(1, env=pools) as executor:
        measured: Measurement = executor.submit(_measure, name, task, seconds).result()
    return measured


def _measure(name: str, task: Task, seconds: float) -> Measurement:
    on_gpu = task.device != "cpu"
    before = psutil.Process().memory_info().rss
    job = CONTENDERS[name](task)
    times: list[float] = []
    # The first call warms up. Calls that take over ten times the budget are timed once only.
    while not times or (
        sum(times) < 10 * seconds and (sum(times[1:]) < seconds or len(times) <= _LEAST_REPEATS)
    ):
        start = time.perf_counter()
        value, gradient = job()
        if on_gpu:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    times = times[1:] or times
    peak = _peak_bytes()
    costs = {
        "threads": torch.get_num_threads(),
        "seconds": statistics.median(times),
        "fastest_seconds": min(times),
        "repeats": len(times),
        "memory_mb": (torch.cuda.max_memory_allocated() if on_gpu else peak - before) / 1e6,
        "process_mb": peak / 1e6,
    }
    derivative = None if gradient is None else gradient.cpu().numpy()
    return Measurement(value.cpu().numpy(), derivative, costs)


def _peak_bytes() -> float:
    """This process's peak. `getrusage` would report its parent's if that was larger."""
    if not psutil.LINUX:
        return math.nan
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * float(kilobytes)
