"""Two clouds as masses on their distinct points, so that order and repeats of rows do not count."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from kkl.laws import Array
from kkl.numerics.memory import require_memory
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.scoring.masses import Masses, are_unequal
from kkl.reproduce.scoring.transport_bounds import Bounds, wasserstein_bounds
from kkl.reproduce.seeds import generator

Indices: TypeAlias = NDArray[np.intp]


class TwoClouds(NamedTuple):
    """Two clouds, in the order of a divergence's arguments."""

    x: Array
    y: Array
    x_weights: Array | None = None
    y_weights: Array | None = None

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.x), len(self.y)


class Drawn(NamedTuple):
    """Unweighted rows of both files in random order, each as the index of its point in the pool."""

    x: Indices
    y: Indices

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.x), len(self.y)


class Side(NamedTuple):
    """One file. Its masses count rows, unless it has `weighted_rows`: their points and weights.

    `row_points` has the pool's point for each row of the file, and −1 for a row of weight 0.
    """

    masses: Array
    weighted_rows: tuple[Indices, Array] | None
    row_points: Indices

    @property
    def size(self) -> int:
        return int(self.masses.sum()) if self.weighted_rows is None else len(self.weighted_rows[0])


@dataclass(frozen=True, eq=False)
class Pool:
    """The distinct points of both files in sorted order, and each file's mass on them."""

    points: Array
    sides: tuple[Side, Side]

    @classmethod
    def of(cls, x: PointFile, y: PointFile) -> Self:
        held = [slice(None) if file.weights is None else file.weights > 0 for file in (x, y)]
        rows = [file.points[kept] for file, kept in zip((x, y), held, strict=True)]
        points, index = np.unique(np.concatenate(rows), axis=0, return_inverse=True)
        sides = []
        for file, kept, own in zip((x, y), held, np.split(index, [len(rows[0])]), strict=True):
            weights, weighted_rows = None if file.weights is None else file.weights[kept], None
            row_points = np.full(len(file.points), -1)
            row_points[kept] = own
            if weights is not None and not file.counted:
                order = np.lexsort((weights, own))
                own, weights = weighted_rows = own[order], weights[order] / weights.max()
            masses = np.bincount(own, weights, len(points)).astype(float)
            sides.append(Side(masses, weighted_rows, row_points))
        return cls(points, (sides[0], sides[1]))

    @property
    def sizes(self) -> tuple[int, int]:
        return self.sides[0].size, self.sides[1].size

    @property
    def is_weighted(self) -> bool:
        return any(side.weighted_rows is not None for side in self.sides)

    def fits(self, most: int | None) -> bool:
        """Whether neither side has more than `most` distinct points."""
        return most is None or all(np.count_nonzero(side.masses) <= most for side in self.sides)

    def sample(self, most: int | None, seed: int) -> TwoClouds:
        """Both clouds on at most `most` points a side.

        The mass that they share is drawn once for both, and the rest of each on its own. So equal
        clouds stay equal, and a few rows that differ are kept, with their true weight.
        """
        if most is None or self.fits(most):
            return self.clouds(*(side.masses for side in self.sides))
        rng, (shared, *rests) = generator(seed, "subsample"), self._parts
        room = most - min(math.ceil(shared.sum() * most), most // 2)
        a, b = (_thinned(rest, room, rng) for rest in rests)
        both = _thinned(
            shared, max(1, most - int(max(np.count_nonzero(a), np.count_nonzero(b)))), rng
        )
        return self.clouds(both + a, both + b)

    def rows(self, most: int | None, seed: int) -> TwoClouds:
        """As `sample`, with repeats in place of weights. A difference gets at least one row."""
        if most is None or max(self.sizes) <= most:
            counts = [side.masses.astype(np.intp) for side in self.sides]
        else:
            rng, (shared, *rests) = generator(seed, "subsample"), self._parts
            room = min(math.ceil(rests[0].sum() * most), most)
            both = _drawn(shared, most - room, rng)
            counts = [both + _drawn(rest, room, rng) for rest in rests]
        size = 8 * self.points.shape[1] * sum(map(np.sum, counts))
        require_memory(size, torch.device("cpu"), "writing out the rows", "Lower max_points.")
        return TwoClouds(*(self.points.repeat(own, axis=0) for own in counts))

    def draw(self, most: int, seed: int) -> Drawn:
        """At most `most` rows a side, which are exchangeable if the laws are equal.

        A weighted row is kept with a chance in proportion to its weight. Drawing with replacement
        would count it twice, and a test would find differences that are not there.
        """
        size = 16 * self.points.shape[1] * sum(min(size, most) for size in self.sizes)
        require_memory(size, torch.device("cpu"), "writing out the rows", "Lower test_points.")
        rng, drawn = generator(seed, "test sample"), []
        for counts, weighted_rows, _ in self.sides:
            if weighted_rows is not None:
                index, chances = weighted_rows
                counts = np.bincount(index, rng.random(len(index)) < chances).astype(float)
            ends = counts.cumsum()
            rows = rng.choice(int(ends[-1]), min(int(ends[-1]), most), replace=False)
            drawn.append(np.searchsorted(ends, rows, side="right"))
        return Drawn(*drawn)

    def wasserstein(self, order: int, most: int | None) -> Bounds:
        """From all the points: exact up to `most` a side, and otherwise between bounds."""
        shared, *rests = self._parts
        if not (rests[0].any() or rests[1].any()):
            return Bounds(0.0, 0.0)
        x, y = (self._support(side.masses) for side in self.sides)
        if self.fits(most) or not (shared.any() and rests[0].any() and rests[1].any()):
            return wasserstein_bounds(x, y, order, most)
        # Leaving the shared mass where it lies is one plan, and for W₁ it is among the best.
        moved = wasserstein_bounds(self._support(rests[0]), self._support(rests[1]), order, most)
        lower, upper = (float(rests[0].sum() ** (1 / order) * bound) for bound in moved)
        if order == 1:
            return Bounds(lower, upper)
        whole = wasserstein_bounds(x, y, order, most)
        return Bounds(min(whole.lower, upper), min(whole.upper, upper))

    @cached_property
    def _parts(self) -> tuple[Array, Array, Array]:
        """The share of the mass that both files have on each point, and what each has beyond it."""
        a, b = (side.masses / side.masses.sum() for side in self.sides)
        shared, differ = np.minimum(a, b), are_unequal(a, b)
        return shared, np.where(differ, a - shared, 0), np.where(differ, b - shared, 0)

    def _support(self, masses: Array) -> Masses:
        return Masses(self.points, masses).take(masses > 0)

    def clouds(self, a: Array, b: Array) -> TwoClouds:
        """The two clouds that have these masses on the pool's points."""
        x, y = self._support(a), self._support(b)
        weights = (own if np.ptp(own) > 0 else None for own in (x.weights, y.weights))
        return TwoClouds(x.points, y.points, *weights)


def _thinned(masses: Array, most: int, rng: np.random.Generator) -> Array:
    """The same total mass on at most `most` of the points."""
    if np.count_nonzero(masses) <= most:
        return masses
    thinned: Array = _drawn(masses, most, rng) * (masses.sum() / most)
    return thinned


def _drawn(masses: Array, size: int, rng: np.random.Generator) -> Indices:
    """How often each point is among `size` draws, at even steps through the shuffled mass."""
    if size == 0:
        return np.zeros(len(masses), dtype=np.intp)
    order = rng.permutation(np.flatnonzero(masses))
    ends = masses[order].cumsum()
    steps = (np.arange(size) + rng.random()) / size * ends[-1]
    return np.bincount(order[np.searchsorted(ends, steps)], minlength=len(masses))
