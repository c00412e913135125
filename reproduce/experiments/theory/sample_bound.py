"""E|KKL_α(p̂‖q̂) − KKL_α(p‖q)| by Monte Carlo, beside the paper's bound in n."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from kkl.errors import InputError, require_count, require_positive
from kkl.kernel_kl.divergence import alpha_path
from kkl.laws import Array, Law
from kkl.reference_laws import Finite
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.theory.verdicts import judge, without_bound
from kkl.reproduce.pairs import UNBOUNDED_RATIO, Pair, require_fractions
from kkl.reproduce.scoring.rates import fit_rate
from kkl.reproduce.seeds import generator
from kkl.theory.bounds import (
    LARGEST_SAMPLE_ALPHA,
    informative_size,
    largest_sample_error,
    sample_bound,
)
from kkl.theory.covariance_pair import Estimate
from kkl.theory.density_ratio import density_ratio_mu
from kkl.theory.population import population_path, spectral_constant

CONFIDENCE = 0.999  # one-sided, of the allowance for Monte Carlo error in each verdict
# Far below any sampling error that can be reached, and it spares the finest quadrature rules.
POPULATION_TOLERANCE = 1e-6


@dataclass(frozen=True)
class SampleBound:
    """
    Args:
        sizes: the values of n.
        m_over_n: the shapes. Each runs at those n for which m too lies within `sizes`' range.
        runs: independent pairs of samples for each mean.
        fit_from: the rate is fitted where min(n, m) is at least this.
        bound_factor: multiplies the bound, to try a conjecture that is stronger than the paper's.
    """

    report: ClassVar[str] = "sample_bound"

    pairs: dict[str, Spec]
    alphas: tuple[float, ...]
    sizes: tuple[int, ...]
    m_over_n: tuple[float, ...]
    runs: int
    fit_from: int
    seed: int = 0
    bound_factor: float = 1.0

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        for size in self.sizes:
            require_count("a size", size)
        for ratio in self.m_over_n:
            require_positive("m_over_n", ratio)
        require_count("runs", self.runs, least=2)
        require_count("seed", self.seed, least=0)
        require_positive("bound_factor", self.bound_factor)
        if not self.shapes:
            raise InputError(
                "some n and m_over_n · n must both lie within the range of sizes, "
                f"got sizes={list(self.sizes)} and m_over_n={list(self.m_over_n)}"
            )

    @property
    def shapes(self) -> list[tuple[int, int, float]]:
        """Each (n, m, m_over_n), the largest first."""
        shapes = {(n, round(n * ratio), ratio) for n in self.sizes for ratio in self.m_over_n}
        within = [shape for shape in shapes if min(self.sizes) <= shape[1] <= max(self.sizes)]
        return sorted(within, reverse=True)

    def cells(self) -> Iterator[Cell]:
        for name, pair in self.pairs.items():
            for n, m, ratio in self.shapes:
                settings = {"n": n, "m": m, "runs": self.runs, "seed": self.seed}
                shared = {**settings, "bound_factor": self.bound_factor}
                arguments = {"pair": pair, "alphas": sorted(self.alphas), **shared}
                yield Cell(check_size, arguments, {"pair": name, "m_over_n": ratio, **shared})

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Adds the exponents in n of the mean error and the spread, for each pair, shape and α."""
        rows = rows.copy()
        for _, curve in rows.groupby(["pair", "m_over_n", "alpha"]):
            fitted = curve[curve[["n", "m"]].min(axis=1) >= self.fit_from]
            for prefix, column in (("rate", "measured"), ("spread_rate", "spread")):
                rate = fit_rate(fitted["n"], fitted[column])
                rows.loc[curve.index, [prefix, f"{prefix}_low", f"{prefix}_high"]] = astuple(rate)
        return rows


def check_size(
    pair: Pair, alphas: Sequence[float], n: int, m: int, runs: int, seed: int, bound_factor: float
) -> Output:
    """One row per α. The array `values` holds every run's KKL_α(p̂‖q̂), (runs, α)."""
    mu = density_ratio_mu(pair.p, pair.q)
    c = spectral_constant(pair.p, pair.q, pair.kernel)
    truths = population_path(pair.p, pair.q, alphas, pair.kernel, POPULATION_TOLERANCE)
    # Each size has its own stream, so that the points of a fitted curve are independent.
    rng = generator(seed, f"samples of {n} and {m}")
    values = np.empty((runs, len(alphas)))
    for run in range(runs):
        (x, x_weights), (y, y_weights) = empirical(pair.p, n, rng), empirical(pair.q, m, rng)
        values[run] = alpha_path(
            x, y, alphas, pair.kernel, x_weights=x_weights, y_weights=y_weights
        )
    rows = [
        _row(estimates, truth, alpha, n, m, mu, c, bound_factor)
        for alpha, truth, estimates in zip(alphas, truths, values.T, strict=True)
    ]
    return Output(rows, {"values": values})


def empirical(law: Law, n: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
    """n independent draws. Those of a finite law are counts on its points, whatever n is."""
    if not isinstance(law, Finite):
        return law.sample(n, rng), None
    counts = rng.multinomial(n, law.probabilities)
    return law.support[counts > 0], counts[counts > 0] / n


def _row(
    estimates: Array,
    truth: Estimate,
    alpha: float,
    n: int,
    m: int,
    mu: float,
    c: Estimate,
    bound_factor: float,
) -> Row:
    errors = estimates - truth.value
    standard_error = float(stats.sem(np.abs(errors)))
    allowance = float(stats.t.ppf(CONFIDENCE, len(errors) - 1)) * standard_error
    measured = Estimate(float(np.abs(errors).mean()), allowance + truth.error)
    largest = Estimate(largest_sample_error(alpha, truth.value), truth.error)
    assumptions = {
        UNBOUNDED_RATIO: mu > 0,
        "c is infinite": math.isfinite(c.value),
        "c is too large for float64 to resolve": c.error <= c.value / 10,
        "α exceeds ½": alpha <= LARGEST_SAMPLE_ALPHA,
    }
    if failed := [failure for failure, met in assumptions.items() if not met]:
        verdict = without_bound(measured, largest, failed) | {"informative_n": math.nan}
    else:
        bound, highest = (
            bound_factor * sample_bound(n, m, alpha, mu, constant)
            for constant in (c.value, c.value + c.error)
        )
        verdict = judge(measured, Estimate(bound, highest - bound), largest)
        verdict["informative_n"] = informative_size(alpha, mu, c.value, truth.value, m / n)
    return {
        "alpha": alpha,
        "population": truth.value,
        "population_error": truth.error,
        "mu": mu,
        "c": c.value,
        "c_error": c.error,
        "bias": float(errors.mean()),
        "spread": float(errors.std(ddof=1)),
        "standard_error": standard_error,
        **verdict,
    }
