"""Exact Wasserstein distances by POT's network simplex."""

import sys

import numpy as np
import ot
import torch
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from kkl.clouds import as_cloud
from kkl.errors import InputError
from kkl.laws import Array

# The dense solver takes 41 bytes a pair. Beyond about 1 GB the lazy one, which is just as exact,
# computes the costs as it needs them.
MOST_DENSE_PAIRS = 25_000_000
# Its time still grows faster than the number of pairs, and is many minutes here.
MOST_PAIRS = 1_000_000_000
OPTIMAL = 1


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
    require_affordable(len(a), len(b))
    # The solver's tolerances are absolute: tiny coordinates give a wrong value flagged as optimal.
    centre = a @ first
    first, second = first - centre, second - centre
    scale = max(np.abs(first).max(), np.abs(second).max())
    if scale == 0:
        return 0.0
    first, second = first / scale, second / scale
    metric = "sqeuclidean" if order == 2 else "euclidean"
    options = {"numItermax": sys.maxsize, "log": True, "return_matrix": False}
    if len(a) * len(b) <= MOST_DENSE_PAIRS:
        # cdist subtracts coordinates, where ot.dist expands the square and loses digits.
        cost, log = ot.emd2(a, b, cdist(first, second, metric), **options)
    else:
        cost, log = ot.lp.emd2_lazy(first, second, a, b, metric, **options)
    if log["result_code"] != OPTIMAL:
        raise RuntimeError(f"POT did not find the optimal coupling: {log['warning']}")
    return float(scale * cost ** (1 / order))


def require_affordable(n: int, m: int) -> None:
    if n * m > MOST_PAIRS:
        raise InputError(
            f"an exact Wasserstein distance is limited to {MOST_PAIRS:,} pairs of points, got "
            f"{n:,} × {m:,}; use fewer points or the metric sliced_w2_fitted"
        )


def _shuffled(points: ArrayLike, weights: ArrayLike | None, name: str) -> tuple[Array, Array]:
    """Checked float64 points that carry mass, and their normalised weights."""
    # The check matters: for a NaN or infinite point POT returns 0, the best possible score.
    with torch.no_grad():
        cloud = as_cloud(points, weights, name=name)
    masses = cloud.weights.numpy(force=True)
    order = np.random.default_rng(0).permutation(np.flatnonzero(masses))
    return cloud.points.numpy(force=True)[order], masses[order]
