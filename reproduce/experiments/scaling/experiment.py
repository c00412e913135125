"""Where the flows end, in W₂ and in KKL_α, as the number of particles and α vary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from kkl.errors import InputError
from kkl.flows.method import Method
from kkl.kernel_kl.divergence import alpha_path
from kkl.kernels import Kernel
from kkl.laws import Array
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.config.parameters import with_parameters
from kkl.reproduce.experiments.flows.experiment import FlowExperiment, compute_flow
from kkl.reproduce.experiments.flows.runner import Budget, run_flow, score_true_sample
from kkl.reproduce.pairs import require_fractions
from kkl.reproduce.problems.instances import Instance, Problem


@dataclass(frozen=True, kw_only=True)
class FlowScaling(FlowExperiment):
    """A flow experiment whose runs are also scored by KKL_α to the independent reference.

    A flow's own objective is measured to the points that it saw, and the baselines have none to
    compare. So each run has one row for each `score_alpha`: its last state, with `kkl` beside it.

    `settings` gives, by problem and method, the parameters that differ between problems.
    """

    report: ClassVar[str] = "flow_scaling"

    score_alphas: tuple[float, ...]
    score_kernel: Spec
    settings: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_fractions("score_alphas", self.score_alphas)
        if "w2" not in self.metrics:
            raise InputError(f"metrics must include w2, got {list(self.metrics)}")

    def cells(self) -> Iterator[Cell]:
        scoring = {"alphas": sorted(self.score_alphas), "kernel": self.score_kernel}
        for name, problem in self.problems.items():
            methods = {
                method: with_parameters(spec, self.settings.get(name, {}).get(method, {}))
                for method, spec in self.methods.items()
            }
            for cell in FlowExperiment.cells(
                replace(self, problems={name: problem}, methods=methods)
            ):
                arguments = {key: value for key, value in cell.arguments.items() if key != "frames"}
                compute = scored_flow if cell.compute is compute_flow else scored_true_sample
                yield replace(cell, compute=compute, arguments=arguments | scoring)


def scored_flow(
    problem: Problem,
    method: Method,
    seed: int,
    budget: dict[str, Any],
    metrics: Sequence[str],
    device: str,
    alphas: Sequence[float],
    kernel: Kernel,
) -> Output:
    instance = problem.draw(seed)
    run = run_flow(method, instance, seed, Budget(**budget), metrics, frames=1, device=device)
    last = run.rows[-1]
    particles = run.arrays["particles"][-1] if last["status"] == "finished" else None
    return _scored(last, particles, instance, alphas, kernel)


def scored_true_sample(
    problem: Problem, seed: int, metrics: Sequence[str], alphas: Sequence[float], kernel: Kernel
) -> Output:
    instance = problem.draw(seed)
    (row,) = score_true_sample(instance, metrics).rows
    return _scored(row, instance.true_sample, instance, alphas, kernel)


def _scored(
    row: Row, points: Array | None, instance: Instance, alphas: Sequence[float], kernel: Kernel
) -> Output:
    reference = instance.reference
    if points is None or reference is None:
        values = np.full(len(alphas), np.inf if row["status"] == "diverged" else np.nan)
    else:
        x = points.astype(np.float64)
        values = alpha_path(x, reference.points, alphas, kernel, y_weights=reference.weights)
    scores = zip(alphas, map(float, values), strict=True)
    return Output([row | {"score_alpha": alpha, "kkl": value} for alpha, value in scores])
