"""The generic flow experiment: problems × methods × parameters × seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from kkl.errors import InputError, require_count
from kkl.flows.method import Method
from kkl.reproduce.cells import Cell, Output, Spec
from kkl.reproduce.config.parameters import has_parameter, parameter_columns, variants
from kkl.reproduce.experiments.flows.runner import MEASURED, Budget, run_flow, score_true_sample
from kkl.reproduce.problems.instances import Problem
from kkl.reproduce.scoring.metrics import require_metrics

PROBLEM_PARAMETERS = ("n", "m", "dimension")
METHOD_PARAMETERS = ("alpha", "bandwidth", "step_size")
TRUE_SAMPLE = "true_sample"

Named = tuple[str, Spec]


@dataclass(frozen=True)
class FlowExperiment:
    """Every method on every problem, from the same points for each seed.

    Args:
        seeds: how many, counted from 0, or their list.
        budget: for every method that has none of its own in `budgets`.
        grids: by method, the values to run of any of its parameters.
        n, m, dimension, alpha, bandwidth, step_size: one value or several, for every problem or
            method that has the parameter. None leaves each with its own.
        true_sample: whether to score n independent points of the target beside the methods.
        snapshot_seeds: the particles are kept for the seeds below this, at `frames` steps.
        snapshot_steps: the steps that the report draws.
    """

    report: ClassVar[str] = "flows"

    problems: dict[str, Spec]
    methods: dict[str, Spec]
    seeds: int | tuple[int, ...]
    budget: Budget
    budgets: dict[str, Budget] = field(default_factory=dict)
    grids: dict[str, dict[str, tuple[Any, ...]]] = field(default_factory=dict)
    n: int | tuple[int, ...] | None = None
    m: int | tuple[int, ...] | None = None
    dimension: int | tuple[int, ...] | None = None
    alpha: float | tuple[float, ...] | None = None
    bandwidth: float | str | tuple[float | str, ...] | None = None
    step_size: float | tuple[float, ...] | None = None
    metrics: tuple[str, ...] = ("w2", "w2_fitted")
    true_sample: bool = True
    snapshot_seeds: int = 1
    frames: int = 24
    snapshot_steps: tuple[int, ...] | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name in ("problems", "methods", "seeds"):
            if getattr(self, name) in ({}, ()):
                raise InputError(f"{name} must not be empty, got {getattr(self, name)!r}")
        if isinstance(self.seeds, int):
            require_count("seeds", self.seeds)
        for seed in self.seed_list:
            require_count("a seed", seed, least=0)
        require_count("snapshot_seeds", self.snapshot_seeds, least=0)
        require_count("frames", self.frames, least=0)
        require_metrics(self.metrics)
        _require_used(self._grid(PROBLEM_PARAMETERS), self.problems)
        _require_used(self._grid(METHOD_PARAMETERS), self.methods)
        for name in self.grids.keys() & self.methods.keys():
            _require_used(self.grids[name], {name: self.methods[name]})

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds) if isinstance(self.seeds, int) else dict.fromkeys(self.seeds))

    def cells(self) -> Iterator[Cell]:
        problems = [
            (name, variant)
            for name, spec in self.problems.items()
            for variant in variants(spec, self._grid(PROBLEM_PARAMETERS))
        ]
        methods = [
            (name, variant)
            for name, spec in self.methods.items()
            for variant in variants(spec, self.grids.get(name, {}) | self._grid(METHOD_PARAMETERS))
        ]
        for problem in problems:
            for seed in self.seed_list:
                frames = self.frames if seed < self.snapshot_seeds else 0
                for method in methods:
                    budget = self.budgets.get(method[0], self.budget)
                    yield flow_cell(
                        problem, method, seed, budget, self.metrics, frames, self.device
                    )
                if self.true_sample:
                    yield floor_cell(problem, seed, self.metrics)

    def _grid(self, names: Sequence[str]) -> dict[str, tuple[Any, ...]]:
        chosen = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return {name: v if isinstance(v, tuple) else (v,) for name, v in chosen.items()}


def flow_cell(
    problem: Named,
    method: Named,
    seed: int,
    budget: Budget,
    metrics: Sequence[str],
    frames: int = 0,
    device: str = "cpu",
    labels: Mapping[str, Any] | None = None,
) -> Cell:
    """One run, labelled with its problem's sizes and its method's parameters."""
    arguments = {
        "problem": problem[1],
        "method": method[1],
        "seed": seed,
        "budget": asdict(budget),
        "metrics": list(metrics),
        "frames": frames,
        "device": device,
    }
    shared = _labels(problem, method[0], seed)
    parameters = parameter_columns(method[1], taken={*shared, *MEASURED, "cell"})
    return Cell(compute_flow, arguments, shared | parameters | dict(labels or {}))


def floor_cell(problem: Named, seed: int, metrics: Sequence[str]) -> Cell:
    """The scores of a true sample of the target, as the method `true_sample`."""
    arguments = {"problem": problem[1], "seed": seed, "metrics": list(metrics)}
    return Cell(compute_floor, arguments, _labels(problem, TRUE_SAMPLE, seed))


def compute_flow(
    problem: Problem,
    method: Method,
    seed: int,
    budget: dict[str, Any],
    metrics: Sequence[str],
    frames: int,
    device: str,
) -> Output:
    return run_flow(method, problem.draw(seed), seed, Budget(**budget), metrics, frames, device)


def compute_floor(problem: Problem, seed: int, metrics: Sequence[str]) -> Output:
    return score_true_sample(problem.draw(seed), metrics)


def _labels(problem: Named, method: str, seed: int) -> dict[str, Any]:
    name, spec = problem
    sizes = {key: spec[key] for key in PROBLEM_PARAMETERS if key in spec}
    if "n" in sizes and "m" in sizes:
        sizes["m"] = sizes["m"] or sizes["n"]
    return {"problem": name, "method": method, "seed": seed, **sizes}


def _require_used(grid: Mapping[str, Sequence[Any]], specs: Mapping[str, Spec]) -> None:
    for name, values in grid.items():
        if not values:
            raise InputError(f"{name} must not be empty, got []")
        if not any(has_parameter(spec, name) for spec in specs.values()):
            raise InputError(
                f"{name} must be a parameter of at least one of {', '.join(specs)}, "
                f"and is not; got {name}={list(values)}"
            )
