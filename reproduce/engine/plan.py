"""From a command's overrides to validated experiments and their cells, before anything runs."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch

from kkl.errors import InputError, require_count, unknown
from kkl.reproduce.cells import Cell, Experiment, Row, walk
from kkl.reproduce.config import composition
from kkl.reproduce.config.catalogue import USER_CONF, options
from kkl.reproduce.config.validation import field_names, validate
from kkl.reproduce.engine.cache import Call, digest, to_json
from kkl.reproduce.reports.registry import REPORTS


@dataclass(frozen=True)
class Settings:
    """The keys of conf/config.yaml that say where and how to work. They change no number."""

    out: Path | None
    cache: Path
    dry_run: bool
    draw: bool
    jobs: int | None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            require_count("jobs", self.jobs)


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
    overrides: Sequence[str]
    config: composition.Config
    settings: Settings
    experiment: Experiment
    cells: list[PlannedCell]


def plan(name: str, overrides: Sequence[str], user_conf: Path = USER_CONF) -> Point:
    values = composition.compose_experiment(name, overrides, user_conf)
    settings = validate(Settings, {key: values.pop(key) for key in field_names(Settings)})
    experiment = _experiment(name, values)
    if getattr(experiment, "report", None) not in REPORTS:
        raise unknown(f"report of {name}", getattr(experiment, "report", None), REPORTS)
    alone = getattr(experiment, "alone", False)
    cells = list(experiment.cells())
    if not cells:
        raise InputError(f"{name} must have at least one cell, got none with {list(overrides)}")
    _build_specs(cell.arguments for cell in cells)
    planned = [PlannedCell.of(cell, alone) for cell in cells]
    distinct = list({cell.id: cell for cell in planned}.values())
    return Point(name, overrides, values, settings, experiment, distinct)


def load_experiment(name: str, overrides: Sequence[str] = ()) -> Experiment:
    """The experiment of conf/experiment/NAME.yaml, after the overrides."""
    values = composition.compose_experiment(name, overrides)
    return _experiment(name, {k: v for k, v in values.items() if k not in field_names(Settings)})


def experiment_name(overrides: Sequence[str], user_conf: Path) -> tuple[str, list[str]]:
    """The value of `experiment=`, and the other overrides."""
    naming = [text for text in overrides if composition.key_of(text) == "experiment"]
    if not naming:
        names = ", ".join(options("experiment", user_conf))
        raise InputError(f"`kkl run` needs experiment=NAME. Choose from: {names}")
    return str(composition.value_of(naming[-1])), [text for text in overrides if text not in naming]


def require_device(device: object, present: bool) -> None:
    """Check a device's name and, if `present`, that this machine has it."""
    try:
        parsed = torch.device(str(device))
    except RuntimeError:
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu, cuda or cuda:N, got {device!r}")
    if present and parsed.type == "cuda" and (parsed.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device={device} needs that GPU, and torch sees {torch.cuda.device_count()} here"
        )


def _experiment(name: str, values: composition.Config) -> Experiment:
    if "_target_" not in values:
        raise InputError(f"experiment/{name}.yaml must name its dataclass in `_target_`")
    schema = composition.locate(values["_target_"])
    unused = {"_target_", *({"scale", "device"} - set(field_names(schema)))}
    if "device" in unused:
        # It runs on the CPU, and its stored config should not say otherwise.
        values.pop("device")
    fields = {key: value for key, value in values.items() if key not in unused}
    return cast(Experiment, validate(schema, fields))


def _build_specs(arguments: Iterable[Any]) -> None:
    """Build each distinct object once, so that a bad setting stops the command here."""
    specs = (node for node in walk(list(arguments)) if isinstance(node, dict))
    for text in dict.fromkeys(to_json(spec) for spec in specs if "_target_" in spec):
        composition.build(json.loads(text))
