"""|KKL_α − KKL| between laws, beside the paper's bound in α, and a search for its tightest case."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from kkl.errors import require_count, require_positive
from kkl.kernels import Gaussian
from kkl.laws import Array
from kkl.reference_laws import Finite
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.theory.verdicts import judge, without_bound
from kkl.reproduce.pairs import UNBOUNDED_RATIO, Pair, require_fractions
from kkl.reproduce.scoring.rates import fit_rate
from kkl.reproduce.seeds import generator
from kkl.theory.bounds import alpha_bound
from kkl.theory.covariance_pair import Estimate
from kkl.theory.density_ratio import density_ratio_mu
from kkl.theory.population import cross_term, population_path

SMALL_ALPHA = 1e-3  # the order in α is fitted up to here
TOLERANCE = 1e-14  # so that quadrature is refined until rounding is all that is left
MOST_SEARCH_POINTS = 6


@dataclass(frozen=True)
class AlphaBound:
    """
    Args:
        blends: each pair is also checked with blend · p + (1 − blend) · q for p, to vary μ.
        searches: how many seeded searches; each draws `draws` finite pairs at random, then
            spends `refinements` evaluations on improving the tightest.
        bound_factor: multiplies the bound, to try a conjecture that is stronger than the paper's.
    """

    report: ClassVar[str] = "alpha_bound"

    pairs: dict[str, Spec]
    alphas: tuple[float, ...]
    blends: tuple[float, ...]
    searches: int
    draws: int
    refinements: int
    bound_factor: float = 1.0

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        require_fractions("blends", self.blends, one_allowed=True)
        require_count("searches", self.searches, least=0)
        require_count("draws", self.draws)
        require_count("refinements", self.refinements)
        require_positive("bound_factor", self.bound_factor)

    def cells(self) -> Iterator[Cell]:
        factor = {"bound_factor": self.bound_factor}
        for name, pair in self.pairs.items():
            for blend in self.blends:
                arguments = {"pair": pair, "blend": blend, "alphas": sorted(self.alphas)}
                labels = {"pair": name, "blend": blend}
                yield Cell(check_pair, arguments | factor, labels | factor)
        for seed in range(self.searches):
            effort = {"seed": seed, "draws": self.draws, "refinements": self.refinements}
            yield Cell(search, effort | factor, {"pair": "search", "seed": seed} | factor)


def check_pair(pair: Pair, blend: float, alphas: Sequence[float], bound_factor: float) -> Output:
    """One row per α, in increasing order, with the fitted order in α on each."""
    rows = compare(pair.blended(blend), alphas, bound_factor)
    resolved = [
        row
        for row in rows
        if row["alpha"] <= SMALL_ALPHA and row["measured"] > 100 * row["measured_error"]
    ]
    order = fit_rate([row["alpha"] for row in resolved], [row["measured"] for row in resolved])
    previous = rows[0]["kkl"]
    for row in rows:
        row["order"] = order.exponent
        row["decreasing"] = bool(row["kkl_alpha"] <= previous + 2 * row["measured_error"])
        previous = row["kkl_alpha"]
    return Output(rows)


def compare(pair: Pair, alphas: Sequence[float], bound_factor: float) -> list[Row]:
    """For each α, the bound's two sides, its ingredients and the verdict."""
    mu = density_ratio_mu(pair.p, pair.q)
    cross = cross_term(pair.p, pair.q, pair.kernel)
    exact, *regularised = population_path(pair.p, pair.q, [0.0, *alphas], pair.kernel, TOLERANCE)
    rows = []
    for alpha, value in zip(alphas, regularised, strict=True):
        gap = exact - value
        measured = Estimate(abs(gap.value), gap.error)
        if mu > 0:
            size, error = (
                bound_factor * alpha_bound(alpha, mu, term) for term in (cross.value, cross.error)
            )
            verdict = judge(measured, Estimate(size, error), largest=exact)
        else:
            verdict = without_bound(measured, exact, [UNBOUNDED_RATIO])
        ingredients = {"mu": mu, "cross_term": cross.value, "kkl": exact.value}
        rows.append({"alpha": alpha, **ingredients, "kkl_alpha": value.value, **verdict})
    return rows


def search(seed: int, draws: int, refinements: int, bound_factor: float) -> Output:
    """The tightest of `draws` random finite pairs in the plane, and where Nelder–Mead takes it."""
    rng = generator(seed, "tightest pair")

    def row_at(parameters: Array) -> Row:
        points, weights_p, weights_q, alpha = _finite_case(parameters)
        pair = Pair(Finite(points, weights_p), Finite(points, weights_q), Gaussian(1.0))
        return compare(pair, [alpha], bound_factor)[0]

    def looseness(parameters: Array) -> float:
        # Only the part of the ratio that rounding cannot explain counts, or noise would win.
        row = row_at(parameters)
        surely = (row["measured"] - row["measured_error"]) / (row["bound"] + row["bound_error"])
        return -float(surely)

    drawn = min((_random_parameters(rng) for _ in range(draws)), key=looseness)
    simplex = drawn + np.eye(len(drawn) + 1, len(drawn), -1)
    options = {"maxfev": refinements, "initial_simplex": simplex, "adaptive": True, "fatol": 0}
    refined = minimize(looseness, drawn, method="Nelder-Mead", options=options).x
    return Output(
        [
            {"stage": stage, **row_at(parameters), "case": _describe(parameters)}
            for stage, parameters in (("random", drawn), ("refined", refined))
        ]
    )


def _random_parameters(rng: np.random.Generator) -> Array:
    count = rng.integers(2, MOST_SEARCH_POINTS + 1)
    per_point = rng.standard_normal((count, 4)) * [1, 1, 2, 2]
    logit_alpha, log_spread = rng.uniform(-12, 2), rng.uniform(-4, 2)
    return np.concatenate([[logit_alpha, log_spread], per_point.ravel()])


def _finite_case(parameters: Array) -> tuple[Array, Array, Array, float]:
    """Points in bandwidths, p's and q's weights and α, from unconstrained numbers."""
    # Within these limits every weight is positive, and α lies strictly between 0 and 1.
    limited = parameters.clip(-30, 30)
    per_point = limited[2:].reshape(-1, 4)
    points = math.exp(limited[1]) * per_point[:, :2]
    return points, softmax(per_point[:, 2]), softmax(per_point[:, 3]), float(expit(limited[0]))


def _describe(parameters: Array) -> str:
    points, weights_p, weights_q, _ = _finite_case(parameters)
    return json.dumps({"points": points.tolist(), "p": weights_p.tolist(), "q": weights_q.tolist()})
