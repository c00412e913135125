"""Tuning every method alike, on seeds that the leaderboard never uses."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import torch

from kkl.errors import InputError, require_count, unknown
from kkl.flows.method import extent
from kkl.reproduce.cells import Cell, Spec
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.config.parameters import Setting, configure, fit_schedules, settable
from kkl.reproduce.experiments.flows.labels import name_label, problem_labels
from kkl.reproduce.experiments.flows.runner import Budget
from kkl.reproduce.experiments.leaderboard.search import Search
from kkl.reproduce.experiments.leaderboard.trials import compute_tuning
from kkl.reproduce.experiments.leaderboard.versions import method_version, problem_version
from kkl.reproduce.scoring.mixtures import ranking_metric

# Tuning takes the seeds from here on and reported runs those below, so they never share one.
FIRST_TUNING_SEED = 1000


@dataclass(frozen=True)
class Tuning:
    """Search each method's settings on each problem, with one cell for each such pair.

    The rows are the runs. Those of the best setting are `chosen`, and their `edge` is empty if
    that setting is flanked in every parameter.

    Args:
        search: by method, or `default` for the others, less the parameters that they lack.
        settings: the most that one method may try on one problem.
        names: by method, its name in tables and figures.
    """

    report: ClassVar[str] = "tuning"

    problems: dict[str, Spec]
    methods: dict[str, Spec]
    search: dict[str, Search]
    settings: int
    seeds: tuple[int, ...]
    budget: Budget
    names: dict[str, str] = field(default_factory=dict)
    device: str = "cpu"
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        require_count("settings", self.settings)
        require_count("the number of seeds", len(self.seeds))
        for seed in self.seeds:
            require_count("a tuning seed", seed, least=FIRST_TUNING_SEED)
        self.origin.require_names("search", self.search, [*self.methods, "default"], "method")
        self.origin.require_names("names", self.names, self.methods, "method")

    def cells(self) -> Iterator[Cell]:
        for problem in self.problems.items():
            for name, tuner in self.tuners(problem[1]):
                versions = {
                    "version": method_version(self.methods[name]),
                    "problem_version": problem_version(problem[1]),
                }
                labels = problem_labels(problem, name) | name_label(self.names, name)
                yield Cell(compute_tuning, tuner, labels | versions)

    def tuners(self, problem: Spec) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each method's name, and the arguments of its `Tuner` on this problem."""
        instance = build(problem).draw(self.seeds[0])
        length = extent(torch.as_tensor(instance.source), instance.target)
        shared = {
            "problem": problem,
            "most": self.settings,
            "seeds": list(dict.fromkeys(self.seeds)),
            "metric": ranking_metric(instance),
            "device": self.device,
        }
        for name, spec in self.methods.items():
            search = self.search.get(name) or self.search["default"]
            starts = self._starts(name, search, length)
            budget = replace(self.budget_of(name), checkpoints=0)
            first = fit_schedules(configure(spec, starts[0][0], name), budget.length)
            own = {"method": first, "config": json.dumps(spec), "search": asdict(search)}
            yield name, shared | own | {"starts": starts, "budget": asdict(budget)}

    def budget_of(self, method: str) -> Budget:
        return self.budget

    def _starts(self, name: str, search: Search, length: float) -> list[list[Setting]]:
        valid, is_own = settable(self.methods[name]), name in self.search
        starts = search.starts(length, None if is_own else valid)
        for key in [*search.lengths, *search.factors, *search.limits] if is_own else []:
            if key not in valid:
                raise unknown(f"parameter of {name}:", key, valid)
        points = [setting for grid in starts for setting in grid]
        for setting in points:
            configure(self.methods[name], setting, name)  # checks the names
        if len(points) > self.settings:
            raise InputError(
                f"every method may try {self.settings} settings, got {len(points)} for {name}"
            )
        return starts
