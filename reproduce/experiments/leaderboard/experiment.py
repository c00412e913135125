"""The fair comparison: tune every method alike on some seeds, then score it on others."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import torch

from kkl.errors import InputError, require_count, require_positive
from kkl.flows.method import extent
from kkl.reproduce.cells import Cell, Spec
from kkl.reproduce.config.catalogue import BUILT_IN
from kkl.reproduce.config.composition import build
from kkl.reproduce.config.parameters import with_parameters
from kkl.reproduce.experiments.flows.experiment import FlowExperiment, flow_cell
from kkl.reproduce.experiments.flows.runner import Budget
from kkl.reproduce.experiments.leaderboard.search import (
    Search,
    Setting,
    accepts,
    configure,
    read_tuned,
    version,
)

TUNED = BUILT_IN / "leaderboard" / "tuned.csv"
# Tuning takes the seeds from here on and the leaderboard those below, so they never share one.
FIRST_TUNING_SEED = 1000


@dataclass(frozen=True)
class Tuning:
    """Try each method's settings on each problem. The lowest mean final W2 is `chosen`.

    Args:
        search: by method, or `default` for the others, less the parameters that they lack.
        settings: the most that one method may try on one problem.
    """

    report: ClassVar[str] = "tuning"

    problems: dict[str, Spec]
    methods: dict[str, Spec]
    search: dict[str, Search]
    settings: int
    seeds: tuple[int, ...]
    budget: Budget
    device: str = "cpu"

    def __post_init__(self) -> None:
        require_count("settings", self.settings)
        require_count("the number of seeds", len(self.seeds))
        for seed in self.seeds:
            require_count("a tuning seed", seed, least=FIRST_TUNING_SEED)

    def cells(self) -> Iterator[Cell]:
        budget = replace(self.budget, checkpoints=0)
        for problem in self.problems.items():
            instance = build(problem[1]).draw(self.seeds[0])
            length = extent(torch.as_tensor(instance.source), instance.target)
            for name, spec in self.methods.items():
                for setting in self._candidates(name, length):
                    method = (name, configure(_paced(spec, budget), setting))
                    labels = {"setting": json.dumps(setting), "version": version(spec)}
                    for seed in dict.fromkeys(self.seeds):
                        yield flow_cell(
                            problem, method, seed, budget, ["w2"], 0, self.device, labels
                        )

    def _candidates(self, name: str, length: float) -> list[Setting]:
        spec, candidates = self.methods[name], []
        for setting in self.search.get(name, self.search["default"]).settings(length):
            usable = {key: value for key, value in setting.items() if accepts(spec, key)}
            if name in self.search and usable != setting:
                lacking = ", ".join(sorted(setting.keys() - usable.keys()))
                raise InputError(f"search.{name} must use parameters of {name}, got {lacking}")
            if usable not in candidates:
                candidates.append(usable)
        if len(candidates) > self.settings:
            raise InputError(
                f"every method may try {self.settings} settings, got {len(candidates)} for {name}"
            )
        return candidates

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add each setting's `mean_w2`, infinite unless it finished on every seed, and `chosen`."""
        last = rows[rows["final"]].reset_index(drop=True)
        scores = last["w2"].where(last["status"] == "finished")
        trials = scores.groupby([last["problem"], last["method"], last["setting"]])
        complete = trials.transform("count") == len(set(self.seeds))
        last["mean_w2"] = trials.transform("mean").where(complete, np.inf)
        ranked = last.sort_values("mean_w2", kind="stable")
        best = ranked.groupby(["problem", "method"])["setting"].transform("first")
        return last.assign(chosen=complete & (last["setting"] == best.sort_index()))


@dataclass(frozen=True)
class Leaderboard(FlowExperiment):
    """A flow experiment in which each method has, on each problem, the setting tuned there.

    A method that was never tuned, or whose config has changed since, runs as its config says,
    and its rows have `tuned` false.

    Args:
        tuned: a tuned.csv, whose lines add to or replace the built-in ones.
        thresholds: by problem, the W2 that a run is timed to. The default is that of the worst
            true sample.
    """

    report: ClassVar[str] = "leaderboard"

    tuned: str | None = None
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
        for problem, threshold in self.thresholds.items():
            require_positive(f"thresholds.{problem}", threshold)

    def cells(self) -> Iterator[Cell]:
        tuned = {**read_tuned(TUNED), **(read_tuned(Path(self.tuned)) if self.tuned else {})}
        shared = {option.name: getattr(self, option.name) for option in fields(FlowExperiment)}
        for problem, spec in self.problems.items():
            settings = {
                name: tuned[key]
                for name, method in self.methods.items()
                if (key := (problem, name, version(method))) in tuned
            }
            methods = {
                name: configure(_paced(method, self.budget), settings.get(name, {}))
                for name, method in self.methods.items()
            }
            alone = replace(FlowExperiment(**shared), problems={problem: spec}, methods=methods)
            for cell in alone.cells():
                name = cell.labels["method"]
                # An override such as alpha=0.1 is applied on top of the setting, and undoes it.
                is_tuned = name in settings and cell.arguments["method"] == methods[name]
                yield replace(cell, labels={**cell.labels, "tuned": is_tuned})


@dataclass(frozen=True)
class Sensitivity(FlowExperiment):
    """A flow experiment over a grid of α and bandwidth, drawn as maps."""

    report: ClassVar[str] = "sensitivity"


def _paced(method: Spec, budget: Budget) -> Spec:
    """`method` with its schedules fitted to the budget. Noise and tempering end at 70% of it."""
    length = budget.evaluations or budget.steps or 1
    fading = math.ceil(0.7 * length)
    lengths = {"evaluations": length, "noise_steps": fading, "tempering_steps": fading}
    return with_parameters(method, lengths)
