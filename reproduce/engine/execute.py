"""`kkl run` and `kkl reproduce`: plan, compute what the cache lacks, store, report."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kkl.errors import InputError, unknown
from kkl.reproduce import store
from kkl.reproduce.config import composition
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.validation import field_names, validate
from kkl.reproduce.engine.assemble import assemble
from kkl.reproduce.engine.cache import Cache, Call
from kkl.reproduce.engine.launch import Launcher
from kkl.reproduce.engine.plan import Point, Settings, experiment_name, plan, require_device
from kkl.reproduce.terminal import progress_bars, say

COMMITTED, SCRATCH = Path("results"), Path("outputs")


@dataclass(frozen=True)
class Reproduction:
    """conf/reproduce.yaml."""

    experiments: tuple[str, ...]


def run(overrides: Sequence[str], user_conf: Path, multirun: bool = False) -> int:
    """One experiment, or a sweep. Returns the exit code."""
    for_hydra, own = _split(overrides)
    grid = dict.fromkeys(map(tuple, composition.expand_sweep(own, multirun)))
    points = [plan(*experiment_name(choice, user_conf), user_conf) for choice in grid]
    return _execute(points, ["run", *["-m"] * multirun], own, for_hydra, user_conf)


def reproduce(overrides: Sequence[str], user_conf: Path) -> int:
    """The experiments of conf/reproduce.yaml. Returns the exit code."""
    for_hydra, own = _split(overrides)
    composition.expand_sweep(own, multirun=False)
    valid = ["experiments", "scale", "device", *field_names(Settings)]
    for key in map(composition.key_of, own):
        if key not in valid:
            raise unknown("key", key, valid)
    selection = [text for text in own if composition.key_of(text) == "experiments"]
    names = validate(
        Reproduction, composition.compose("reproduce", selection, user_conf)
    ).experiments
    if not names:
        raise InputError("experiments must name at least one experiment, got []")
    own = [text for text in own if text not in selection]
    points = [plan(name, own, user_conf) for name in dict.fromkeys(names)]
    return _execute(points, ["reproduce", *selection], own, for_hydra, user_conf)


def _split(overrides: Sequence[str]) -> tuple[list[str], list[str]]:
    """The overrides of Hydra's own settings, and the others."""
    for_hydra = [
        text for text in overrides if composition.key_of(text).startswith(("hydra.", "hydra/"))
    ]
    composition.expand_sweep(for_hydra, multirun=False)
    return for_hydra, [text for text in overrides if text not in for_hydra]


def _execute(
    points: Sequence[Point],
    command: list[str],
    overrides: Sequence[str],
    for_hydra: Sequence[str],
    user_conf: Path,
) -> int:
    settings = points[0].settings
    if any(point.settings != settings for point in points):
        raise InputError(f"a sweep cannot vary {', '.join(field_names(Settings))}")
    choices = [text for text in overrides if composition.key_of(text) not in field_names(Settings)]
    out = settings.out or _default_out(points, choices)
    experiments = {
        name: [point for point in points if point.name == name]
        for name in dict.fromkeys(point.name for point in points)
    }
    _protect_paper_results(points, out)
    launcher = Launcher.choose(for_hydra, user_conf, settings.jobs)
    _check_devices(points, present=not (launcher.remote or settings.dry_run))

    cache = Cache(settings.cache.absolute())
    calls = {cell.key: cell.call for point in points for cell in point.cells}
    missing = {key: call for key, call in calls.items() if cache.load(key) is None}
    verb = "would run" if settings.dry_run else "to run"
    say(f"{len(missing)} of {len(calls)} cells {verb}, {len(calls) - len(missing)} cached.")
    if settings.dry_run:
        return 0
    out.mkdir(parents=True, exist_ok=True)
    failures = _compute(missing, experiments, launcher, cache) if missing else {}

    loaded = {key: cache.load(key) for key in calls if key not in failures}
    finished = {key: result for key, result in loaded.items() if result is not None}
    failures |= dict.fromkeys(loaded.keys() - finished.keys(), "its result left the cache")
    descriptions = options("experiment", user_conf)
    origin = {"command": shlex.join(["kkl", *command, *choices])}
    results = [
        assemble(own, finished, failures, origin | {"description": descriptions[name]})
        for name, own in experiments.items()
    ]
    try:
        _publish(results, out, settings.draw)
    finally:
        problems = _list_problems(points, results, failures, cache)
    return 1 if problems else 0


def _default_out(points: Sequence[Point], choices: Sequence[str]) -> Path:
    unchanged = all(composition.key_of(text) in ("experiment", "scale") for text in choices)
    at_paper_scale = all(point.config["scale"] == "paper" for point in points)
    return COMMITTED if unchanged and at_paper_scale else SCRATCH


def _protect_paper_results(points: Sequence[Point], out: Path) -> None:
    for folder in {out / point.name for point in points if point.config["scale"] != "paper"}:
        scale = None
        with suppress(InputError):
            provenance = store.load_provenance(folder)
            scale = provenance.get("scale")
        if scale == "paper" and out.resolve() != SCRATCH.resolve():
            raise InputError(
                f"{folder} holds results at the paper's scale, which a quick run must not "
                "replace. Choose another out=, or add scale=paper."
            )


def _check_devices(points: Sequence[Point], present: bool) -> None:
    for point in points:
        asked = [
            composition.value_of(text)
            for text in point.overrides
            if composition.key_of(text) == "device"
        ]
        device = point.config.get("device", asked[-1] if asked else "cpu")
        require_device(device, present)
        if device != "cpu" and "device" not in point.config:
            say(f"{point.name} has no GPU code and runs on the CPU.", error=True)


def _compute(
    missing: Mapping[str, Call],
    experiments: Mapping[str, Sequence[Point]],
    launcher: Launcher,
    cache: Cache,
) -> dict[str, str]:
    keys = {
        name: {cell.key for point in points for cell in point.cells} & missing.keys()
        for name, points in experiments.items()
    }
    with progress_bars(keys) as update:
        failures = launcher.finish(missing, cache, update)
    logs = [cache.log(key) for key in missing if key not in failures]
    if written := [log for log in logs if log.exists() and log.stat().st_size]:
        say(
            f"Cells that printed or warned: {len(written)}. See for example {written[0]}",
            error=True,
        )
    return failures


def _publish(results: Sequence[store.Results], out: Path, draw: bool) -> None:
    with store.lock(out):
        for experiment in results:
            store.save(experiment, out)
        # Figures of earlier rows must not stay beside the new ones.
        if draw or any((out / each.name / "report.json").exists() for each in results):
            # The plotting libraries take a second to import.
            from kkl.reproduce.reports.build import report

            report(out, [experiment.name for experiment in results])
    for experiment in results:
        seconds = experiment.provenance["cpu_seconds"]
        say(f"{out / experiment.name}: {len(experiment.rows)} rows from {seconds:.1f} CPU-seconds")


def _list_problems(
    points: Sequence[Point],
    results: Sequence[store.Results],
    failures: Mapping[str, str],
    cache: Cache,
) -> bool:
    failed = {
        cell.key: " ".join([point.name, *(f"{k}={v}" for k, v in cell.labels.items())])
        for point in points
        for cell in point.cells
        if cell.key in failures
    }
    lines = [f"Failed cells: {len(failed)}. The same command retries them."] if failed else []
    for key, name in failed.items():
        lines += [f"  {name}", f"    {failures[key]}", f"    log: {cache.log(key)}"]
    for experiment in results:
        if "verdict" in experiment.rows and (
            count := experiment.rows["verdict"].eq("violated").sum()
        ):
            lines.append(f"{experiment.name}: {count} rows have the verdict 'violated'.")
    if lines:
        say("\n".join(lines), error=True)
    return bool(lines)
