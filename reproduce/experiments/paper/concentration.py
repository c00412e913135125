"""The paper's concentration experiments: KKL_α of two samples as their size grows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from kkl.errors import InputError, require_count, require_positive
from kkl.kernel_kl.divergence import alpha_path
from kkl.kernels import Gaussian
from kkl.laws import Array, Law, Normal, random_covariance
from kkl.reproduce.cells import MOST_CELLS, Cell, Output, Spec
from kkl.reproduce.config.parameters import configure, parameters
from kkl.reproduce.pairs import require_fractions
from kkl.reproduce.problems.instances import MOST_POINTS
from kkl.reproduce.seeds import generator
from kkl.theory.population import population_kkl, population_path

EXACT_COLUMNS = ["population", "population_error", "unregularised"]
MOST_QUADRATURE_DIMENSIONS = 2
TOLERANCE = 1e-6  # of every value; the runs differ by 1e-3 or more


@dataclass(frozen=True)
class Concentration:
    """KKL_α of samples of `p` and `q`, in the column `value`.

    All runs share the two laws. If a law is random, and so has a `seed` key, each run also gives
    the column `redrawn` at the largest size: the same for laws that are drawn anew for that run.

    Args:
        sizes: the values of n = m.
        seeds: how many runs at each size.
        bandwidth: of the Gaussian kernel. "shrinking" is the rule of `shrinking_bandwidth`.
        dimensions: for laws that have a `dimension` key, the values to run.
    """

    report: ClassVar[str] = "concentration"

    p: Spec
    q: Spec
    bandwidth: float | Literal["shrinking"]
    alphas: tuple[float, ...]
    sizes: tuple[int, ...]
    seeds: int
    dimensions: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        require_count("seeds", self.seeds, most=MOST_CELLS)
        require_count("the number of sizes", len(self.sizes))
        for size in self.sizes:
            require_count("a size", size, most=MOST_POINTS)
        if self.bandwidth != "shrinking":
            require_positive("bandwidth", self.bandwidth)
        if self.dimensions and not all("dimension" in parameters(law) for law in (self.p, self.q)):
            raise InputError(
                f"dimensions needs laws that have a dimension key, got {list(self.dimensions)}"
            )

    def cells(self) -> Iterator[Cell]:
        for change in [{"dimension": d} for d in dict.fromkeys(self.dimensions)] or [{}]:
            shared = {
                "p": configure(self.p, change, "p"),
                "q": configure(self.q, change, "q"),
                "alphas": sorted(self.alphas),
                "bandwidth": self.bandwidth,
            }
            for seed in range(self.seeds):
                arguments = {**shared, "sizes": sorted(set(self.sizes)), "seed": seed}
                if any("seed" in law for law in (self.p, self.q)):
                    arguments["redrawn"] = [_redrawn(shared[name], seed) for name in "pq"]
                yield Cell(sample_values, arguments, {"seed": seed})
            # A bandwidth that follows the sample leaves no one population value.
            if self.bandwidth != "shrinking":
                yield Cell(exact_values, shared)

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Puts the exact values beside the samples' values, instead of in rows of their own."""
        rows = rows.reindex(columns=list(dict.fromkeys([*rows, "n", "seed", *EXACT_COLUMNS])))
        keys, sampled = ["dimension", "alpha"], rows["n"].notna()
        samples = rows[sampled].drop(columns=EXACT_COLUMNS).astype({"n": int, "seed": int})
        return samples.merge(rows.loc[~sampled, [*keys, *EXACT_COLUMNS]], on=keys, how="left")


def _redrawn(law: Any, run: int) -> Any:
    return law | {"seed": law["seed"] + 1 + run} if isinstance(law.get("seed"), int) else law


def random_normal(dimension: int, mean: float, seed: int, role: str) -> Normal:
    """N(mean · 1, L Lᵀ) for a standard normal L that depends on the seed and the role alone."""
    require_count("dimension", dimension)
    covariance = random_covariance(dimension, generator(seed, f"covariance of {role}"))
    return Normal([mean] * dimension, covariance)


def shrinking_bandwidth(x: Array, y: Array) -> float:
    """The paper's ½ · rms|x_i − y_j| · (n + m)^(−1/(d+4))."""
    mean_square = x.var(0).sum() + y.var(0).sum() + np.square(x.mean(0) - y.mean(0)).sum()
    return math.sqrt(mean_square) / 2 * math.pow(len(x) + len(y), -1 / (x.shape[1] + 4))


def sample_values(
    p: Law,
    q: Law,
    alphas: Sequence[float],
    bandwidth: float | str,
    sizes: Sequence[int],
    seed: int,
    redrawn: tuple[Law, Law] | None = None,
) -> Output:
    """One run at every size. Each size has fresh samples, and all α share them."""
    rows = []
    for n in sizes:
        x = p.sample(n, generator(seed, f"{n} points of p"))
        y = q.sample(n, generator(seed, f"{n} points of q"))
        width = shrinking_bandwidth(x, y) if isinstance(bandwidth, str) else bandwidth
        values = alpha_path(x, y, alphas, Gaussian(width), tolerance=TOLERANCE)
        rows += [
            {"dimension": p.dimension, "n": n, "alpha": alpha, "bandwidth": width, "value": value}
            for alpha, value in zip(alphas, map(float, values), strict=True)
        ]
    if redrawn is not None:
        others = sample_values(*redrawn, alphas, bandwidth, sizes[-1:], seed).rows
        for row, other in zip(rows[-len(others) :], others, strict=True):
            row["redrawn"] = other["value"]
    return Output(rows)


def exact_values(p: Law, q: Law, alphas: Sequence[float], bandwidth: float) -> Output:
    """KKL_α(p‖q) by quadrature in low dimension, and KKL(p‖q) of two normal laws in any."""
    kernel = Gaussian(bandwidth)
    rows = [{"dimension": p.dimension, "alpha": alpha} for alpha in alphas]
    if p.dimension <= MOST_QUADRATURE_DIMENSIONS:
        for row, exact in zip(rows, population_path(p, q, alphas, kernel, TOLERANCE), strict=True):
            row |= {"population": exact.value, "population_error": exact.error}
    if isinstance(p, Normal) and isinstance(q, Normal):
        for row in rows:
            row["unregularised"] = population_kkl(p, q, 0, kernel).value
    return Output(rows)
