"""One cell of the experiment on the bound in n: a pair, two sample sizes and every α."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from kkl.errors import NotApplicable
from kkl.kernel_kl.divergence import alpha_path
from kkl.laws import Array
from kkl.reference_laws import Finite
from kkl.reproduce.cells import Output, Row
from kkl.reproduce.experiments.theory import verdicts
from kkl.reproduce.experiments.theory.bound import Bound, PairIngredients
from kkl.reproduce.pairs import Pair
from kkl.reproduce.seeds import generator
from kkl.theory.bounds import informative_size, largest_sample_error
from kkl.theory.counts import sampling_errors
from kkl.theory.covariance_pair import Estimate
from kkl.theory.error_law import TOLERANCE, error_laws
from kkl.theory.population import population_path

# A larger sample of a density is drawn as counts on its quadrature nodes.
MOST_POINTS = 10**4
POINTS_TOLERANCE = 1e-8
INGREDIENTS = ("n", "m", "alpha", "kkl_alpha", "variance_p", "variance_q", *PairIngredients.NAMES)


def check_size(
    pair: Pair,
    alphas: Sequence[float],
    n: int,
    m: int,
    runs: int,
    seed: int,
    bound: Bound,
    thinning: float = 1.0,
) -> Output:
    """One row per α, all from the same draws."""
    pair = pair.thinned(thinning)
    ingredients = PairIngredients(pair)
    truths = population_path(pair.p, pair.q, alphas, pair.kernel, TOLERANCE)
    rule, laws = error_laws(pair.p, pair.q, alphas, pair.kernel)
    predictions = [law.mean_error(n, m) for law in laws]
    # Each size has its own stream, so that the points of a fitted curve are independent.
    rng = generator(seed, f"samples of {n} and {m}")
    finite = isinstance(pair.p, Finite)
    if finite or max(n, m) > MOST_POINTS:
        drawn_as = "counts" if finite else "counts on nodes"
        errors, floors = sampling_errors(rule, alphas, n, m, runs, rng)
        # Counts on nodes follow the nodes' law, which differs from the density's by this much.
        floors += np.nan_to_num([predicted.error for predicted in predictions])
    else:
        drawn_as = "points"
        errors = _values_of_points(pair, alphas, n, m, runs, rng) - [each.value for each in truths]
        floors = np.array([truth.error + POINTS_TOLERANCE for truth in truths])

    rows = []
    for column, (alpha, truth, law) in enumerate(zip(alphas, truths, laws, strict=True)):
        known = ingredients.named_by(
            bound,
            n=Estimate(float(n), 0),
            m=Estimate(float(m), 0),
            alpha=Estimate(alpha, 0),
            kkl_alpha=truth,
            variance_p=law.variance_p,
            variance_q=law.variance_q,
        )
        largest = Estimate(largest_sample_error(alpha, truth.value), truth.error)
        verdict = _verdict(np.abs(errors[:, column]), float(floors[column]), bound, known, largest)
        applies = verdict["verdict"] != verdicts.NOT_APPLICABLE
        informative_n = _informative_n(bound, known, largest.value, m / n) if applies else math.nan
        rows.append(
            {
                "alpha": alpha,
                "drawn_as": drawn_as,
                "population": truth.value,
                "population_error": truth.error,
                "mu": ingredients.mu.value,
                "c": ingredients.c.value,
                "c_error": ingredients.c.error,
                "variance_p": law.variance_p.value,
                "variance_q": law.variance_q.value,
                "predicted": predictions[column].value,
                "bias": float(errors[:, column].mean()),
                "spread": float(errors[:, column].std(ddof=1)),
                **verdict,
                "informative_n": informative_n,
            }
        )
    return Output(rows)


def _values_of_points(
    pair: Pair, alphas: Sequence[float], n: int, m: int, runs: int, rng: np.random.Generator
) -> Array:
    samples = ((pair.p.sample(n, rng), pair.q.sample(m, rng)) for _ in range(runs))
    return np.array(
        [alpha_path(x, y, alphas, pair.kernel, tolerance=POINTS_TOLERANCE) for x, y in samples]
    )


def _verdict(
    sizes: Array, floor: float, bound: Bound, known: Mapping[str, Estimate], largest: Estimate
) -> Row:
    """On the mean of the errors' `sizes`. `floor` is the part of its error that no runs remove."""
    runs, deviation = len(sizes), float(sizes.std(ddof=1))
    measured = Estimate(float(sizes.mean()), verdicts.allowance(deviation, runs) + floor)
    row: Row = {"standard_error": deviation / math.sqrt(runs), "floor": floor}
    try:
        limit = bound.estimate(known)
    except NotApplicable as failure:
        return row | verdicts.without_bound(measured, largest, str(failure))
    row |= verdicts.judge(measured, limit, largest) | {"runs_needed": math.nan}
    margin = abs(measured.value - limit.value) - limit.error - floor
    if row["verdict"] == verdicts.UNDECIDED and margin > 0:
        row["runs_needed"] = float(verdicts.runs_to_decide(deviation, margin))
        row["reason"] = f"too few runs: about {row['runs_needed']:,.0f} would decide"
    return row


def _informative_n(
    bound: Bound, known: Mapping[str, Estimate], largest: float, m_over_n: float
) -> float:
    values = {name: each.value for name, each in known.items()}

    def bound_at(n: float) -> float:
        try:
            return bound(values | {"n": n, "m": m_over_n * n})
        except NotApplicable:
            return math.inf

    return informative_size(bound_at, largest, least=2 / min(m_over_n, 1))
