"""Flows to a density known up to a constant: KKL on weighted points against SVGD on the score."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from kkl.errors import InputError, require_count
from kkl.flows.density_target import DensityTarget, effective_sample_size
from kkl.flows.method import Target
from kkl.laws import Array, Law
from kkl.reproduce.cells import Output, Spec
from kkl.reproduce.config.parameters import Setting
from kkl.reproduce.experiments.flows.experiment import FlowExperiment
from kkl.reproduce.experiments.flows.runner import Budget
from kkl.reproduce.experiments.leaderboard.tuning import Tuning
from kkl.reproduce.problems.instances import Instance, Transport
from kkl.reproduce.seeds import generator


@dataclass(frozen=True)
class DensityProblem:
    """n particles from `source` flow to the density of `target`, whose draws no method sees.

    The target's points come from `kkl.DensityTarget`, with the source as its proposal and m draws
    in each of its rounds.
    """

    source: Law
    target: Law
    n: int
    m: int
    rounds: int = 4

    def __post_init__(self) -> None:
        Transport(self.source, self.target, self.n, self.m)  # checks the laws and the sizes
        require_count("rounds", self.rounds, least=0)

    def draw(self, seed: int) -> Instance:
        weighted = DensityTarget(
            lambda points: self.target.log_density_and_score(points)[0],
            self.source,
            size=self.m,
            rounds=self.rounds,
            seed=int(generator(seed, "importance").integers(2**32)),
        )
        # The law's own score spares SVGD the cost of autograd.
        target = Target(weighted.points, weighted.weights, self.target.score)
        return replace(Transport(self.source, self.target, self.n).draw(seed), target=target)


@dataclass(frozen=True)
class DensityExperiment(FlowExperiment):
    """A flow experiment whose rows also have the target's `effective_sample_size`.

    Args:
        tuned: by problem and method, the values of the method's parameters on that problem.
    """

    report: ClassVar[str] = "density_target"

    tuned: dict[str, dict[str, Setting]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_names_in("tuned", self.tuned)
        if self.settings:
            raise InputError(f"this experiment keeps its settings in tuned, got {self.settings}")

    def chosen_setting(self, problem: str, method: str) -> tuple[str, Setting]:
        return f"tuned.{problem}.{method}", self.tuned.get(problem, {}).get(method, {})

    def addition(self) -> Spec:
        return {"_target_": f"{__name__}.with_effective_size", "_partial_": True}


@dataclass(frozen=True)
class DensityTuning(Tuning):
    """The leaderboard's search, where a method may have its own entry in `budgets`."""

    budgets: dict[str, Budget] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.origin.require_names("budgets", self.budgets, self.methods, "method")

    def budget_of(self, method: str) -> Budget:
        return self.budgets.get(method, self.budget)


def with_effective_size(output: Output, instance: Instance, particles: Array | None) -> Output:
    if particles is not None and particles is instance.true_sample:
        return output  # It owes nothing to the weighted points.
    effective = effective_sample_size(instance.target.weights.numpy())
    return replace(output, rows=[row | {"effective_sample_size": effective} for row in output.rows])
