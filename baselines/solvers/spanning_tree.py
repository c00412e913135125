"""The shortest tree through two clouds, and the mass that must cross each of its edges.

It tells a far group of points that both clouds weigh alike, such as rows with a missing-value
code, from one that they do not. No mass crosses the long edge to the first kind, so its length
need not enter any sum.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from torch import Tensor

from kkl.clouds import Cloud

# Normalising the weights rounds them. Masses that differ by less than this share are equal.
WEIGHT_ROUNDING = 2e-15


class SpanningTree(NamedTuple):
    """Each of `points`, x's and then y's, has an edge to its parent. The root is its own parent.

    `surplus` is x's mass less y's among a point and its descendants. `order` has parents first.
    """

    points: Tensor
    parents: Tensor
    surplus: Tensor
    order: list[int]

    @property
    def edges(self) -> Tensor:
        return self.points - self.points[self.parents]

    @property
    def carrying(self) -> Tensor:
        """Which edges move mass over some distance. None does if the clouds are equal."""
        return (self.surplus != 0) & self.edges.any(dim=1)

    def groups(self, cut: Tensor) -> list[Tensor]:
        """The indices of the points that stay connected without the edges in the mask `cut`."""
        labels, parents, is_cut = list(range(len(cut))), self.parents.tolist(), cut.tolist()
        for point in self.order:
            if not is_cut[point]:
                labels[point] = labels[parents[point]]
        sorted_labels, indices = torch.tensor(labels, device=cut.device).sort(stable=True)
        return list(indices.split(sorted_labels.unique(return_counts=True)[1].tolist()))


def spanning_tree(x: Cloud, y: Cloud) -> SpanningTree:
    points, weights = torch.cat([x.points, y.points]), torch.cat([x.weights, -y.weights])
    # Rooted at the heaviest point, a light group's surplus is not the difference of heavy ones.
    order, parents = _prim(points.cpu().numpy(), root=int(weights.abs().argmax()))
    surplus, masses = [Fraction(weight) for weight in weights.tolist()], weights.abs().tolist()
    for point in reversed(order[1:]):
        surplus[parents[point]] += surplus[point]
        masses[parents[point]] += masses[point]
    rounded = weights.new_tensor([float(exact) for exact in surplus])
    rounded[rounded.abs() <= WEIGHT_ROUNDING * weights.new_tensor(masses)] = 0
    return SpanningTree(points, torch.tensor(parents, device=points.device), rounded, order)


def _prim(points: NDArray[np.float64], root: int) -> tuple[list[int], list[int]]:
    """The order in which the points join, and their parents. Unlike SciPy's, in linear memory."""
    count = len(points)
    # The points that have not joined yet are kept at the front of these arrays.
    waiting, indices = points.copy(), np.arange(count)
    gaps, nearest = np.full(count, np.inf), np.full(count, root)
    order, parents, place = [], [root] * count, root
    for left in reversed(range(count)):
        point = int(indices[place])
        order.append(point)
        parents[point] = int(nearest[place])
        for array in (waiting, indices, gaps, nearest):
            array[place] = array[left]
        if left:
            squares = cdist(points[point, None], waiting[:left], "sqeuclidean")[0]
            nearest[:left][squares < gaps[:left]] = point
            place = int(np.minimum(gaps[:left], squares, out=gaps[:left]).argmin())
    return order, parents
