"""Many intervals for each case, against the exact value between its laws."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri
from torch import Tensor

from kkl.divergence import Divergence
from kkl.errors import InputError, NotApplicable, require_between, require_count
from kkl.laws import Array, Law
from kkl.plain_function import as_divergence
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.coverage.cases import exact_value, padded_sample
from kkl.reproduce.seeds import generator
from kkl.statistics.interval import ConfidenceInterval, confidence_interval

MOST_RUNS = 10**6
# An interval that ends at a bound of the divergence may miss an exact value there by rounding.
ROUNDING = 1e-8


@dataclass(frozen=True)
class CoverageCase:
    """
    Args:
        title: what the report calls this case.
        method: what it calls the divergence.
        p, q: the laws of x and of y.
        divergence: a median bandwidth is judged by the exact value at the number that it became.
        n, m: the sizes of x and y. By default m = n.
        padding: how many standard normal coordinates both laws gain.
        as_function: whether to pass the divergence as a plain function without weights.
    """

    title: str
    method: str
    p: Spec
    q: Spec
    divergence: Spec
    n: int
    m: int | None = None
    padding: int = 0
    as_function: bool = False

    def __post_init__(self) -> None:
        require_count("n", self.n)
        require_count("m", self.n if self.m is None else self.m)
        require_count("padding", self.padding, least=0)


@dataclass(frozen=True)
class Coverage:
    """
    Args:
        runs: independent pairs of samples for each case.
        level: the confidence level that is asked for.
    """

    report: ClassVar[str] = "coverage"

    cases: dict[str, CoverageCase]
    runs: int
    level: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.cases:
            raise InputError("cases must not be empty, got {}")
        require_count("runs", self.runs, 1, MOST_RUNS)
        require_between("level", self.level, 0.5, 0.999)
        require_count("seed", self.seed, least=0)

    def cells(self) -> Iterator[Cell]:
        for name, case in self.cases.items():
            shared = {"n": case.n, "m": case.m or case.n, "runs": self.runs, "level": self.level}
            arguments = {
                "p": case.p,
                "q": case.q,
                "divergence": case.divergence,
                "padding": case.padding,
                "as_function": case.as_function,
                "seed": self.seed,
                "stream": name,
            }
            labels = {"case": name, "title": case.title, "divergence": case.method}
            yield Cell(count_coverage, arguments | shared, labels | shared)


def count_coverage(
    p: Law,
    q: Law,
    divergence: Divergence | Callable[..., Tensor],
    *,
    n: int,
    m: int,
    padding: int,
    as_function: bool,
    runs: int,
    level: float,
    seed: int,
    stream: str,
) -> Output:
    """One row: how many runs were answered, and counts and means over those."""
    measure, rng = as_divergence(divergence), generator(seed, stream)
    given = (lambda x, y: measure(x, y)) if as_function else measure
    found: list[ConfidenceInterval] = []
    for run in range(runs):
        x, y = padded_sample(p, n, padding, rng), padded_sample(q, m, padding, rng)
        with suppress(NotApplicable):
            found.append(confidence_interval(x, y, given, level=level, seed=run))
    row: Row = {"dimension": p.dimension + padding, "answered": len(found)}
    if not found:
        return Output([row])
    resolved = [measure if as_function else each.divergence for each in found]
    distinct = {id(each): each for each in resolved}
    known = {key: exact_value(each, p, q, padding) for key, each in distinct.items()}
    return Output([row | _counts(found, np.array([known[id(each)] for each in resolved]), level)])


def _counts(found: list[ConfidenceInterval], exact: Array, level: float) -> Row:
    plain, value, low, high, error = np.array(
        [(each.plain, each.value, each.low, each.high, each.standard_error) for each in found]
    ).T
    reach = ndtri((1 + level) / 2) * error + ROUNDING
    counts = {
        "covered": (low - ROUNDING <= exact) & (exact <= high + ROUNDING),
        "covered_by_plain": abs(plain - exact) <= reach,
        "covered_by_value": abs(value - exact) <= reach,
    }
    means = {"exact": exact, "plain": plain, "value": value, "low": low, "high": high}
    return {name: int(each.sum()) for name, each in counts.items()} | {
        name: float(each.mean()) for name, each in means.items()
    }
