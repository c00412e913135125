"""How often two-sample tests reject, on the same samples for every divergence."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from kkl.errors import InputError, NotApplicable, require_between, require_count, unknown
from kkl.reproduce.cells import MOST_CELLS, Cell, Output, Row, Spec
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.experiments.power.scenarios import Scenario
from kkl.reproduce.experiments.power.testers import HYPPO, HYPPO_DEFAULT, MEDIAN_MMD, Tester
from kkl.reproduce.problems.instances import MOST_POINTS
from kkl.reproduce.seeds import generator

RUNS_PER_CELL = 20
_OUTSIDE_CHECK: dict[str, Spec] = {
    MEDIAN_MMD: {"_target_": "kkl.reproduce.MedianMMD"},
    HYPPO: {"_target_": "kkl.reproduce.HyppoMMD", "permuted": True},
    HYPPO_DEFAULT: {"_target_": "kkl.reproduce.HyppoMMD", "permuted": False},
}


@dataclass(frozen=True)
class Effort:
    """What one study spends on each of its points. With 0 runs it is left out."""

    runs: int
    permutations: int


@dataclass(frozen=True)
class Power:
    """Level and power, in five studies.

    A row is one test of one pair of samples. Its `study` is "main", "size", "dimension", "nulls"
    or "outside".

    Args:
        methods: Those to compare. Only the `divergence` of each is used.
        scenarios: Where the samples come from. One with `same_law` measures the level.
        level: A test rejects if its p-value is at most this.
        n: The points in each sample, where no study varies them.
        sizes: The values of n in the study "size".
        more_sizes: By scenario, further values of n.
        dimensions: The values in the study "dimension", for the scenarios in `by_dimension`.
        by_dimension: Names of scenarios that have a `dimension`.
        checked: The names of the scenarios on which hyppo's test runs beside ours.
        main: The effort on each difference at n points.
        curves: That on each point of "size" and "dimension".
        nulls: That on each scenario with one law.
        outside: That on each scenario in `checked`.
    """

    report: ClassVar[str] = "power"

    methods: dict[str, Spec]
    scenarios: dict[str, Spec]
    level: float
    n: int
    sizes: tuple[int, ...]
    more_sizes: dict[str, tuple[int, ...]]
    dimensions: tuple[int, ...]
    by_dimension: tuple[str, ...]
    checked: tuple[str, ...]
    main: Effort
    curves: Effort
    nulls: Effort
    outside: Effort
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        require_between("level", self.level, 1e-6, 0.5)
        for size in itertools.chain([self.n], self.sizes, *self.more_sizes.values()):
            require_count("a sample's size", size, least=4, most=MOST_POINTS)
        for name in ("main", "curves", "nulls", "outside"):
            effort: Effort = getattr(self, name)
            require_count(f"{name}.runs", effort.runs, least=0, most=MOST_CELLS)
            if effort.runs and not (effort.permutations + 1) * self.level >= 1:
                raise InputError(
                    f"{name}.permutations must be at least 1/level − 1 for a test to reject at "
                    f"level={self.level}, got {effort.permutations}"
                )
        for name, method in self.methods.items():
            if "divergence" not in method:
                raise InputError(
                    f"a test needs a method with a `divergence` key, such as mmd, got {name!r}"
                )
        self.origin.require_names("more_sizes", self.more_sizes, self.scenarios, "scenario")
        for key in {"checked", "by_dimension"} & self.origin.typed:
            # The file's own lists may name scenarios that this command leaves out.
            for name in set(getattr(self, key)) - self.scenarios.keys():
                raise unknown(f"scenario of this run in {key}:", name, self.scenarios)
        for name in self.scenarios.keys() & self.by_dimension:
            if "dimension" not in self.scenarios[name]:
                raise InputError(f"by_dimension needs scenarios with a dimension key, got {name!r}")

    def cells(self) -> Iterator[Cell]:
        tests = {
            name: {"_target_": "kkl.reproduce.DivergenceTest", "divergence": method["divergence"]}
            for name, method in self.methods.items()
        }
        for name, spec in self.scenarios.items():
            if _same_law(name, spec):
                yield from _cells("nulls", self.nulls, name, spec, self.n, tests)
                continue
            yield from _cells("main", self.main, name, spec, self.n, tests)
            for n in (*self.sizes, *self.more_sizes.get(name, ())):
                yield from _cells("size", self.curves, name, spec, n, tests)
            for dimension in self.dimensions if name in self.by_dimension else ():
                changed = spec | {"dimension": dimension}
                yield from _cells("dimension", self.curves, name, changed, self.n, tests)
        for name, spec in self.scenarios.items():
            if name in self.checked:
                yield from _cells("outside", self.outside, name, spec, self.n, _OUTSIDE_CHECK)

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Adds `rejected`, which is 1 or 0 wherever there is a p-value."""
        pvalue = rows.reindex(columns=["pvalue"])["pvalue"]
        return rows.assign(rejected=pvalue.le(self.level).astype(float).where(pvalue.notna()))


def _same_law(name: str, spec: Spec) -> bool:
    scenario = build(spec)
    if not (hasattr(scenario, "draw") and hasattr(scenario, "same_law")):
        raise InputError(
            "a scenario must have `draw(n, rng)` and `same_law`, as kkl.reproduce.TwoLaws has, "
            f"got {spec['_target_']} for {name!r}"
        )
    return bool(scenario.same_law)


def _cells(
    study: str, effort: Effort, name: str, scenario: Spec, n: int, tests: Mapping[str, Spec]
) -> Iterator[Cell]:
    shared = {"n": n, "permutations": effort.permutations}
    for method, tester in tests.items():
        labels = {"study": study, "scenario": name, "method": method, **shared}
        for first in range(0, effort.runs, RUNS_PER_CELL):
            seeds = list(range(first, min(first + RUNS_PER_CELL, effort.runs)))
            arguments = {"scenario": scenario, "tester": tester, "seeds": seeds, **shared}
            yield Cell(pvalues, arguments, labels)


def pvalues(
    scenario: Scenario, tester: Tester, n: int, permutations: int, seeds: Sequence[int]
) -> Output:
    """One row for each run. Its samples do not depend on the test, and odd runs swap them."""
    rows: list[Row] = []
    for seed in seeds:
        row: Row = {"seed": seed}
        try:
            x, y = scenario.draw(n, generator(seed, f"two samples of {n} points"))
            row["dimension"] = x.shape[1]
            row |= tester(*((y, x) if seed % 2 else (x, y)), permutations, seed)
            row["status"] = "finished"
        except NotApplicable as error:
            row |= {"status": "skipped", "reason": str(error)}
        rows.append(row)
    return Output(rows)
