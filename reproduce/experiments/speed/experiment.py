"""Time, peak memory and error of our divergences beside their rivals."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar

from kkl.errors import InputError, require_count, require_positive, unknown
from kkl.reproduce.cells import Cell, Output, Row, Spec, class_name
from kkl.reproduce.experiments.speed.contenders import CONTENDERS
from kkl.reproduce.experiments.speed.references import (
    EXTENDED,
    KKL_REFERENCES,
    Answer,
    exact_answer,
    reference_for,
)
from kkl.reproduce.experiments.speed.task import Task
from kkl.reproduce.experiments.speed.timing import measure


@dataclass(frozen=True)
class Benchmark:
    """`ours` against the fastest of `rivals`, on the input that `Task` describes.

    KKL's errors are measured from `reference`, and other quantities' from their definitions.
    The report sorts cases by `group`. Cases with the same `series` differ only in size.
    """

    title: str
    group: str
    source: Spec
    target: Spec
    kernel: Spec
    n: int
    m: int | None = None
    batch: int | None = None
    weighted: bool = False
    alphas: tuple[float, ...] = (0.01,)
    ours: str = "kkl"
    rivals: tuple[str, ...] = ("textbook",)
    reference: str = EXTENDED
    series: str | None = None

    def __post_init__(self) -> None:
        for size in ("n", "m", "batch"):
            if getattr(self, size) is not None:
                require_count(size, getattr(self, size))
        for name in (self.ours, *self.rivals):
            if name not in CONTENDERS:
                raise unknown("contender", name, CONTENDERS)
            quantity = CONTENDERS[name].quantity
            if quantity == "mmd" and class_name(self.kernel) != "Gaussian":
                raise InputError(f"{name} needs a Gaussian kernel, got {class_name(self.kernel)}")
            if quantity != "kkl" and self.batch:
                raise InputError(f"only KKL is timed in batches, got {name}")
        if self.reference not in KKL_REFERENCES:
            raise unknown("reference", self.reference, KKL_REFERENCES)


@dataclass(frozen=True)
class Speed:
    """The cases that `run` names, or all that suit the device.

    Each contender is timed for `seconds` with each number of `threads`. The report gives the
    cases in `headline` a short table of their own.
    """

    report: ClassVar[str] = "speed"
    alone: ClassVar[bool] = True

    cases: dict[str, Benchmark]
    run: tuple[str, ...] | None
    gpu_only: tuple[str, ...]
    headline: tuple[str, ...]
    seconds: float
    threads: tuple[int, ...]
    device: str = "cpu"

    def __post_init__(self) -> None:
        require_positive("seconds", self.seconds)
        for count in self.threads or (0,):
            require_count("threads", count)
        for name in (*(self.run or ()), *self.gpu_only, *self.headline):
            if name not in self.cases:
                raise unknown("case", name, self.cases)

    def cells(self) -> Iterator[Cell]:
        suited = [name for name in self.cases if self.device != "cpu" or name not in self.gpu_only]
        for name in self.run or suited:
            case = self.cases[name]
            settings = {**vars(case), "m": case.m or case.n, "device": self.device}
            task = {field.name: settings[field.name] for field in fields(Task)}
            arguments = {
                "task": {"_target_": f"{Task.__module__}.Task", **task},
                "names": [case.ours, *case.rivals],
                # An argument, so that installing a rival makes its cases run again.
                "lacks": {each: lack for each in case.rivals if (lack := CONTENDERS[each].lack())},
                "reference": case.reference,
                "threads": sorted(set(self.threads)),
                "seconds": self.seconds,
            }
            shown = ("title", "group", "n", "m", "series", "device")
            yield Cell(race, arguments, {"case": name, **{key: settings[key] for key in shown}})


def race(
    task: Task,
    names: list[str],
    lacks: dict[str, str],
    reference: str,
    threads: list[int],
    seconds: float,
) -> Output:
    """One row per contender and number of threads. The first of `names` is ours.

    `speedup` is the fastest rival's time over this contender's. It is left out if a rival is
    skipped, as that one may be the fastest.
    """
    timed = {name: measure(name, task, threads, seconds) for name in names if name not in lacks}
    exact: dict[str, Answer] = {}
    rows: list[Row] = []
    for name, (answer, costs) in timed.items():
        quantity = CONTENDERS[name].quantity
        used = reference_for(quantity, reference)
        if quantity not in exact:
            exact[quantity] = (
                timed[used][0] if used in timed else exact_answer(quantity, used, task)
            )
        errors = {} if used == name else {"reference": used, **answer.errors(exact[quantity])}
        rows += [{"contender": name, "ours": name == names[0], **row, **errors} for row in costs]
    if len(names) > 1 and not lacks:
        for row in rows:
            rivals = [
                r["seconds"] for r in rows if not r["ours"] and r["threads"] == row["threads"]
            ]
            row["speedup"] = min(rivals) / row["seconds"]
    return Output(rows + [{"contender": n, "ours": False, "skipped": lacks[n]} for n in lacks])
