"""What all the points prove about a Wasserstein distance that is too costly to solve."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kkl.laws import Array
from kkl.reproduce.scoring.masses import ROUNDING, Masses, Subproblem, separate
from kkl.reproduce.scoring.optimal_transport import cost_on_a_line, least_cost, rescaled
from kkl.reproduce.seeds import generator

# Smaller blocks would save no time.
_SMALLEST_BLOCK = 128
_MOST_AXES, _MOST_TURNED_AXES = 64, 8


class Bounds(NamedTuple):
    lower: float
    upper: float


def wasserstein_bounds(x: Masses, y: Masses, order: int, most: int | None) -> Bounds:
    """Bounds on W₁ or W₂, which are equal if no side has more than `most` points, or on a line.

    The upper one is the cost of a plan that is optimal within blocks of neighbouring points. The
    lower one adds up the exact distances along orthogonal axes.
    """
    x, y, unit = rescaled(x, y)
    costs = _cost_bounds(x, y, order, most or math.inf)
    return Bounds(*(math.ldexp(cost ** (1 / order), unit) for cost in costs))


def _cost_bounds(x: Masses, y: Masses, order: int, most: float) -> tuple[float, float]:
    fewer, more = sorted((len(x.points), len(y.points)))
    if more <= most or fewer == 1 or x.points.shape[1] == 1:
        cost = least_cost(x.shuffled(), y.shuffled(), order)
        return cost, cost
    if (groups := separate(x, y)) is not None:
        parts = [mass * np.array(_cost_bounds(u, v, order, most)) for mass, u, v in groups]
        return math.fsum(part[0] for part in parts), math.fsum(part[1] for part in parts)
    # All the blocks together cost about as much as one problem of `most` points.
    side = min(most, max(_SMALLEST_BLOCK, most**2 / more))
    blocks = _blocks(1.0, x, y, side**2)
    upper = math.fsum(mass * least_cost(ours, theirs, order) for mass, ours, theirs in blocks)
    return min(_projected(x, y, order) ** order, upper), upper


def _blocks(mass: float, x: Masses, y: Masses, most_pairs: float) -> Iterator[Subproblem]:
    """Halves of halves of both clouds' mass, each time cut across the widest coordinate."""
    n, m = len(x.points), len(y.points)
    # A cut through a point leaves it in both halves, so two points may never become fewer.
    if n * m <= max(most_pairs, 4) or min(n, m) == 1:
        yield mass, x.shuffled(), y.shuffled()
        return
    axis = int(np.argmax(x.points.std(axis=0) + y.points.std(axis=0)))
    for ours, theirs in zip(_halves(x, axis), _halves(y, axis), strict=True):
        yield from _blocks(mass / 2, ours, theirs, most_pairs)


def _halves(cloud: Masses, axis: int) -> Iterator[Masses]:
    points, weights = cloud.take(cloud.points[:, axis].argsort(kind="stable"))
    half = weights.sum() / 2
    middle = int(np.searchsorted(weights.cumsum(), half))
    for whole in (np.arange(middle), np.arange(middle + 1, len(points))):
        part = Masses(points[whole], weights[whole])
        if (rest := half - part.weights.sum()) > ROUNDING * half:
            part = Masses(points[np.append(whole, middle)], np.append(part.weights, rest))
        yield part


def _projected(x: Masses, y: Masses, order: int) -> float:
    """A lower bound on the distance: the best of the coordinate axes and of two turned frames.

    A random frame sees how the coordinates depend on each other. The other begins with the shift
    of the mean.
    """
    dimension = x.points.shape[1]
    shift = x.shares @ x.points - y.shares @ y.points
    change = np.hypot(shift, x.points.std(axis=0) - y.points.std(axis=0))
    axes = np.argsort(-change)[:_MOST_AXES]
    plain = _along_axes(x.points[:, axes], y.points[:, axes], x, y, order)

    random = generator(0, "frame").standard_normal((dimension, _MOST_TURNED_AXES))
    led = np.column_stack([shift / (np.abs(shift).max() or 1), random[:, 1:]])
    u, v = x.points - x.points[0], y.points - x.points[0]
    frames = (np.linalg.qr(directions)[0] for directions in (random, led))
    turned = max(_along_axes(u @ frame, v @ frame, x, y, order) for frame in frames)
    radii = [c.shares @ np.linalg.norm(z, axis=1) ** order for c, z in ((x, u), (y, v))]
    rounding = 8 * dimension * np.finfo(float).eps * sum(radii) ** (1 / order)
    return max(plain, float(turned - rounding))


def _along_axes(u: Array, v: Array, x: Masses, y: Masses, order: int) -> float:
    costs = (
        cost_on_a_line(Masses(ours[:, None], x.weights), Masses(theirs[:, None], y.weights), order)
        for ours, theirs in zip(u.T, v.T, strict=True)
    )
    return math.hypot(*(cost ** (1 / order) for cost in costs))
