"""Where the flows end, in W₂ and in KKL_α, as the number of particles and α vary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kkl.errors import InputError
from kkl.kernel_kl.divergence import alpha_path
from kkl.kernels import Kernel
from kkl.laws import Array
from kkl.reproduce.cells import Output, Spec
from kkl.reproduce.experiments.flows.experiment import FlowExperiment
from kkl.reproduce.pairs import require_fractions
from kkl.reproduce.problems.instances import Instance
from kkl.reproduce.scoring.columns import final_score


@dataclass(frozen=True, kw_only=True)
class FlowScaling(FlowExperiment):
    """A flow experiment whose runs are also scored by KKL_α to the independent reference.

    A flow's own objective is measured to the points that it saw, and the baselines have none to
    compare. So each run has one row for each `score_alpha`: its last state, with `kkl` beside it.
    """

    report: ClassVar[str] = "flow_scaling"

    score_alphas: tuple[float, ...]
    score_kernel: Spec

    def __post_init__(self) -> None:
        super().__post_init__()
        require_fractions("score_alphas", self.score_alphas)
        if "w2" not in self.metrics:
            raise InputError(f"metrics must include w2, got {list(self.metrics)}")

    def addition(self) -> Spec:
        scoring = {"alphas": sorted(self.score_alphas), "kernel": self.score_kernel}
        return {"_target_": f"{__name__}.ScoreByKKL", **scoring}


@dataclass(frozen=True)
class ScoreByKKL:
    alphas: Sequence[float]
    kernel: Kernel

    def __call__(self, output: Output, instance: Instance, particles: Array | None) -> Output:
        row, reference = output.rows[-1], instance.reference
        if particles is None or reference is None:
            values = final_score(np.full(len(self.alphas), np.nan), row["status"])
        else:
            y, weights = reference.points, reference.weights
            values = alpha_path(particles, y, self.alphas, self.kernel, y_weights=weights)
        scores = zip(self.alphas, map(float, values), strict=True)
        return Output([row | {"score_alpha": alpha, "kkl": value} for alpha, value in scores])
