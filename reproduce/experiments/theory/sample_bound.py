"""E|KKL_α(p̂‖q̂) − KKL_α(p‖q)| by Monte Carlo, beside a bound in n and the exact asymptotic law."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from fractions import Fraction
from typing import ClassVar

import pandas as pd

from kkl.errors import InputError, is_number, require_count, require_positive
from kkl.reproduce.cells import Cell, Spec
from kkl.reproduce.config.objects import build
from kkl.reproduce.experiments.theory.bound import bound_spec
from kkl.reproduce.experiments.theory.sample_size import INGREDIENTS, check_size
from kkl.reproduce.pairs import require_fractions
from kkl.reproduce.scoring.rates import fit_rate

# Both fit a 64-bit integer, so stored rows keep them exactly.
LARGEST_N, LARGEST_M = 10**18, 10**19
MOST_RUNS = 10**6


@dataclass(frozen=True)
class SampleBound:
    """
    Args:
        sizes: the values of n, written as 1000 or as 1e3.
        m_over_n: the first is run at every n, and the others at the largest.
        runs: independent pairs of samples for each mean.
        fit_from: the rate is fitted where min(n, m) is at least this.
        thinnings: at the largest n, each finite pair is also run as `Pair.thinned`, to vary μ.
        bound: the dotted name of a function whose arguments are among `INGREDIENTS`.
        bound_factor: multiplies the bound.
    """

    report: ClassVar[str] = "sample_bound"

    pairs: dict[str, Spec]
    alphas: tuple[float, ...]
    sizes: tuple[int | float, ...]
    m_over_n: tuple[float, ...]
    runs: int
    fit_from: int
    thinnings: tuple[float, ...] = ()
    seed: int = 0
    bound: str = "kkl.sample_bound"
    bound_factor: float = 1.0

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        if self.thinnings:
            require_fractions("thinnings", self.thinnings)
        usable = (1 <= n <= LARGEST_N and is_number(n) and n % 1 == 0 for n in self.sizes)
        if not (self.sizes and all(usable)):
            raise InputError(f"sizes must be whole numbers from 1 to 1e18, got {list(self.sizes)}")
        if not self.m_over_n:
            raise InputError("m_over_n must not be empty, got []")
        for ratio in self.m_over_n:
            require_positive("m_over_n", ratio)
        for n, ratio in self._shapes:
            if not 1 <= _m(n, ratio) <= LARGEST_M:
                raise InputError(f"m = m_over_n · n must be from 1 to 1e19, got {ratio:g} · {n:g}")
        require_count("runs", self.runs, 2, MOST_RUNS)
        require_count("seed", self.seed, least=0)
        require_positive("bound_factor", self.bound_factor)

    def cells(self) -> Iterator[Cell]:
        bound = bound_spec(self.bound, self.bound_factor, INGREDIENTS)
        named = {"bound_name": self.bound, "bound_factor": self.bound_factor}
        plain = [(n, ratio, 1.0) for n, ratio in self._shapes]
        thinned = [(*self._shapes[0], thinning) for thinning in self.thinnings]
        for name, pair in self.pairs.items():
            for n, ratio, thinning in plain + (thinned if build(pair).can_be_thinned else []):
                shared = {
                    "thinning": thinning,
                    "n": n,
                    "m": _m(n, ratio),
                    "runs": self.runs,
                    "seed": self.seed,
                }
                arguments = {"pair": pair, "alphas": sorted(self.alphas), "bound": bound}
                labels = {"pair": name, "m_over_n": ratio}
                yield Cell(check_size, arguments | shared, labels | shared | named)

    def summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Adds the exponents in n of the mean error and the spread, for each curve in n."""
        rows = rows.copy()
        for _, curve in rows.groupby(["pair", "m_over_n", "thinning", "alpha"]):
            fitted = curve[curve[["n", "m"]].min(axis=1) >= self.fit_from]
            for prefix, column in (("rate", "measured"), ("spread_rate", "spread")):
                rate = fit_rate(fitted["n"], fitted[column])
                rows.loc[curve.index, [prefix, f"{prefix}_low", f"{prefix}_high"]] = astuple(rate)
        return rows

    @property
    def _shapes(self) -> list[tuple[int, float]]:
        """Each (n, m_over_n). The first has the largest n and the first ratio."""
        sizes = sorted(set(map(int, self.sizes)), reverse=True)
        first, *others = dict.fromkeys(self.m_over_n)
        return [(n, first) for n in sizes] + [(sizes[0], ratio) for ratio in others]


def _m(n: int, m_over_n: float) -> int:
    return round(n * Fraction(str(m_over_n)))  # a product of floats would lose the last digits
