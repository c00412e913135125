"""From a command to validated experiments and their cells, before anything runs."""

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from kkl.errors import InputError, require_count, unknown
from kkl.reproduce.cells import MOST_CELLS, Cell, Config, Experiment, Row, specs_in
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.experiment import compose_experiment
from kkl.reproduce.config.objects import build, locate
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.config.validation import field_names, validate
from kkl.reproduce.engine.cache import Call, digest, to_json
from kkl.reproduce.reports.registry import REPORTS


@dataclass(frozen=True)
class RunOptions:
    """The keys of conf/config.yaml that say where and how to work. They change no number."""

    out: Path | None
    cache: Path
    dry_run: bool
    draw: bool
    replace: bool
    jobs: int | None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            require_count("jobs", self.jobs)


RUN_OPTIONS = tuple(field_names(RunOptions))


@dataclass(frozen=True)
class PlannedCell:
    """`id` names the cell in stored rows. Unlike `key`, it outlives changes to the code."""

    call: Call
    labels: Row
    key: str
    id: str

    @classmethod
    def of(cls, cell: Cell, alone: bool) -> "PlannedCell":
        call, labels = Call.of(cell, alone), json.loads(to_json(dict(cell.labels)))
        return cls(
            call, labels, call.key(), "c" + digest([call.function, call.arguments, labels])[:11]
        )


@dataclass(frozen=True)
class Point:
    """An experiment under one choice of its overrides: the only one, or a point of a sweep."""

    name: str
    command: Command
    config: Config
    options: RunOptions
    experiment: Experiment
    report: str
    cells: list[PlannedCell]


def plan(name: str, command: Command) -> Point:
    config, origin = compose_experiment(name, command)
    for key in (*RUN_OPTIONS, "scale", "device", "report"):
        if key not in config:
            raise InputError(f"every run needs the key {key}, so it cannot be removed")
    options = validate(RunOptions, {key: config.pop(key) for key in RUN_OPTIONS})
    report = config.pop("report")
    experiment = _experiment(name, config, origin)
    report = _checked_report(report or getattr(experiment, "report", "rows"))
    cells = list(itertools.islice(experiment.cells(), MOST_CELLS + 1))
    if not 0 < len(cells) <= MOST_CELLS:
        raise InputError(
            f"{name} must have at least one cell and at most {MOST_CELLS:,}, got "
            f"{'more' if cells else 'none'} with {command.words}"
        )
    _build_specs(cell.arguments for cell in cells)
    planned = [PlannedCell.of(cell, getattr(experiment, "alone", False)) for cell in cells]
    distinct = list({cell.id: cell for cell in planned}.values())
    return Point(name, command, config, options, experiment, report, distinct)


def load_experiment(name: str, overrides: Sequence[str] = ()) -> Experiment:
    """The experiment of conf/experiment/NAME.yaml, after the overrides."""
    config, origin = compose_experiment(name, Command.parse(overrides))
    own = {key: value for key, value in config.items() if key not in (*RUN_OPTIONS, "report")}
    return _experiment(name, own, origin)


def _experiment(name: str, config: Config, origin: Origin) -> Experiment:
    if "_target_" not in config:
        raise InputError(f"experiment/{name}.yaml must name its dataclass in `_target_`")
    schema = locate(config["_target_"])
    fields = field_names(schema)
    if not hasattr(schema, "cells"):
        raise InputError(f"an experiment must have a method `cells`, got {config['_target_']}")
    if "device" not in fields:
        # It runs on the CPU, and its stored config should not say otherwise.
        config.pop("device")
    unused = {"_target_", *({"scale"} - set(fields))}
    values = {key: value for key, value in config.items() if key not in unused}
    return cast(
        Experiment, validate(schema, values | ({"origin": origin} if "origin" in fields else {}))
    )


def _checked_report(report: object) -> str:
    """One of ours by name, or the dotted name of the user's function `draw(results, page)`."""
    if not isinstance(report, str) or (report not in REPORTS and "." not in report):
        raise unknown("report", report, REPORTS)
    if report not in REPORTS and not callable(locate(report)):
        raise InputError(f"report must name a function of (results, page), got {report}")
    return report


def _build_specs(arguments: Iterable[Any]) -> None:
    """Build each distinct object once, so that a bad setting stops the command here."""
    for text in dict.fromkeys(map(to_json, specs_in(list(arguments)))):
        build(json.loads(text))
