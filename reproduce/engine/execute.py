"""`kkl run` and `kkl reproduce`: plan, compute what the cache lacks, store, report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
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
from kkl.reproduce.engine.progress import progress
from kkl.reproduce.terminal import say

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
    own = reproduction_overrides(command, ["experiments"])
    names = validate(Reproduction, compose("reproduce", own.only("experiments"))).experiments
    if not names:
        raise InputError("experiments must name at least one experiment, got []")
    points = [plan(name, own.without("experiments")) for name in dict.fromkeys(names)]
    return _execute(points, ["reproduce"], command, _to_stderr).exit_code


def reproduction_overrides(command: Command, choices: Sequence[str]) -> Command:
    """All but the launcher's. They may choose among experiments, and change none."""
    own, valid = command.where(_is_ours), [*choices, "scale", "device", *RUN_OPTIONS]
    for override in own.without(*valid).overrides:
        raise unknown("key", override.key, valid)
    return own


def _is_ours(key: str) -> bool:
    return not key.startswith(("hydra.", "hydra/"))


def _execute(
    points: Sequence[Point], words: list[str], command: Command, complain: Callable[[str], None]
) -> Executed:
    destination, launcher, cache = prepare(points, command)
    missing = missing_cells(points, cache)
    if points[0].options.dry_run:
        return Executed([], 0)
    failures = compute(missing, points, launcher, cache)
    results = [collect(own, cache, failures, words, command) for own in _by_name(points).values()]
    try:
        _publish(results, destination, points[0].options.draw)
    finally:
        if problems := list_problems(points, results, failures, cache):
            complain(problems)
    return Executed(results, 1 if problems else 0)


def _by_name(points: Sequence[Point]) -> dict[str, list[Point]]:
    experiments: dict[str, list[Point]] = {}
    for point in points:
        experiments.setdefault(point.name, []).append(point)
    return experiments


def prepare(points: Sequence[Point], command: Command) -> tuple[Destination, Launcher, Cache]:
    """Refuse what can be refused before any cell runs."""
    run_options = points[0].options
    if any(point.options != run_options for point in points):
        raise InputError(f"a sweep cannot vary {', '.join(RUN_OPTIONS)}")
    destination = Destination.of(points)
    for own in _by_name(points).values():
        if len(reports := sorted({point.report for point in own})) > 1:
            raise InputError(f"a sweep has one report, got {', '.join(reports)}")
        destination.require_room(own)
    launcher = Launcher.choose(command.where(lambda key: not _is_ours(key)), run_options.jobs)
    _check_devices(points, present=not (launcher.remote or run_options.dry_run))
    if not run_options.dry_run:
        destination.out.mkdir(parents=True, exist_ok=True)
    return destination, launcher, Cache(run_options.cache.absolute())


def _check_devices(points: Sequence[Point], present: bool) -> None:
    for point in points:
        device = point.config.get("device", point.command.get("device", "cpu"))
        require_device(device, present)
        if device != "cpu" and "device" not in point.config:
            say(f"{point.name} has no GPU code and runs on the CPU.", error=True)


def missing_cells(points: Sequence[Point], cache: Cache, quiet: bool = False) -> dict[str, Call]:
    calls = {cell.key: cell.call for point in points for cell in point.cells}
    missing = {key: call for key, call in calls.items() if cache.load(key) is None}
    if not quiet:
        verb = "would run" if points[0].options.dry_run else "to run"
        say(f"{len(missing)} of {len(calls)} cells {verb}, {len(calls) - len(missing)} cached.")
    return missing


def compute(
    missing: Mapping[str, Call],
    points: Sequence[Point],
    launcher: Launcher,
    cache: Cache,
    on_progress: Callable[[set[str]], None] = lambda ended: None,
) -> dict[str, str]:
    """The reason of each cell that failed, by its key. `on_progress` hears of those that end."""
    if not missing:
        return {}
    keys = {
        name: {cell.key for point in own for cell in point.cells} & missing.keys()
        for name, own in _by_name(points).items()
    }
    with progress(keys, cache.progress_log) as update:

        def follow(ended: set[str]) -> None:
            update(ended)
            on_progress(ended)

        failures = launcher.finish(missing, cache, follow)
    logs = [cache.log(key) for key in missing if key not in failures]
    if written := [log for log in logs if log.exists() and log.stat().st_size]:
        say(
            f"Cells that printed or warned: {len(written)}. See for example {written[0]}",
            error=True,
        )
    return failures


def collect(
    points: Sequence[Point],
    cache: Cache,
    failures: dict[str, str],
    words: Sequence[str],
    command: Command,
) -> store.Results:
    """One experiment's results, from the cache. A cell that is not there joins `failures`."""
    keys = {cell.key for point in points for cell in point.cells} - failures.keys()
    finished = {key: result for key in keys if (result := cache.load(key)) is not None}
    gone = "its result left the cache, or a file that it read has changed"
    failures |= dict.fromkeys(keys - finished.keys(), gone)
    typed = ["kkl", *words, *command.where(_is_ours).without(*RUN_OPTIONS).words]
    description = options("experiment", command.user_conf)[points[0].name]
    return assemble(points, finished, failures, typed, description)


def _publish(results: Sequence[store.Results], destination: Destination, draw: bool) -> None:
    out = destination.out
    with store.lock(out):
        saved = [experiment for experiment in results if destination.save(experiment)]
        for experiment in saved:
            say(stored_line(experiment, out))
        # Figures of earlier rows must not stay beside the new ones.
        if saved and (draw or any((out / each.name / "report.json").exists() for each in saved)):
            draw_reports(saved, out)


def draw_reports(saved: Sequence[store.Results], out: Path) -> None:
    # The plotting libraries take a second to import.
    from kkl.reproduce.reports.build import report

    report(out, [each.name for each in saved], trusted=[each.report for each in saved])


def stored_line(results: store.Results, out: Path) -> str:
    seconds = results.provenance["cpu_seconds"]
    return f"{out / results.name}: {len(results.rows)} rows from {seconds:.1f} CPU-seconds"


def list_problems(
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
