"""Two samples pooled, and ways to deal the pool into two samples of the same sizes."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kkl.numerics.memory import require_memory

# The fast paths hold a few small matrices for each split of a batch.
_BATCH = 1000
# Beside its counts, a draw has a value and a score in each view.
_BYTES_PER_DRAW = 1000


class SplitValues(NamedTuple):
    """A divergence under each of B splits.

    Attributes:
        forward: D(first‖second), of shape (B,).
        backward: D(second‖first), or None if the divergence is symmetric.
        exact: False if these are the values of a truncation.
        rounding: The absolute error of the values, if it does not shrink with them.
    """

    forward: Tensor
    backward: Tensor | None
    exact: bool
    rounding: float = 0.0


@dataclass(frozen=True)
class Splits:
    """B ways to deal pooled points into a first and a second sample.

    Nothing here tells which split was observed, so whatever is computed from it keeps the level
    of a permutation test.

    Attributes:
        points: The distinct points, of shape (D, d). Any leading part is a random sample.
        totals: How often each point occurs in the pool, of shape (D,).
        counts: How often it occurs in the first sample of each split, of shape (B, D).
        sizes: The sizes of the two samples. The first is not the larger.
    """

    points: Tensor
    totals: Tensor
    counts: NDArray[Any]
    sizes: tuple[int, int]

    def __len__(self) -> int:
        return len(self.counts)

    def first(self, part: slice) -> Tensor:
        """The counts of some of the points, as float64."""
        return torch.from_numpy(self.counts[:, part].astype(np.float64)).to(self.points.device)

    def charges(self, part: slice) -> Tensor:
        """The weights of some of the points in the first sample, less those in the second."""
        n, m = self.sizes
        return self.first(part).mul_(n + m).sub_(n * self.totals[part]).div_(n * m)

    def parts(self, length: int) -> list[slice]:
        """All the points, at most `length` at a time."""
        return [slice(start, start + length) for start in range(0, len(self.points), length)]

    def batches(self, length: int = _BATCH) -> Iterator["Splits"]:
        """All the splits, at most `length` at a time."""
        for start in range(0, len(self), length):
            yield replace(self, counts=self.counts[start : start + length])

    def samples(self) -> tuple[Tensor, Tensor]:
        """The two samples of each split, of shapes (B, n, d) and (B, m, d)."""
        counts = self.first(slice(None))
        indices = torch.arange(len(self.points), device=counts.device).repeat(len(self))
        first, second = (
            self.points[indices.repeat_interleave(own.flatten().long()).view(len(self), -1)]
            for own in (counts, self.totals - counts)
        )
        return first, second


class Draws(NamedTuple):
    """The observed split and the random ones.

    Attributes:
        splits: The distinct splits among them.
        places: Which of those each draw gave. Draw 0 is the observed one.
        x_first: Whether x is the first sample of the observed split.
    """

    splits: Splits
    places: NDArray[np.intp]
    x_first: bool


def draw_splits(x: Tensor, y: Tensor, permutations: int, seed: int) -> Draws:
    """Random splits of the pool, or each split once if there are no more of them than draws."""
    n, size = min(len(x), len(y)), len(x) + len(y)
    pooled = torch.cat([x, y]) + 0.0  # −0 becomes 0
    rows, owners = _distinct(pooled.numpy(force=True))
    totals = np.bincount(owners)
    dtype = np.min_scalar_type(totals.max())
    # The binomial coefficient is at least 2ⁿ, and slow to compute when it is huge.
    possible = math.comb(size, n) if n < 64 else math.inf
    require_memory(
        min(permutations + 1, possible) * (2 * len(totals) * dtype.itemsize + _BYTES_PER_DRAW),
        torch.device("cpu"),
        f"a test of {size:,} points with {permutations:,} permutations",
        "Use fewer permutations.",
    )

    def counted(chosen: NDArray[np.intp]) -> bytes:
        return np.bincount(chosen, minlength=len(totals)).astype(dtype).tobytes()

    def split_of(chosen: NDArray[np.intp]) -> bytes:
        """Of two samples of one size, the points decide which comes first."""
        own = counted(chosen)
        if 2 * n < size:
            return own
        return min(own, (totals - np.frombuffer(own, dtype)).astype(dtype).tobytes())

    of_x, of_y, in_order = owners[: len(x)], owners[len(x) :], np.sort(owners)
    observed = split_of(min(of_x, of_y, key=len))
    if possible <= permutations + 1:
        draws = [split_of(in_order[list(chosen)]) for chosen in combinations(range(size), n)]
        draws.remove(observed)
    else:
        # One seed must not mean one list of splits for all data, or that list's luck would bias
        # every test that keeps the default seed.
        generator = np.random.default_rng([seed, *hashlib.sha256(observed).digest()])
        draws = [
            split_of(generator.choice(in_order, n, replace=False, shuffle=False))
            for _ in range(permutations)
        ]
    # Equal splits are evaluated once, and sorting hides the observed one even from rounding.
    places = {split: place for place, split in enumerate(sorted({observed, *draws}))}
    counts = np.frombuffer(b"".join(places), dtype).reshape(len(places), -1)
    return Draws(
        Splits(pooled[rows], pooled.new_tensor(totals), counts, (n, size - n)),
        np.array([places[split] for split in (observed, *draws)]),
        counted(of_x) == observed,
    )


def _distinct(points: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row for each distinct point, and each row's place among those.

    Their order does not depend on the given one. It is that of a draw without replacement.
    """
    order = points[:, 0].argsort()
    if not np.diff(points[order, 0]).all():
        order = np.lexsort(points.T[::-1])
    is_new = np.concatenate([[True], np.diff(points[order], axis=0).any(axis=1)])
    groups = is_new.cumsum() - 1
    totals = np.bincount(groups)
    drawn = (np.random.default_rng(0).exponential(size=len(totals)) / totals).argsort()
    owners = np.empty_like(order)
    owners[order] = drawn.argsort()[groups]
    return order[is_new][drawn], owners
