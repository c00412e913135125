"""|KKL_α − KKL| between laws, beside a bound in α, and a search for its tightest case."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from kkl.errors import NotApplicable, require_count, require_positive
from kkl.kernels import Gaussian
from kkl.laws import Array
from kkl.reference_laws import Finite
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.theory.bound import Bound, PairIngredients, bound_spec
from kkl.reproduce.experiments.theory.verdicts import VIOLATED, judge, without_bound
from kkl.reproduce.pairs import Pair, require_fractions
from kkl.reproduce.scoring.rates import fit_rate
from kkl.reproduce.seeds import generator
from kkl.theory.bounds import sharp_alpha_bound
from kkl.theory.covariance_pair import CovariancePair, Estimate
from kkl.theory.population import population_path, refined

SMALL_ALPHA = 1e-3  # the order in α is fitted up to here
TOLERANCE = 1e-14  # so that quadrature is refined until rounding is all that is left
MOST_SEARCH_POINTS = 6
MOST_SEARCHES, MOST_EVALUATIONS = 1000, 10**6
INGREDIENTS = ("alpha", "kkl_alpha", *PairIngredients.NAMES)


@dataclass(frozen=True)
class AlphaBound:
    """
    Args:
        blends: each pair is also checked with blend · p + (1 − blend) · q for p, to vary μ.
        searches: how many seeded searches for a counter-example; each draws `draws` finite
            pairs at random, then spends `refinements` evaluations on improving the tightest.
        bound: the dotted name of a function whose arguments are among `INGREDIENTS`.
        bound_factor: multiplies the bound.
    """

    report: ClassVar[str] = "alpha_bound"

    pairs: dict[str, Spec]
    alphas: tuple[float, ...]
    blends: tuple[float, ...]
    searches: int
    draws: int
    refinements: int
    bound: str = "kkl.alpha_bound"
    bound_factor: float = 1.0

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        require_fractions("blends", self.blends, one_allowed=True)
        require_count("searches", self.searches, 0, MOST_SEARCHES)
        require_count("draws", self.draws, 1, MOST_EVALUATIONS)
        require_count("refinements", self.refinements, 1, MOST_EVALUATIONS)
        require_positive("bound_factor", self.bound_factor)

    def cells(self) -> Iterator[Cell]:
        bound = {"bound": bound_spec(self.bound, self.bound_factor, INGREDIENTS)}
        named = {"bound_name": self.bound, "bound_factor": self.bound_factor}
        for name, pair in self.pairs.items():
            for blend in self.blends:
                arguments = {"pair": pair, "blend": blend, "alphas": sorted(self.alphas)}
                yield Cell(check_pair, arguments | bound, {"pair": name, "blend": blend} | named)
        for seed in range(self.searches):
            effort = {"seed": seed, "draws": self.draws, "refinements": self.refinements}
            yield Cell(search, effort | bound, {"pair": "search", "seed": seed} | named)


def check_pair(pair: Pair, blend: float, alphas: Sequence[float], bound: Bound) -> Output:
    """One row per α, in increasing order, with the fitted order in α on each."""
    rows = compare(pair.blended(blend), alphas, bound)
    resolved = [
        row
        for row in rows
        if row["alpha"] <= SMALL_ALPHA and row["measured"] > 100 * row["measured_error"]
    ]
    order = fit_rate([row["alpha"] for row in resolved], [row["measured"] for row in resolved])
    previous = 0.0
    for row in rows:
        row["order"] = order.exponent
        row["decreasing"] = bool(row["measured"] + row["measured_error"] >= previous)
        previous = row["measured"] - row["measured_error"]
    return Output(rows)


def compare(pair: Pair, alphas: Sequence[float], bound: Bound) -> list[Row]:
    """For each α, the bound's two sides, its ingredients, our sharp bound and the verdict."""

    def near_zero(rule: CovariancePair) -> list[Estimate]:
        return [rule.chi_squared(), *map(rule.regularisation_error, alphas)]

    laws, ingredients = (pair.p, pair.q), PairIngredients(pair)
    exact, *regularised = population_path(*laws, [0.0, *alphas], pair.kernel)
    _, (chi_squared, *gaps) = refined(*laws, pair.kernel, TOLERANCE, near_zero)
    mu = ingredients.mu.value
    rows = []
    for alpha, value, gap in zip(alphas, regularised, gaps, strict=True):
        # The direct form keeps more digits at a small α, the difference at a huge density ratio.
        better = min(exact - value, gap, key=lambda estimate: estimate.error)
        measured = Estimate(abs(better.value), better.error)
        known = ingredients.named_by(
            bound, alpha=Estimate(alpha, 0), kkl_alpha=value, kkl=exact, chi_squared=chi_squared
        )
        try:
            verdict = judge(measured, bound.estimate(known), largest=exact)
        except NotApplicable as failure:
            verdict = without_bound(measured, exact, str(failure))
        rows.append(
            {
                "alpha": alpha,
                "mu": mu,
                "cross_term": ingredients.cross_term.value,
                "chi_squared": chi_squared.value,
                "chi_squared_error": chi_squared.error,
                "kkl": exact.value,
                "kkl_alpha": value.value,
                # Rounding must not make it too small, so χ² enters at the top of its range.
                "sharp_bound": sharp_alpha_bound(alpha, mu, chi_squared.value + chi_squared.error),
                **verdict,
            }
        )
    return rows


def search(seed: int, draws: int, refinements: int, bound: Bound) -> Output:
    """The tightest of `draws` random finite pairs in the plane, and where Nelder–Mead takes it."""
    rng = generator(seed, "tightest pair")

    def row_at(parameters: Array) -> Row:
        points, weights_p, weights_q, alpha = _finite_case(parameters)
        pair = Pair(Finite(points, weights_p), Finite(points, weights_q), Gaussian(1.0))
        return compare(pair, [alpha], bound)[0]

    def looseness(parameters: Array) -> float:
        # Only the part of the ratio that rounding cannot explain counts, or noise would win.
        row = row_at(parameters)
        surely, highest = row["measured"] - row["measured_error"], row["bound"] + row["bound_error"]
        # A bound of 0 or less has no ratio, and neither has one that does not apply.
        return -float(surely / highest if highest > 0 else 2 * (row["verdict"] == VIOLATED))

    drawn = min((_random_parameters(rng) for _ in range(draws)), key=looseness)
    simplex = drawn + np.eye(len(drawn) + 1, len(drawn), -1)
    options = {"maxfev": refinements, "initial_simplex": simplex, "adaptive": True, "fatol": 0}
    improved = minimize(looseness, drawn, method="Nelder-Mead", options=options).x
    return Output(
        [
            {"stage": stage, **row_at(parameters), "case": _describe(parameters)}
            for stage, parameters in (("random", drawn), ("refined", improved))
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
