"""Flow problems: where the particles start, what they flow to, and what they are scored against."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from kkl.errors import InputError, require_between, require_count
from kkl.flows.method import Target
from kkl.laws import Array, BaseMixture, GaussianMixture, Law, NoDensity
from kkl.numerics.memory import require_memory
from kkl.reproduce.seeds import generator
from kkl.scores import Score

REFERENCE_POINTS_PER_PARTICLE = 10
LEAST_REFERENCE_POINTS, MOST_REFERENCE_POINTS = 1000, 10**6
STRATIFIED_POINTS_PER_PARTICLE = 8
# Flows to a stratified target differ by a few per cent, which a small reference would blur.
LEAST_STRATIFIED_REFERENCE_POINTS = 2000
MOST_POINTS, MOST_DIMENSIONS = 10**8, 10**4
# A run holds the source, the target and a true sample, each with a few working copies.
_BYTES_PER_COORDINATE = 8 * 8


@dataclass(frozen=True, eq=False)
class Reference:
    """Weighted points that stand for a law. `modes` says which component each came from."""

    points: Array
    weights: Array
    modes: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Instance:
    """One seed's draw of a problem.

    No method sees `reference` or `true_sample`, which is n independent points of the target's
    law. Where there are only points and no law, both are None and so are the scores that need them.
    `mixture` is the law itself where it is a mixture of normal laws.
    """

    source: Array
    target: Target
    reference: Reference | None = None
    true_sample: Array | None = None
    mixture: GaussianMixture | None = None


class Problem(Protocol):
    def draw(self, seed: int) -> Instance:
        """The same points for the same seed."""


@dataclass(frozen=True)
class Transport:
    """n particles from the law `source` flow to m points of the law `target`.

    A law is any object with `sample(n, rng)`. The target's `score` and `stratified` are used
    where it has them.

    Args:
        m: n by default, or 8n if `stratified`.
        weighted: each component of a mixture gives equally many target points, and their weights
            carry its share.
        stratified: the target's points cover the law evenly and give each component its share.
            Independent points are so far from their law that all good flows to them score alike.
    """

    source: Law
    target: Law
    n: int
    m: int | None = None
    weighted: bool = False
    stratified: bool = False

    def __post_init__(self) -> None:
        require_sizes(self.n, self.m)
        for name, law in (("source", self.source), ("target", self.target)):
            if not callable(getattr(law, "sample", None)):
                raise InputError(f"{name} must be a law with sample(n, rng), got {law!r}")

    def draw(self, seed: int) -> Instance:
        m = target_size(self.n, self.m, self.stratified)
        dimension = np.size(self.source.sample(1, generator(seed, "dimension")))
        require_memory(
            _BYTES_PER_COORDINATE * dimension * (self.n + m),
            torch.device("cpu"),
            f"a problem of {self.n:,} and {m:,} points",
            "Use fewer points.",
        )
        target = self._target(m, generator(seed, "target"))
        source = self.source.sample(self.n, generator(seed, "source"))
        if np.shape(source) != (self.n, target.points.shape[1]):
            raise InputError(
                f"the source must give {self.n} points in the target's dimension, "
                f"{target.points.shape[1]}, got shape {np.shape(source)}"
            )
        size = reference_size(self.n, self.stratified)
        return Instance(
            source,
            Target(target.points, target.weights, _exact_score(self.target, target)),
            stratified_reference(self.target, size, generator(seed, "reference")),
            self.target.sample(self.n, generator(seed, "true sample")),
            self.target if isinstance(self.target, GaussianMixture) else None,
        )

    def _target(self, m: int, rng: np.random.Generator) -> Target:
        def draw(law: Law, count: int) -> Array:
            return _evenly(law, count, rng) if self.stratified else law.sample(count, rng)

        if self.weighted:
            given = by_component(self.target, equal_counts(self.target, m), draw)
            return Target(given.points, given.weights)
        if not self.stratified:
            return Target(draw(self.target, m))
        laws, shares = _components(self.target)
        parts = [draw(law, k) for law, k in zip(laws, split(shares, m), strict=True) if k]
        return Target(rng.permutation(np.concatenate(parts)))


def target_size(n: int, m: int | None, stratified: bool) -> int:
    return m or (STRATIFIED_POINTS_PER_PARTICLE * n if stratified else n)


def split(shares: Array, total: int) -> list[int]:
    """The whole numbers with this total that are nearest to these shares of it.

    >>> split(np.array([0.1, 0.15, 0.25, 0.5]), 9)
    [1, 1, 2, 5]
    """
    counts = np.floor(shares * total).astype(int)
    counts[np.argsort(counts - shares * total, kind="stable")[: total - counts.sum()]] += 1
    return [int(count) for count in counts]


def reference_size(n: int, stratified: bool = False) -> int:
    least = LEAST_STRATIFIED_REFERENCE_POINTS if stratified else LEAST_REFERENCE_POINTS
    return min(max(REFERENCE_POINTS_PER_PARTICLE * n, least), MOST_REFERENCE_POINTS)


def stratified_reference(law: Law, size: int, rng: np.random.Generator) -> Reference:
    """At least `size` points that cover the law evenly and give each component its exact share.

    Independent points would not do: on the rings their error in the shares alone is several
    times the W2 of a good flow.
    """
    counts = [math.ceil(share * size) for share in _components(law)[1]]
    return by_component(law, counts, lambda part, k: _evenly(part, k, rng))


def _evenly(law: Law, count: int, rng: np.random.Generator) -> Array:
    points: Array = getattr(law, "stratified", law.sample)(count, rng)
    return points


def require_sizes(n: int, m: int | None) -> None:
    for name, size in (("n", n), ("m", n if m is None else m)):
        require_count(name, size)
        require_between(name, size, 1, MOST_POINTS)


def _components(law: Law) -> tuple[Sequence[Law], Array]:
    return (law.components, law.shares) if isinstance(law, BaseMixture) else ([law], np.ones(1))


def equal_counts(law: Law, m: int) -> list[int]:
    parts = len(_components(law)[0])
    require_count("m, the number of target points,", m, least=parts)
    return [m // parts + (k < m % parts) for k in range(parts)]


def by_component(law: Law, counts: list[int], draw: Callable[[Any, int], Array]) -> Reference:
    components, shares = _components(law)
    points = np.concatenate([draw(part, k) for part, k in zip(components, counts, strict=True)])
    modes = np.repeat(np.arange(len(counts)), counts)
    return Reference(points, (shares / counts)[modes], modes)


def _exact_score(law: Law, target: Target) -> Score | None:
    score: Score | None = getattr(law, "score", None)
    if score is not None:
        try:
            score(target.points[:1])
        except NoDensity:
            return None
    return score
