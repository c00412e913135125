"""The lengths of a target at the resolution of a number of particles.

They do not depend on the order of its rows, on repeats, on points of weight 0 or on its frame.
"""

import math

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.numerics.distances import squared_distances
from kkl.numerics.median import even_order

# A larger target is thinned to this many points.
_MOST_POINTS = 2048
# This share of the mass may be outliers, which must not blur everything else.
_OUTLIERS = 0.05


class Neighbourhoods:
    """The nearest 1/`count` of a target's mass around each of its points, for any `count`."""

    def __init__(self, target: Cloud) -> None:
        points, self.weights = _thinned(_merged(target.support()))
        self.squares = squared_distances(points, points)

    def spacing(self, count: float) -> float:
        """The median distance between neighbours, which is infinite for a single point."""
        if len(self.weights) == 1:
            return math.inf
        return self._quantile(self._radii(count, first=1), 0.5)

    def cell_radius(self, count: float) -> float:
        """The radius of the mass that one particle stands for, where it costs the most W2.

        It is 0 if each target point can have a particle of its own.
        """
        if count >= len(self.weights):
            return 0.0
        radii = self._radii(count, first=0)
        radii = radii.clamp(max=self._quantile(radii, 1 - _OUTLIERS))
        costs = self.weights * radii.square()
        return float(costs @ radii / costs.sum()) if costs.any() else 0.0

    def _radii(self, count: float, first: int) -> Tensor:
        """The rms distance within each neighbourhood, from its `first` point on: 0 is its own."""
        size = len(self.weights)
        mass = 1 / min(count, size)
        enough = int((self.weights.sort().values.cumsum(0) < mass).sum()) + 2
        squares, neighbours = self.squares.topk(min(enough, size), largest=False)
        masses = self.weights[neighbours[:, first:]]
        shares = (mass - (masses.cumsum(dim=1) - masses)).clamp(min=0).minimum(masses)
        return ((shares * squares[:, first:]).sum(dim=1) / shares.sum(dim=1)).sqrt()

    def _quantile(self, values: Tensor, level: float) -> float:
        values, order = values.sort()
        # The lower of two that tie, however the sum is rounded.
        return float(values[(self.weights[order].cumsum(0) < level - 1e-9).sum()])


def _merged(cloud: Cloud) -> Cloud:
    points, index = torch.unique(cloud.points, dim=0, return_inverse=True)
    return Cloud(points, torch.bincount(index, cloud.weights))


def _thinned(cloud: Cloud) -> Cloud:
    """The points at even steps of the cumulative weight."""
    if len(cloud.points) <= _MOST_POINTS:
        return cloud
    order = even_order(cloud.points).to(cloud.points.device)
    # An irrational offset never falls on the border between two equal weights.
    levels = (torch.arange(_MOST_POINTS).to(cloud.weights) + math.sqrt(0.5)) / _MOST_POINTS
    places = torch.searchsorted(cloud.weights[order].cumsum(0), levels)
    kept, counts = order[places].unique(return_counts=True)
    return Cloud(cloud.points[kept], counts.to(levels) / _MOST_POINTS)
