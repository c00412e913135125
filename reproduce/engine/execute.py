"""`kkl run` and `kkl reproduce`: plan, compute what the cache lacks, store, report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from kkl.errors import InputError, unknown
from kkl.reproduce import store
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.config.device import require_device
from kkl.reproduce.config.validation import validate
from kkl.reproduce.engine.assemble import assemble
from kkl.reproduce.engine.cache import Cache, Call
from kkl.reproduce.engine.destination import Destination
from kkl.reproduce.engine.launch import Launcher
from kkl.reproduce.engine.plan import RUN_OPTIONS, Point, plan
from kkl.reproduce.terminal import progress_bars, say

Experiments = Mapping[str, Sequence[Point]]
_to_stderr = partial(say, error=True)


@dataclass(frozen=True)
class Reproduction:
    """conf/reproduce.yaml."""

    experiments: tuple[str, ...]


class Executed(NamedTuple):
    """What a command computed, whether or not it took the place of stored results."""

    results: list[store.Results]
    exit_code: int


def run(
    command: Command, multirun: bool = False, complain: Callable[[str], None] = _to_stderr
) -> Executed:
    """One experiment, or a sweep. `complain` is told of failed cells and violated bounds."""
    own = command.where(_is_ours)
    if not multirun:
        own.require_no_sweep()
    if "experiment" not in own.keys:
        names = ", ".join(options("experiment", command.user_conf))
        raise InputError(f"`kkl run` needs experiment=NAME. Choose from: {names}")
    points = [plan(one.get("experiment"), one.without("experiment")) for one in own.sweep()]
    return _execute(points, ["run", "-m"] if multirun else ["run"], command, complain)


def reproduce(command: Command) -> int:
    """The experiments of conf/reproduce.yaml. Returns the exit code."""
    own, valid = command.where(_is_ours), ["experiments", "scale", "device", *RUN_OPTIONS]
    for override in own.without(*valid).overrides:
        raise unknown("key", override.key, valid)
    names = validate(Reproduction, compose("reproduce", own.only("experiments"))).experiments
    if not names:
        raise InputError("experiments must name at least one experiment, got []")
    points = [plan(name, own.without("experiments")) for name in dict.fromkeys(names)]
    return _execute(points, ["reproduce"], command, _to_stderr).exit_code


def _is_ours(key: str) -> bool:
    return not key.startswith(("hydra.", "hydra/"))


def _execute(
    points: Sequence[Point], words: list[str], command: Command, complain: Callable[[str], None]
) -> Executed:
    run_options = points[0].options
    if any(point.options != run_options for point in points):
        raise InputError(f"a sweep cannot vary {', '.join(RUN_OPTIONS)}")
    experiments: dict[str, list[Point]] = {}
    for point in points:
        experiments.setdefault(point.name, []).append(point)
    destination = Destination.of(points)
    for own in experiments.values():
        if len(reports := sorted({point.report for point in own})) > 1:
            raise InputError(f"a sweep has one report, got {', '.join(reports)}")
        destination.require_room(own)
    launcher = Launcher.choose(command.where(lambda key: not _is_ours(key)), run_options.jobs)
    _check_devices(points, present=not (launcher.remote or run_options.dry_run))

    cache = Cache(run_options.cache.absolute())
    calls = {cell.key: cell.call for point in points for cell in point.cells}
    missing = {key: call for key, call in calls.items() if cache.load(key) is None}
    verb = "would run" if run_options.dry_run else "to run"
    say(f"{len(missing)} of {len(calls)} cells {verb}, {len(calls) - len(missing)} cached.")
    if run_options.dry_run:
        return Executed([], 0)
    destination.out.mkdir(parents=True, exist_ok=True)
    failures = _compute(missing, experiments, launcher, cache) if missing else {}

    loaded = {key: cache.load(key) for key in calls if key not in failures}
    finished = {key: result for key, result in loaded.items() if result is not None}
    gone = "its result left the cache, or a file that it read has changed"
    failures |= dict.fromkeys(loaded.keys() - finished.keys(), gone)
    descriptions = options("experiment", command.user_conf)
    typed = ["kkl", *words, *command.where(_is_ours).without(*RUN_OPTIONS).words]
    results = [
        assemble(own, finished, failures, typed, descriptions[name])
        for name, own in experiments.items()
    ]
    try:
        _publish(results, destination, run_options.draw)
    finally:
        if problems := _list_problems(points, results, failures, cache):
            complain(problems)
    return Executed(results, 1 if problems else 0)


def _check_devices(points: Sequence[Point], present: bool) -> None:
    for point in points:
        device = point.config.get("device", point.command.get("device", "cpu"))
        require_device(device, present)
        if device != "cpu" and "device" not in point.config:
            say(f"{point.name} has no GPU code and runs on the CPU.", error=True)


def _compute(
    missing: Mapping[str, Call], experiments: Experiments, launcher: Launcher, cache: Cache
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


def _publish(results: Sequence[store.Results], destination: Destination, draw: bool) -> None:
    out = destination.out
    with store.lock(out):
        saved = [experiment for experiment in results if destination.save(experiment)]
        # Figures of earlier rows must not stay beside the new ones.
        if saved and (draw or any((out / each.name / "report.json").exists() for each in saved)):
            # The plotting libraries take a second to import.
            from kkl.reproduce.reports.build import report

            report(out, [each.name for each in saved], trusted=[each.report for each in saved])
    for experiment in saved:
        seconds = experiment.provenance["cpu_seconds"]
        say(f"{out / experiment.name}: {len(experiment.rows)} rows from {seconds:.1f} CPU-seconds")


def _list_problems(
    points: Sequence[Point],
    results: Sequence[store.Results],
    failures: Mapping[str, str],
    cache: Cache,
) -> str:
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
    return "\n".join(lines)
