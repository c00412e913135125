"""Exact Wasserstein distances by POT's network simplex."""

import math
import sys
from typing import Any

import numpy as np
import ot
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from kkl.clouds import as_cloud
from kkl.errors import InputError
from kkl.laws import Array

# The dense solver takes 41 bytes a pair. Beyond about 1 GB the lazy one computes the costs as it
# needs them. It is exact too, but cannot tell distances below 1e-7 of the clouds' diameter.
MOST_DENSE_PAIRS = 25_000_000
# Its time still grows faster than the number of pairs, and is many minutes here.
MOST_PAIRS = 1_000_000_000
OPTIMAL = 1
# An optimum above this share of the largest cost has about eight correct digits.
RESOLVED = 1e-7
ROUNDING_MASS = 1e-13


def wasserstein(
    x: ArrayLike,
    y: ArrayLike,
    order: int = 2,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
) -> float:
    """W₁ or W₂ between weighted clouds: (min over couplings of E|x − y|^order)^(1/order).

    >>> wasserstein([[0.0, 0.0]], [[3.0, 4.0]])
    5.0
    """
    if order not in (1, 2):
        raise InputError(f"order must be 1 or 2, got {order!r}")
    # The solver is up to three times faster with the larger cloud first and both in random order.
    (first, a), (second, b) = sorted(
        [_shuffled(x, x_weights, "x"), _shuffled(y, y_weights, "y")], key=lambda side: -len(side[1])
    )
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"x and y must have the same dimension, got {np.shape(x)} and {np.shape(y)}"
        )
    _require_affordable(len(a), len(b))
    # The solver's tolerances are absolute: tiny coordinates give a wrong value flagged as optimal.
    centre = a @ first
    first, second = first - centre, second - centre
    scale = max(np.abs(first).max(), np.abs(second).max())
    if scale == 0:
        return 0.0
    first, second = first / scale, second / scale
    metric = "sqeuclidean" if order == 2 else "euclidean"
    if len(a) * len(b) <= MOST_DENSE_PAIRS:
        # cdist subtracts coordinates, where ot.dist expands the square and loses digits.
        cost = _least_cost(a, b, cdist(first, second, metric))
    else:
        cost, log = ot.lp.emd2_lazy(first, second, a, b, metric, sys.maxsize, log=True)
        _require_optimal(log)
    return float(scale * cost ** (1 / order))


def _least_cost(a: Array, b: Array, costs: Array) -> float:
    """The optimum, also where it is tiny beside the largest cost, as with distant clusters.

    The solver resolves about 1e-15 of the largest cost. Capping the costs brings a small optimum
    into view, and the capped problem's plan is optimal for ours if it uses no capped pair.
    """
    cap, least = costs.max(), math.inf
    scaled = costs / cap
    while True:
        plan, log = ot.emd(a, b, scaled, sys.maxsize, log=True)
        _require_optimal(log)
        if least < math.inf and plan[costs > cap].sum() > ROUNDING_MASS:
            return least
        least = float(cap * log["cost"])
        if not 0 < log["cost"] < RESOLVED:
            return least
        cap = least / (10 * RESOLVED)
        scaled = np.minimum(costs, cap) / cap


def _require_optimal(log: dict[str, Any]) -> None:
    if log["result_code"] != OPTIMAL:
        raise RuntimeError(f"POT did not find the optimal coupling: {log['warning']}")


def _require_affordable(n: int, m: int) -> None:
    if n * m > MOST_PAIRS:
        raise InputError(
            f"an exact Wasserstein distance is limited to {MOST_PAIRS:,} pairs of points, got "
            f"{n:,} × {m:,}; use fewer points or the metric sliced_w2_fitted"
        )


def _shuffled(points: ArrayLike, weights: ArrayLike | None, name: str) -> tuple[Array, Array]:
    """Checked float64 points that carry mass, and their normalised weights."""
    # The check matters: for a NaN or infinite point POT returns 0, the best possible score.
    cloud = as_cloud(points, weights, name=name)
    masses = cloud.weights.numpy(force=True)
    order = np.random.default_rng(0).permutation(np.flatnonzero(masses))
    return cloud.points.numpy(force=True)[order], masses[order]
