"""Clouds that no flow made, which show what a score is worth."""

import numpy as np
from scipy.spatial.distance import cdist

from kkl.laws import Array, GaussianMixture
from kkl.reproduce.problems.instances import Reference, split
from kkl.reproduce.scoring.optimal_transport import optimal_plan
from kkl.reproduce.seeds import generator

# Lloyd's steps end when one gains less than this share of W₂².
LEAST_GAIN, MOST_STEPS = 3e-4, 100
# Any factor below 2 still lowers the cost, and a large one takes half as many steps.
OVERSHOOT = 1.8
# Local minima differ by about 1%, and by far less among more points than this.
STARTS, MANY_POINTS = 4, 200


def nearest_cloud(reference: Reference, n: int) -> Array:
    """The n points of equal weight with the least W₂ to the reference that Lloyd's steps find."""
    rng, size = generator(0, "nearest cloud"), len(reference.points)
    restarts = range(0 if n > MANY_POINTS else STARTS - 1)
    orders = [np.arange(size), *(np.lexsort((rng.random(size), reference.modes)) for _ in restarts)]
    # Evenly spaced ranks give each component its share, since the orders keep it together.
    levels = (np.arange(n) + 0.5) / n
    starts = (order[np.searchsorted(reference.weights[order].cumsum(), levels)] for order in orders)
    minima = (_local_minimum(reference.points[start], reference) for start in starts)
    return min(minima, key=lambda minimum: minimum[1])[0]


def _local_minimum(x: Array, reference: Reference) -> tuple[Array, float]:
    """Move each point to the mean of the mass that the optimal plan gives it, until it stays."""
    # The solver is faster on points in random order.
    order = generator(0, "shuffle").permutation(len(reference.points))
    y, weights, n = reference.points[order], reference.weights[order], len(x)
    for _ in range(MOST_STEPS):
        costs = cdist(y, x, "sqeuclidean")
        plan = optimal_plan(weights, np.full(n, 1 / n), costs)
        means, cost = np.divide(plan.T @ y, plan.sum(axis=0)[:, None]), float(np.vdot(plan, costs))
        if np.square(means - x).sum() / n <= LEAST_GAIN * cost:
            break
        x = x + OVERSHOOT * (means - x)
    return means, cost


def matching_cloud(law: GaussianMixture, n: int) -> Array | None:
    """n points with exactly the weights, means and covariances of the modes, if there are such."""
    counts, rng = split(law.shares, n), generator(0, "matching cloud")
    if min(counts) <= law.dimension or not np.allclose(counts, n * law.shares, rtol=1e-12, atol=0):
        return None
    parts = []
    for component, count in zip(law.components, counts, strict=True):
        # Points on a sphere keep clear of the other modes.
        directions = rng.standard_normal((count, law.dimension))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        white = np.linalg.qr(directions - directions.mean(axis=0))[0] * np.sqrt(count)
        parts.append(component.centre + white @ component.factor.T)
    return np.concatenate(parts)


def collapsed_cloud(law: GaussianMixture, n: int) -> Array:
    """Every point on the centre of a mode, and each mode with its share of them."""
    return np.repeat([one.centre for one in law.components], split(law.shares, n), axis=0)
