"""The fair comparison: every method with the settings tuned for each problem."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from kkl.errors import InputError, require_positive, unknown
from kkl.reproduce.cells import Row
from kkl.reproduce.config.parameters import Setting
from kkl.reproduce.config.tuned import TUNED, Tuned, read_tuned
from kkl.reproduce.experiments.flows.experiment import FlowExperiment
from kkl.reproduce.experiments.flows.labels import Named
from kkl.reproduce.experiments.flows.methods import Variant
from kkl.reproduce.experiments.leaderboard.tuning import FIRST_TUNING_SEED
from kkl.reproduce.experiments.leaderboard.versions import method_version, problem_version


@dataclass(frozen=True)
class Leaderboard(FlowExperiment):
    """A flow experiment in which each method has, on each problem, the setting tuned there.

    A method that was never tuned, or whose config or problem has changed since, runs as its
    config says, and its rows have `tuned` false.

    Args:
        tuned: a tuned.csv, whose lines add to or replace the built-in ones.
        subject: the method of the head-to-head table. The default is the first.
        thresholds: by problem, the W2 that a run is timed to. The default is that of the worst
            true sample.
    """

    report: ClassVar[str] = "leaderboard"

    tuned: str | None = None
    subject: str | None = None
    thresholds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budgets:
            raise InputError(f"all methods share one budget, got budgets for {[*self.budgets]}")
        if "w2" not in self.metrics:
            raise InputError(f"metrics must include w2, which ranks, got {list(self.metrics)}")
        if max(self.seed_list) >= FIRST_TUNING_SEED:
            raise InputError(
                f"seeds from {FIRST_TUNING_SEED} are kept for tuning, got {max(self.seed_list)}"
            )
        if self.subject is not None and self.subject not in self.methods:
            raise unknown("subject", self.subject, self.methods)
        self.origin.require_names("thresholds", self.thresholds, self.problems, "problem")
        for problem, threshold in self.thresholds.items():
            require_positive(f"thresholds.{problem}", threshold)

    def chosen_setting(self, problem: str, method: str) -> tuple[str, Setting]:
        key, given = super().chosen_setting(problem, method)
        return key, (self._tuned_setting(problem, method) or {}) | given

    def variant_labels(self, problem: Named, method: str, variant: Variant) -> Row:
        setting = self._tuned_setting(problem[0], method)
        given = super().chosen_setting(problem[0], method)[1]
        is_tuned = setting is not None and not variant.replaced and not given
        return super().variant_labels(problem, method, variant) | {"tuned": is_tuned}

    @cached_property
    def _table(self) -> dict[tuple[str, str, str], Tuned]:
        return read_tuned(TUNED) | (read_tuned(Path(self.tuned)) if self.tuned else {})

    def _tuned_setting(self, problem: str, method: str) -> Setting | None:
        tuned = self._table.get((problem, method, method_version(self.methods[method])))
        if tuned is None:
            return None
        spec = self.problems[problem]
        as_written = problem_version(self.origin.written_at(f"problems.{problem}", spec))
        is_same = (tuned.problem_version or as_written) == problem_version(spec)
        return tuned.setting if is_same else None
