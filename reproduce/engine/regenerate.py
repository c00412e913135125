"""`kkl reproduce --all`: every committed experiment, each stored as soon as its cells are done."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kkl.errors import InputError, unknown
from kkl.reproduce import store
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.config.validation import validate
from kkl.reproduce.engine import execute
from kkl.reproduce.engine.cache import Cache
from kkl.reproduce.engine.destination import Destination
from kkl.reproduce.engine.launch import Launcher
from kkl.reproduce.engine.plan import Point, plan
from kkl.reproduce.engine.progress import note
from kkl.reproduce.engine.provenance import software
from kkl.reproduce.terminal import say

_CHOICES = ("stages", "experiments", "skip")


@dataclass(frozen=True)
class Regeneration:
    """conf/results.yaml."""

    stages: tuple[tuple[str, ...], ...]
    experiments: tuple[str, ...] | None
    skip: tuple[str, ...]

    def __post_init__(self) -> None:
        listed = [name for stage in self.stages for name in stage]
        for name in (*(self.experiments or ()), *self.skip):
            if name not in listed:
                raise unknown("experiment", name, listed)
        if not self.chosen():
            raise InputError("experiments and skip must leave at least one experiment, got none")

    def chosen(self) -> list[list[str]]:
        """The stages that are left, with the experiments that are."""

        def is_chosen(name: str) -> bool:
            return name not in self.skip and (self.experiments is None or name in self.experiments)

        return [names for stage in self.stages if (names := list(filter(is_chosen, stage)))]


def regenerate(command: Command) -> int:
    """Returns the exit code."""
    own = execute.reproduction_overrides(command, _CHOICES)
    stages = validate(Regeneration, compose("results", own.only(*_CHOICES))).chosen()
    # Every stage is planned now, so that no bad setting waits an hour to be found.
    planned = [[plan(name, own.without(*_CHOICES)) for name in stage] for stage in stages]
    points = [point for stage in planned for point in stage]
    destination, launcher, cache = execute.prepare(points, command)
    execute.missing_cells(points, cache)
    if points[0].options.dry_run:
        return 0
    run = _Run(destination, launcher, cache)
    # The commit is read once, before the run changes any file.
    run.tell(f"Started at commit {software()['commit']}. Progress: {cache.progress_log}")
    try:
        run.complete(planned[0])
        for stage in planned[1:]:
            run.complete(run.plan_again(stage))
        if points[0].options.draw and run.stored:
            run.tell("Every cell has ended. Drawing.")
            with store.lock(destination.out):
                execute.draw_reports(list(run.stored.values()), destination.out)
    finally:
        if run.problems:
            run.tell("\n".join(run.problems))
        run.tell(f"Stored {len(run.stored)} of {len(points)} experiments in {destination.out}.")
    return 1 if run.problems else 0


@dataclass
class _Run:
    """What goes wrong with one experiment joins `problems`, and stops no other."""

    destination: Destination
    launcher: Launcher
    cache: Cache
    stored: dict[str, store.Results] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def tell(self, text: str) -> None:
        say(note(self.cache.progress_log, text), error=True)

    def plan_again(self, stage: Sequence[Point]) -> list[Point]:
        """With the settings that the stages before have tuned."""
        points = []
        for point in stage:
            try:
                points.append(plan(point.name, point.command))
            except InputError as error:
                self.problems.append(f"{point.name} did not run: {error}")
        return points

    def complete(self, points: Sequence[Point]) -> None:
        """The cells of all `points` share one queue, so that no worker waits for an experiment."""
        missing = execute.missing_cells(points, self.cache, quiet=True)
        left = {point.name: {cell.key for cell in point.cells} & missing.keys() for point in points}

        def store_finished(ended: set[str]) -> None:
            for point in [point for point in points if point.name in left]:
                left[point.name] -= ended
                if not left[point.name]:
                    del left[point.name]
                    # Whatever is wrong with it is met again below, and told then.
                    with suppress(Exception):
                        results = self._collect(point, {})
                        if not results.provenance["failed_cells"]:
                            self._store(results)

        store_finished(set())
        failures = execute.compute(missing, points, self.launcher, self.cache, store_finished)
        for point in points:
            try:
                results = self.stored.get(point.name) or self._collect(point, failures)
                if problems := execute.list_problems([point], [results], failures, self.cache):
                    self.problems.append(problems)
                if point.name not in self.stored:
                    self._store(results)
            except Exception as error:
                self.problems.append(f"{point.name} is not stored: {type(error).__name__}: {error}")

    def _collect(self, point: Point, failures: dict[str, str]) -> store.Results:
        words = ["run", f"experiment={point.name}"]
        return execute.collect([point], self.cache, failures, words, point.command)

    def _store(self, results: store.Results) -> None:
        with store.lock(self.destination.out):
            if self.destination.save(results):
                self.stored[results.name] = results
                note(self.cache.progress_log, execute.stored_line(results, self.destination.out))
