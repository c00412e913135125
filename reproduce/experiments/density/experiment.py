"""Flows to a density known up to a constant: KKL on weighted points against SVGD on the score."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from kkl.errors import InputError, require_count
from kkl.flows.density_target import DensityTarget, effective_sample_size
from kkl.flows.method import Method, Target
from kkl.laws import Law
from kkl.reproduce.cells import Cell, Output
from kkl.reproduce.config.parameters import has_parameter, with_parameters
from kkl.reproduce.experiments.flows.experiment import FlowExperiment, compute_flow
from kkl.reproduce.experiments.flows.runner import Budget, run_flow
from kkl.reproduce.problems.instances import Instance, Problem, Transport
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
            The experiment's own `alpha`, `bandwidth` and `step_size` go before them.
    """

    report: ClassVar[str] = "density_target"

    tuned: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)

    def cells(self) -> Iterator[Cell]:
        for name, problem in self.problems.items():
            methods = dict(self.methods)
            for method in self.tuned.get(name, {}).keys() & methods.keys():
                values = self.tuned[name][method]
                if unknown := [key for key in values if not has_parameter(methods[method], key)]:
                    raise InputError(f"tuned must name parameters of {method}, got {unknown}")
                methods[method] = with_parameters(methods[method], values)
            for cell in FlowExperiment.cells(
                replace(self, problems={name: problem}, methods=methods)
            ):
                yield replace(cell, compute=compute) if cell.compute is compute_flow else cell


def compute(
    problem: Problem, method: Method, seed: int, budget: dict[str, Any], **options: Any
) -> Output:
    instance = problem.draw(seed)
    output = run_flow(method, instance, seed, Budget(**budget), **options)
    effective = effective_sample_size(instance.target.weights.numpy())
    return replace(output, rows=[row | {"effective_sample_size": effective} for row in output.rows])
