"""Masses on points, and the groups of them between which no optimal plan moves anything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kkl.laws import Array

#: Masses that differ by less than this share differ by rounding alone.
ROUNDING = 1e-13


class Masses(NamedTuple):
    """Points of shape (n, d), and n positive weights in any unit."""

    points: Array
    weights: Array

    @property
    def shares(self) -> Array:
        shares: Array = self.weights / self.weights.sum()
        return shares

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Masses":
        return Masses(self.points[rows], self.weights[rows])

    def shuffled(self) -> "Masses":
        """The points that carry mass, in the random order in which POT's solver is fastest."""
        return self.take(np.random.default_rng(0).permutation(np.flatnonzero(self.weights)))


#: A share of the whole mass, and the points of each cloud that carry it.
Subproblem = tuple[float, Masses, Masses]


def separate(x: Masses, y: Masses) -> list[Subproblem] | None:
    """Independent transport problems that add up to this one, or None if it is all of a piece.

    Groups are independent if each holds the same share of both clouds, and the gaps between them
    are wider than any of them is: mass that leaves one could be exchanged for mass that enters it,
    at a saving. Equal clouds leave no problem at all.
    """
    pooled = np.concatenate([x.points, y.points])
    ordered = np.sort(pooled, axis=0)
    gaps = np.diff(ordered, axis=0)
    widths = np.sort(gaps[gaps > 0])
    if len(widths) == 0:
        return []
    # No group is wider than all the gaps that are not cut.
    narrower = np.concatenate([[0], widths[:-1].cumsum()])
    a, b, groups = x.shares, y.shares, None
    for width in widths[widths > narrower][::-1]:
        labels = np.zeros(len(pooled), dtype=np.intp)
        for axis in np.flatnonzero((gaps >= width).any(axis=0)):
            cuts = ordered[:-1, axis][gaps[:, axis] >= width]
            cells = labels * (len(cuts) + 1) + np.searchsorted(cuts, pooled[:, axis])
            labels = np.unique(cells, return_inverse=True)[1]
        of_x, of_y, count = labels[: len(a)], labels[len(a) :], labels.max() + 1
        # Scattered points make a group each, and listing those would take longer than all else.
        if ((np.bincount(of_x, a, count) > 0) != (np.bincount(of_y, b, count) > 0)).any():
            break
        ours, theirs = _members(of_x, count), _members(of_y, count)
        if any(are_unequal(a[i].sum(), b[j].sum()) for i, j in zip(ours, theirs, strict=True)):
            break
        if width == widths[0]:
            return []
        groups = [(a[i].sum(), x.take(i), y.take(j)) for i, j in zip(ours, theirs, strict=True)]
    return groups


def are_unequal(a: Array, b: Array) -> NDArray[np.bool_]:
    return np.abs(a - b) > ROUNDING * np.maximum(a, b)


def _members(labels: NDArray[np.intp], count: int) -> list[NDArray[np.intp]]:
    ends = np.bincount(labels, minlength=count).cumsum()
    return np.split(labels.argsort(kind="stable"), ends[:-1])
