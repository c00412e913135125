"""The median distance within a set of points, whatever their order, repeats or frame."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kkl.numerics.distances import squared_distances

# Up to this many distinct points, all pairs count. Beyond, those of a sample of the second size.
_ALL_PAIRS_SIZE, _SAMPLE_SIZE = 2048, 1024
# Enough directions to tell apart the points of any grid that fits in memory, or nearly.
_DIRECTIONS = 12
_CHUNK_ENTRIES = 2**16
# Beyond this many points, NumPy selects faster than torch.
_FEW_POINTS = 8


def median_distance(points: Tensor) -> float:
    """The median distance between two of the distinct points, and the lower one of a middle pair.

    Where all points coincide it is 1, as every bandwidth then gives the same kernel matrix. It is
    0 only if the squares of the distances underflow.
    """
    points = points.detach()
    if len(points) <= _ALL_PAIRS_SIZE:
        # Repeats are rare, and they show among the distances at no cost.
        squares = _pair_squares(points)
        if squares.count_nonzero().item() == math.comb(len(points), 2) > 0:
            return _middle_distance(squares)
    points = distinct(points)
    if len(points) == 1:
        return 1.0
    if len(points) > _ALL_PAIRS_SIZE:
        points = _even_sample(points)
    return _middle_distance(_pair_squares(points))


def distinct(points: Tensor) -> Tensor:
    """Each point once, in an order that does not depend on the given one.

    Sorting a 64-bit hash is many times faster than sorting rows. Among a million points, two
    share one with a chance of 3e-8.
    """
    rows = points.numpy(force=True)
    chunks = np.array_split(rows, math.ceil(rows.size / _CHUNK_ENTRIES))
    hashes = np.concatenate([_hash(chunk) for chunk in chunks])
    order = hashes.argsort()
    hashes = hashes[order]
    kept = order[np.concatenate([[True], hashes[1:] != hashes[:-1]])]
    return torch.from_numpy(rows.take(kept, axis=0)).to(points.device)


def _hash(rows: NDArray[np.float64]) -> NDArray[np.uint64]:
    bits = (rows + 0.0).view(np.uint64)  # −0 becomes 0
    bits += np.arange(rows.shape[1], dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(odd)
    bits ^= bits >> np.uint64(32)
    hashes: NDArray[np.uint64] = np.einsum("ij->i", bits)
    return hashes


def _pair_squares(points: Tensor) -> Tensor:
    """Each pair's squared distance above the diagonal, and zeros elsewhere."""
    return squared_distances(points, points).triu_(1)


def _middle_distance(squares: Tensor) -> float:
    pairs, entries = math.comb(len(squares), 2), squares.flatten()
    rank = len(entries) - pairs + (pairs - 1) // 2
    if squares.is_cpu and len(squares) > _FEW_POINTS:
        entries.numpy().partition(rank)  # in place
        return entries[rank].sqrt().item()
    return entries.kthvalue(rank + 1).values.sqrt().item()


def _even_sample(points: Tensor) -> Tensor:
    ranks = (2 * np.arange(_SAMPLE_SIZE) + 1) * len(points) // (2 * _SAMPLE_SIZE)
    return points[even_order(points)[ranks]]


def even_order(points: Tensor) -> Tensor:
    """The order of distinct points along a direction that turns and moves with the cloud.

    It mixes the directions of the farthest point from the centre, the farthest from that line,
    and so on. Where a symmetry leaves a choice among those, each gives a congruent sample.
    """
    centred = points - points.mean(0)
    residuals = torch.einsum("ij,ij->i", centred, centred)
    radius = residuals.max().sqrt()
    # The distance from the centre separates the points that the directions do not.
    keys = residuals.sqrt() / math.pi**2
    frame = centred[:0]
    for index in range(min(points.shape[1], _DIRECTIONS)):
        # The keys so far decide between two points that lie equally far on opposite sides.
        scores = (keys + 10 * radius).mul_(residuals / radius)
        farthest = centred[scores.numpy(force=True).argmax()]
        direction = farthest - (frame @ farthest) @ frame
        if not direction.norm() > 1e-6 * radius:
            break
        frame = torch.cat([frame, direction[None] / direction.norm()])
        coordinates = centred @ frame[-1]
        residuals.addcmul_(coordinates, coordinates, value=-1)
        keys.add_(coordinates, alpha=math.exp(-index / 3))
    return torch.from_numpy(keys.numpy(force=True).argsort())
