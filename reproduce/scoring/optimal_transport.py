"""Exact Wasserstein distances: by sorting on a line, and by POT's network simplex elsewhere."""

import math
import sys
from typing import Any

import numpy as np
import ot
import torch
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from kkl.clouds import as_cloud
from kkl.errors import InputError
from kkl.laws import Array
from kkl.numerics.memory import require_memory
from kkl.reproduce.scoring.masses import ROUNDING, Masses, separate

# Beyond about 1 GB for the dense solver, the lazy one computes the costs as it needs them.
MOST_DENSE_PAIRS, _BYTES_PER_PAIR = 25_000_000, 49
# Its time still grows faster than the number of pairs, and is many minutes here.
MOST_PAIRS = 1_000_000_000
OPTIMAL = 1
# An optimum above the first share of the largest cost has about eight digits, and five above
# the second.
RESOLVED, BARELY_RESOLVED = 1e-7, 1e-11
# With coordinates up to 2 to this power, squares overflow nowhere and underflow as late as can be.
_TOP_EXPONENT = 480
_METRICS = {1: "euclidean", 2: "sqeuclidean"}


def wasserstein(
    x: ArrayLike,
    y: ArrayLike,
    order: int = 2,
    x_weights: ArrayLike | None = None,
    y_weights: ArrayLike | None = None,
) -> float:
    """W₁ or W₂ between weighted clouds: (min over couplings of E|x − y|^order)^(1/order).

    Masses that agree to 13 digits count as equal.

    >>> wasserstein([[0.0, 0.0]], [[3.0, 4.0]])
    5.0
    """
    if order not in (1, 2):
        raise InputError(f"order must be 1 or 2, got {order!r}")
    first, second, unit = rescaled(_checked(x, x_weights, "x"), _checked(y, y_weights, "y"))
    if first.points.shape[1] != second.points.shape[1]:
        raise InputError(
            f"x and y must have the same dimension, got {np.shape(x)} and {np.shape(y)}"
        )
    return math.ldexp(least_cost(first, second, order) ** (1 / order), unit)


def rescaled(x: Masses, y: Masses) -> tuple[Masses, Masses, int]:
    """The clouds in a unit of 2 to some power, which rounds nothing, and that power.

    They are not centred: a far point would pull the centre away and cost the others their digits.
    """
    unit = math.frexp(max(np.abs(x.points).max(), np.abs(y.points).max()))[1] - _TOP_EXPONENT
    x, y = (Masses(np.ldexp(points, -unit), weights) for points, weights in (x, y))
    return x, y, unit


def least_cost(x: Masses, y: Masses, order: int) -> float:
    """The distance to the power `order`, for clouds that are `rescaled`."""
    # The solver is up to three times faster with the larger cloud first.
    x, y = sorted((x, y), key=lambda cloud: -len(cloud.points))
    (n, dimension), m = x.points.shape, len(y.points)
    if m == 1:
        return float(x.shares @ cdist(x.points, y.points, _METRICS[order])[:, 0])
    plan = None
    if dimension > 1 and n * m <= MOST_DENSE_PAIRS:
        # cdist subtracts coordinates, where ot.dist expands the square and loses digits.
        costs = cdist(x.points, y.points, _METRICS[order])
        if (largest := costs.max()) == 0:
            return 0.0
        plan, share = _solve(x.shares, y.shares, costs / largest)
        if share >= RESOLVED:
            return float(largest * share)
        if min(x.shares.min(), y.shares.min()) > RESOLVED:
            return _magnified_cost(x, y, costs, plan)
    if (groups := separate(x, y)) is not None:
        return math.fsum(mass * least_cost(ours, theirs, order) for mass, ours, theirs in groups)
    if dimension == 1:
        cost = cost_on_a_line(x, y, order)
    elif plan is None:
        cost = _lazy_cost(x, y, order)
    else:
        cost = _magnified_cost(x, y, costs, plan)
    return cost + _light_cost(x, y, order, cost)


def cost_on_a_line(x: Masses, y: Masses, order: int) -> float:
    """The cost of pairing equal quantiles, less that of the masses within rounding of 0."""
    x, y = (cloud.take(cloud.points[:, 0].argsort()) for cloud in (x, y))
    # Equal weights become ones, whose sums are exact.
    sums = [np.cumsum(w / w.max(), dtype=np.longdouble) for w in (x.weights, y.weights)]
    a, b = ((own / own[-1]).astype(np.float64) for own in sums)
    levels = np.sort(np.concatenate([a, b]), kind="stable")
    masses = np.diff(levels, prepend=0)
    levels, masses = levels[masses > ROUNDING], masses[masses > ROUNDING]
    moves = x.points[np.searchsorted(a, levels), 0] - y.points[np.searchsorted(b, levels), 0]
    return float(masses @ np.abs(moves) ** order)


def optimal_plan(a: Array, b: Array, costs: Array) -> Array:
    """The coupling of the shares a and b with the least cost, resolved to 1e-15 of the largest."""
    plan = _solve(a, b, costs / (costs.max() or 1.0))[0]
    return np.where(plan > ROUNDING, plan, 0.0)


def _solve(a: Array, b: Array, costs: Array) -> tuple[Array, float]:
    """The solver's tolerances are absolute, so the largest of `costs` must be about 1."""
    plan, log = ot.emd(a, b, costs, sys.maxsize, log=True)
    _require_optimal(log)
    return plan, float(log["cost"])


def _magnified_cost(x: Masses, y: Masses, costs: Array, plan: Array) -> float:
    """The optimum where it is tiny beside the largest cost, starting from a rough `plan`.

    Capping the costs brings it into view, and the capped problem's plan is optimal for ours if it
    uses no capped pair. Otherwise a little mass has far to go, and the cap must be higher.
    """
    cap, least = costs.max(), plan[plan > ROUNDING] @ costs[plan > ROUNDING]
    for share in (RESOLVED, BARELY_RESOLVED):
        while 0 < least < share * cap:
            lower_cap = least / (10 * share)
            plan = _solve(x.shares, y.shares, np.minimum(costs, lower_cap) / lower_cap)[0]
            used = plan > ROUNDING
            if costs[used].max() > lower_cap:
                break
            cap, least = lower_cap, plan[used] @ costs[used]
        else:
            return float(least)
    nearest = max(x.shares @ costs.min(axis=1), y.shares @ costs.min(axis=0))
    if not math.isclose(least, nearest, rel_tol=1e-5):
        raise _unresolved()
    return float(least)


def _lazy_cost(x: Masses, y: Masses, order: int) -> float:
    n, m = len(x.points), len(y.points)
    if n * m > MOST_PAIRS:
        raise InputError(
            f"an exact Wasserstein distance is limited to {MOST_PAIRS:,} pairs of points, got "
            f"{n:,} × {m:,}; use fewer points or the metric sliced_w2_fitted"
        )
    unit = math.frexp(math.hypot(*np.ptp(np.concatenate([x.points, y.points]), axis=0)))[1]
    u, v = np.ldexp(x.points, -unit), np.ldexp(y.points, -unit)
    share, log = ot.lp.emd2_lazy(u, v, x.shares, y.shares, _METRICS[order], sys.maxsize, log=True)
    _require_optimal(log)
    if share >= RESOLVED / 100:
        return math.ldexp(share, order * unit)
    require_memory(
        _BYTES_PER_PAIR * n * m,
        torch.device("cpu"),
        f"resolving a distance so far below the extent of {n:,} and {m:,} points",
        "Use fewer points, or drop the farthest.",
    )
    costs = cdist(x.points, y.points, _METRICS[order])
    return _magnified_cost(x, y, costs, _solve(x.shares, y.shares, costs / costs.max())[0])


def _light_cost(x: Masses, y: Masses, order: int, others: float) -> float:
    """The cost of the points whose mass is lost in the rounding of the others' sums.

    It counts only if they lie far out, and then it hardly matters where in the bulk they go.
    """
    least = most = 0.0
    for ours, theirs in ((x, y), (y, x)):
        if (is_light := ours.shares <= ROUNDING).any():
            points, masses = ours.points[is_light], ours.shares[is_light]
            bulk = theirs.points[theirs.shares > ROUNDING]
            least += masses @ KDTree(theirs.points).query(points)[0] ** order
            most += masses @ KDTree(bulk).query(points)[0] ** order
    if most - least > RESOLVED * (others + least):
        raise _unresolved()
    return float(least)


def _unresolved() -> InputError:
    return InputError(
        "float64 cannot resolve this Wasserstein distance, which hangs on points with less "
        f"than {10 * BARELY_RESOLVED:g} of the mass. Drop them, or give them a weight of 0"
    )


def _require_optimal(log: dict[str, Any]) -> None:
    if log["result_code"] != OPTIMAL:
        raise RuntimeError(f"POT did not find the optimal coupling: {log['warning']}")


def _checked(points: ArrayLike, weights: ArrayLike | None, name: str) -> Masses:
    # For a NaN or infinite point POT returns 0, the best possible score.
    cloud = as_cloud(points, weights, name=name)
    return Masses(*(part.numpy(force=True) for part in cloud)).shuffled()
