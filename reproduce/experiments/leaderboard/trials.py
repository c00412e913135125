"""The cell that tunes one method on one problem."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch

from kkl.errors import InputError
from kkl.reproduce.cells import Output, Row
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import Setting, configure, fit_schedules, parameter_columns
from kkl.reproduce.config.validation import validate
from kkl.reproduce.experiments.flows.runner import MEASURED, Budget, run_flow
from kkl.reproduce.experiments.leaderboard.search import Search
from kkl.reproduce.experiments.leaderboard.walk import Walk
from kkl.reproduce.problems.instances import Problem

# A walk may step to a setting that a method refuses or cannot solve. It counts as unusable.
_SETTING_FAULTS = (
    InputError,
    ArithmeticError,
    np.linalg.LinAlgError,
    torch.linalg.LinAlgError,  # type: ignore[attr-defined]
)
_LABELS = ("problem", "method", "seed", "n", "m", "dimension", "separation", "cell", "version")
_VERDICT = ("setting", "mean_w2", "chosen", "edge", "tried")


@dataclass(frozen=True)
class Tuner:
    """One method's search on one problem, as plain data.

    Args:
        method: the method as its config gives it. It brings the user's code into the cache key.
        config: that config as JSON, from which each setting's method is built.
        metric: the score to lower.
    """

    problem: Problem
    method: object
    config: str
    search: dict[str, Any]
    starts: Sequence[Sequence[Setting]]
    most: int
    seeds: Sequence[int]
    budget: dict[str, Any]
    metric: str
    device: str

    def run(self, setting: Setting, seed: int, metrics: Sequence[str]) -> Row:
        """The last row of one run, with the method's parameters."""
        budget, instance = Budget(**self.budget), self.problem.draw(seed)
        spec = fit_schedules(configure(json.loads(self.config), setting, "it"), budget.length)
        try:
            row = run_flow(build(spec), instance, seed, budget, metrics, 0, self.device).rows[-1]
        except _SETTING_FAULTS as error:
            row = {"final": True, "status": "failed", "reason": " ".join(str(error).split())}
        columns = parameter_columns(spec, taken={*_LABELS, *_VERDICT, *MEASURED})
        labels = {"seed": seed, "setting": json.dumps(setting)}
        return labels | columns | row | {"ranked_by": self.metric}

    def tune(self) -> tuple[Walk, list[Row]]:
        """The finished walk, and one row for each of its runs."""
        rows: list[Row] = []

        def score(setting: Setting, seed: int) -> float:
            rows.append(self.run(setting, seed, list(dict.fromkeys(["w2", self.metric]))))
            value = rows[-1][self.metric] if rows[-1]["status"] == "finished" else math.inf
            return math.inf if math.isnan(value) else float(value)

        walk = Walk(validate(Search, self.search), score, self.seeds, self.most)
        walk.run(self.starts)
        verdicts = (
            {
                "mean_w2": fmean(trial.scores.values()),
                "chosen": trial is walk.best,
                "edge": walk.edge() if trial is walk.best else "",
            }
            for trial in walk.trials
            for _ in trial.scores
        )
        return walk, [row | verdict for row, verdict in zip(rows, verdicts, strict=True)]


def compute_tuning(**tuner: Any) -> Output:
    return Output(Tuner(**tuner).tune()[1])
