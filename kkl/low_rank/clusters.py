"""Groups of points between which the kernel is negligible."""

import math

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from kkl.kernels import Gaussian, Kernel, Laplace
from kkl.kernels.base import members
from kkl.kernels.resolved import Average
from kkl.numerics.distances import squared_distances

# Points are first gathered in cells, this many to the reach.
_CELLS_PER_REACH = 4
_ROWS = 256
# The search is given up where it would take more than a few seconds.
_MOST_COMPARISONS = 2**30


def widths(kernel: Kernel, *clouds: Tensor) -> list[float]:
    """The sides of the smallest box around the clouds, in bandwidths."""
    ends = [end for points in clouds for end in _ends(points)]
    low, high = torch.stack(ends).aminmax(dim=0)
    sides: list[float] = ((high - low) / kernel.sigma).tolist()
    return sides


def _ends(points: Tensor) -> tuple[Tensor, Tensor]:
    # torch reduces a few long columns ten times faster one by one.
    if len(points) < 1000 * points.shape[1]:
        return points.amin(0), points.amax(0)
    low, high = torch.stack([torch.stack(column.aminmax()) for column in points.T]).T
    return low, high


def reach(kernel: Kernel, negligible: float) -> float:
    """The distance in bandwidths beyond which the kernel is known to stay below `negligible`."""
    if isinstance(kernel, Average):
        return max(reach(each, negligible) * each.sigma for each in members(kernel)) / kernel.sigma
    if type(kernel) is Gaussian:
        return math.sqrt(-2 * math.log(negligible))
    return -math.log(negligible) if type(kernel) is Laplace else math.inf


def cluster_labels(points: Tensor, distance: float) -> Tensor:
    """A label from 0 up for each point. Points within `distance` of each other share theirs."""
    centres, radii, cell_of = _cells(points, distance / _CELLS_PER_REACH)
    # In the order of one coordinate, each cell has its neighbours within a window.
    along, order = centres[:, (centres.amax(0) - centres.amin(0)).argmax()].sort()
    centres, radii = centres[order], radii[order] + distance / 2
    ends = torch.searchsorted(along, along + 2 * radii.max(), right=True).tolist()
    windows = [(k, ends[min(k + _ROWS, len(ends)) - 1]) for k in range(0, len(ends), _ROWS)]
    if _ROWS * sum(end - start for start, end in windows) > _MOST_COMPARISONS:
        return torch.zeros_like(cell_of)
    links = []
    for start, end in windows:
        rows, columns = slice(start, start + _ROWS), slice(start, end)
        gaps = squared_distances(centres[rows], centres[columns]).sqrt_().sub_(radii[columns])
        labels = _components((gaps <= radii[rows, None]).nonzero().T.cpu().numpy(), end - start)
        # One link for each cell, to the first of its component, keeps the memory linear.
        first = np.unique(labels, return_index=True)[1]
        links.append(start + np.stack([np.arange(end - start), first[labels]]))
    labels = _components(np.concatenate(links, axis=1), len(centres))
    return torch.from_numpy(labels).to(points.device, torch.int64)[order.argsort()][cell_of]


def _cells(points: Tensor, side: float) -> tuple[Tensor, Tensor, Tensor]:
    """Balls that cover the points, as centres and radii, and the ball of each point."""
    # Two cells may share a key. That only makes their ball larger.
    mixing = torch.arange(2, 2 + points.shape[1], device=points.device).double().cos()
    keys, cell_of = ((points / side).floor_() @ mixing).unique(return_inverse=True)
    members = torch.arange(len(points), device=points.device)
    first = members.new_zeros(len(keys)).scatter_reduce_(
        0, cell_of, members, "amin", include_self=False
    )
    centres = points[first]
    distances = (points - centres[cell_of]).norm(dim=1)
    radii = points.new_zeros(len(keys)).scatter_reduce_(0, cell_of, distances, "amax")
    return centres, radii, cell_of


def _components(links: np.ndarray, count: int) -> np.ndarray:
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    labels: np.ndarray = connected_components(graph, directed=False)[1]
    return labels


def packed(labels: Tensor, smallest: int) -> list[Tensor]:
    """The indices of each group, with small clusters joined until they have about `smallest`."""
    sizes = labels.bincount()
    by_size = sizes.argsort(stable=True)
    ordered = sizes[by_size]
    before = ordered.cumsum(0) - ordered
    group = torch.where(ordered < smallest, before // smallest, len(labels) + before)
    groups, order = group[by_size.argsort()][labels].sort(stable=True)
    return list(order.split(groups.unique_consecutive(return_counts=True)[1].tolist()))
