"""The generic flow experiment: problems × methods × parameters × seeds."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from kkl.errors import InputError, require_between, require_count
from kkl.flows.method import Method
from kkl.laws import Array
from kkl.reproduce.cells import MOST_CELLS, Cell, Output, Row, Spec, class_name
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.config.parameters import (
    Grid,
    Setting,
    configure,
    parameter_columns,
    parameters,
    settings_in,
    share_out,
)
from kkl.reproduce.experiments.flows.controls import control_cells
from kkl.reproduce.experiments.flows.labels import Named, name_label, problem_labels
from kkl.reproduce.experiments.flows.methods import MethodSettings, Variant
from kkl.reproduce.experiments.flows.runner import MEASURED, MOST_MARKS, Addition, Budget, run_flow
from kkl.reproduce.problems.instances import Problem, reference_size, target_size
from kkl.reproduce.scoring.columns import BEST_POSSIBLE, COLLAPSED, TRUE_SAMPLE
from kkl.reproduce.scoring.metrics import require_affordable, require_metrics

PROBLEM_PARAMETERS = ("n", "m", "dimension")
METHOD_PARAMETERS = ("alpha", "bandwidth", "step_size")
_SMALL_DRAW = 100
MOST_STORED_POINTS = 100_000


@dataclass(frozen=True)
class FlowExperiment:
    """Every method on every problem, from the same points for each seed.

    An experiment that builds on this one overrides `chosen_setting` or `addition`.

    Args:
        seeds: how many, counted from 0, or their list.
        budget: for every method that has none of its own in `budgets`.
        settings: by problem and method, the values of the method's parameters on that problem.
        grids: by method, the values to run of any of its parameters.
        n, m, dimension, alpha, bandwidth, step_size: one value or several, for every problem or
            method that has the parameter. None leaves each with its own.
        true_sample: whether to score n independent points of the target beside the methods.
        best_possible: the same for the best n points, in which unit W₂ is then shown.
        collapsed: the same, on a mixture, for n points on the centres of its modes.
        names: by method, its name in tables and figures.
        snapshot_seeds: the particles are kept for the seeds below this, at `frames` steps.
        snapshot_steps: the steps that the report draws.
    """

    report: ClassVar[str] = "flows"

    problems: dict[str, Spec]
    methods: dict[str, Spec]
    seeds: int | tuple[int, ...]
    budget: Budget
    budgets: dict[str, Budget] = field(default_factory=dict)
    settings: dict[str, dict[str, Setting]] = field(default_factory=dict)
    grids: dict[str, dict[str, tuple[Any, ...]]] = field(default_factory=dict)
    n: int | tuple[int, ...] | None = None
    m: int | tuple[int, ...] | None = None
    dimension: int | tuple[int, ...] | None = None
    alpha: float | tuple[float, ...] | None = None
    bandwidth: float | str | tuple[float | str, ...] | None = None
    step_size: float | tuple[float, ...] | None = None
    metrics: tuple[str, ...] = ("w2", "w2_fitted")
    true_sample: bool = True
    best_possible: bool = False
    collapsed: bool = False
    names: dict[str, str] = field(default_factory=dict)
    snapshot_seeds: int = 1
    frames: int = 24
    snapshot_steps: tuple[int, ...] | None = None
    device: str = "cpu"
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        for name in ("problems", "methods", "seeds"):
            if getattr(self, name) in ({}, ()):
                raise InputError(f"{name} must not be empty, got {getattr(self, name)!r}")
        if isinstance(self.seeds, int):
            require_between("seeds", self.seeds, 1, MOST_CELLS)
        for seed in self.seed_list:
            require_count("a seed", seed, least=0)
        require_count("snapshot_seeds", self.snapshot_seeds, least=0)
        require_between("frames", self.frames, 0, MOST_MARKS)
        for step in self.snapshot_steps or ():
            require_count("a snapshot's step", step, least=0)
        require_metrics(self.metrics)
        for key in ("budgets", "grids", "names"):
            self.origin.require_names(key, getattr(self, key), self.methods, "method")
        self.require_names_in("settings", self.settings)

    def require_names_in(self, key: str, by_problem: Mapping[str, Mapping[str, Any]]) -> None:
        self.origin.require_names(key, by_problem, self.problems, "problem")
        for problem, by_method in by_problem.items():
            self.origin.require_names(f"{key}.{problem}", by_method, self.methods, "method")

    def chosen_setting(self, problem: str, method: str) -> tuple[str, Setting]:
        """A method's values on a problem, and the key under which a command can change them."""
        return f"settings.{problem}.{method}", self.settings.get(problem, {}).get(method, {})

    def addition(self) -> Spec | None:
        """The `Addition` that every run gets."""
        return None

    def variant_labels(self, problem: Named, method: str, variant: Variant) -> Row:
        was = (f"{name}={json.dumps(value)}" for name, value in sorted(variant.replaced.items()))
        return {"replaced": ", ".join(was).replace('"', "")} if variant.replaced else {}

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds) if isinstance(self.seeds, int) else dict.fromkeys(self.seeds))

    @property
    def controls(self) -> list[str]:
        """The last two only anchor W₂ and the mixture W₂."""
        is_anchored = not {"w2", "mixture_w2"}.isdisjoint(self.metrics)
        wanted = {
            TRUE_SAMPLE: self.true_sample,
            BEST_POSSIBLE: self.best_possible and is_anchored,
            COLLAPSED: self.collapsed and is_anchored,
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def cells(self) -> Iterator[Cell]:
        runs = [(problem, list(self._runs(problem))) for problem in self._problems()]
        count = len(self.seed_list) * sum(len(own) + len(self.controls) for _, own in runs)
        require_between("the number of cells", count, 1, MOST_CELLS)
        shared = {"metrics": list(self.metrics), "addition": self.addition()}
        for problem, own in runs:
            self._require_affordable(problem[1])
            for seed in self.seed_list:
                frames = self.frames if seed < self.snapshot_seeds else 0
                for method, budget, labels in own:
                    options = shared | {"frames": frames, "device": self.device}
                    yield flow_cell(problem, method, seed, budget, labels, **options)
                yield from control_cells(
                    self.controls, problem, seed, self.metrics, self.addition()
                )

    def _require_affordable(self, problem: Spec) -> None:
        n = problem.get("n")
        m = problem.get("m") or n
        if not (isinstance(n, int) and isinstance(m, int)):
            return
        m = target_size(n, problem.get("m"), problem.get("stratified", False))
        # A file, or a problem of the user's, decides the size of its own reference.
        is_known = problem["_target_"].startswith("kkl.") and class_name(problem) != "FromFiles"
        try:
            require_affordable(self.metrics, n, m, reference_size(n) if is_known else 0)
        except InputError:
            # On a line the distances cost only a sort. A small draw tells the dimension.
            small = problem | {size: _SMALL_DRAW for size in ("n", "m") if size in problem}
            if build(small).draw(0).source.shape[1] > 1:
                raise

    def _problems(self) -> Iterator[Named]:
        for name, grid in self._shared(PROBLEM_PARAMETERS, self.problems, "problem").items():
            spec, typed = self.problems[name], self.origin.typed_under(f"problems.{name}")
            for setting in settings_in({key: grid[key] for key in grid if key not in typed}):
                # A law may have an n or m of its own, which is no size of the problem.
                sizes = {key: setting.pop(key) for key in ("n", "m") if key in setting}
                yield name, configure(spec, setting, name) | sizes

    def _runs(self, problem: Named) -> Iterator[tuple[Named, Budget, Row]]:
        chosen = {name: self.chosen_setting(problem[0], name) for name in self.methods}
        # A chosen step size brings a fixed step, which the shared `step_size` then sets.
        specs = {
            name: configure(spec, chosen[name][1], name) for name, spec in self.methods.items()
        }
        for name, shared in self._shared(METHOD_PARAMETERS, specs, "method").items():
            budget, (key, setting) = self.budgets.get(name, self.budget), chosen[name]
            grid = self.grids.get(name, {})
            settings = MethodSettings(
                name, self.methods[name], setting, key, grid, shared, self.origin
            )
            for variant in settings.variants(budget.length):
                labels = self.variant_labels(problem, name, variant) | name_label(self.names, name)
                yield (name, variant.spec), budget, labels

    def _shared(self, keys: Sequence[str], specs: dict[str, Spec], group: str) -> dict[str, Grid]:
        """By problem or method, the values of those of `keys` that are its parameters."""
        given = {key: value for key in keys if (value := getattr(self, key)) is not None}
        if group in self.origin.typed:
            # A file's value may be for one that the command has left out.
            known = {key for spec in specs.values() for key in parameters(spec)} | self.origin.typed
            given = {key: value for key, value in given.items() if key in known}
        grid = {key: list(v) if isinstance(v, tuple) else [v] for key, v in given.items()}
        return dict(share_out(grid, specs))


def flow_cell(
    problem: Named, method: Named, seed: int, budget: Budget, labels: Row, **options: Any
) -> Cell:
    """One run, labelled with its problem's sizes and its method's parameters."""
    arguments = {"problem": problem[1], "method": method[1], "seed": seed, "budget": asdict(budget)}
    shared = problem_labels(problem, method[0], seed=seed)
    columns = parameter_columns(method[1], taken={*shared, *labels, *MEASURED, "cell"})
    return Cell(compute_flow, arguments | options, shared | columns | labels)


def compute_flow(
    problem: Problem,
    method: Method,
    seed: int,
    budget: dict[str, Any],
    metrics: Sequence[str],
    frames: int = 0,
    device: str = "cpu",
    addition: Addition | None = None,
) -> Output:
    instance = problem.draw(seed)
    kept = frames or int(addition is not None)
    output = run_flow(method, instance, seed, Budget(**budget), metrics, kept, device)
    if addition is not None:
        is_finished = output.rows[-1]["status"] == "finished"
        particles = output.arrays["particles"][-1] if is_finished else None
        output = addition(output if frames else Output(output.rows), instance, particles)
    return Output(output.rows, {name: _thinned(array) for name, array in output.arrays.items()})


def _thinned(array: Array) -> Array:
    """A large cloud, or a stack of them, by every k-th point. A picture shows no more."""
    if array.ndim < 2:
        return array
    return array[..., :: math.ceil(array.shape[-2] / MOST_STORED_POINTS), :]
