"""Tuning every method alike, on seeds that the leaderboard never uses."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch

from kkl.errors import InputError, require_count, unknown
from kkl.flows.method import extent
from kkl.reproduce.cells import Cell, Spec
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.config.parameters import Setting, configure, fit_schedules, settable
from kkl.reproduce.experiments.flows.experiment import flow_cell
from kkl.reproduce.experiments.flows.runner import Budget
from kkl.reproduce.experiments.leaderboard.search import Search, method_version, problem_version
from kkl.reproduce.scoring.columns import final_score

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
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        require_count("settings", self.settings)
        require_count("the number of seeds", len(self.seeds))
        for seed in self.seeds:
            require_count("a tuning seed", seed, least=FIRST_TUNING_SEED)
        self.origin.require_names("search", self.search, [*self.methods, "default"], "method")

    def cells(self) -> Iterator[Cell]:
        budget = replace(self.budget, checkpoints=0)
        for problem in self.problems.items():
            instance = build(problem[1]).draw(self.seeds[0])
            length = extent(torch.as_tensor(instance.source), instance.target)
            for name, spec in self.methods.items():
                for setting in self._candidates(name, length):
                    method = (name, fit_schedules(configure(spec, setting, name), budget.length))
                    labels = {
                        "setting": json.dumps(setting),
                        "version": method_version(spec),
                        "problem_version": problem_version(problem[1]),
                    }
                    options = {"metrics": ["w2"], "device": self.device}
                    for seed in dict.fromkeys(self.seeds):
                        yield flow_cell(problem, method, seed, budget, labels, **options)

    def _candidates(self, name: str, length: float) -> list[Setting]:
        search, candidates = self.search.get(name, self.search["default"]), []
        valid = settable(self.methods[name])
        for key in search.lengths:
            if name in self.search and key not in valid:
                raise unknown(f"parameter of {name}:", key, valid)
        for setting in search.settings(length):
            usable = {key: setting[key] for key in setting if key in valid or name in self.search}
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
        scores = pd.Series(final_score(last["w2"], last["status"]))
        trials = scores.groupby([last["problem"], last["method"], last["setting"]])
        complete = trials.transform(lambda own: np.isfinite(own).sum()) == len(set(self.seeds))
        last["mean_w2"] = trials.transform("mean").where(complete, np.inf)
        ranked = last.sort_values("mean_w2", kind="stable")
        best = ranked.groupby(["problem", "method"])["setting"].transform("first")
        return last.assign(chosen=complete & (last["setting"] == best.sort_index()))
