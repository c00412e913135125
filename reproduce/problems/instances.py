"""Flow problems: where the particles start, what they flow to, and what they are scored against."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from kkl.errors import InputError, require_between, require_count, require_positive
from kkl.flows.method import Target
from kkl.laws import (
    Array,
    BaseMixture,
    GaussianMixture,
    Law,
    NoDensity,
    Normal,
    Ring,
    Rings,
    random_covariance,
)
from kkl.numerics.memory import require_memory
from kkl.reproduce.seeds import generator
from kkl.scores import Score

REFERENCE_POINTS_PER_PARTICLE = 10
LEAST_REFERENCE_POINTS, MOST_REFERENCE_POINTS = 1000, 10**6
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
    """

    source: Array
    target: Target
    reference: Reference | None = None
    true_sample: Array | None = None


class Problem(Protocol):
    def draw(self, seed: int) -> Instance:
        """The same points for the same seed."""


@dataclass(frozen=True)
class Transport:
    """n particles from the law `source` flow to m points (n by default) of the law `target`.

    A law is any object with `sample(n, rng)`. The target's `score` and `stratified` are used
    where it has them. With `weighted`, each component of a mixture gives equally many target
    points, and their weights carry its share.
    """

    source: Law
    target: Law
    n: int
    m: int | None = None
    weighted: bool = False

    def __post_init__(self) -> None:
        _require_sizes(self.n, self.m)
        for name, law in (("source", self.source), ("target", self.target)):
            if not callable(getattr(law, "sample", None)):
                raise InputError(f"{name} must be a law with sample(n, rng), got {law!r}")

    def draw(self, seed: int) -> Instance:
        m, rng = self.m or self.n, generator(seed, "target")
        dimension = np.size(self.source.sample(1, generator(seed, "dimension")))
        require_memory(
            _BYTES_PER_COORDINATE * dimension * (self.n + m),
            torch.device("cpu"),
            f"a problem of {self.n:,} and {m:,} points",
            "Use fewer points.",
        )
        if self.weighted:
            given = _by_component(
                self.target, _equal_counts(self.target, m), lambda law, k: law.sample(k, rng)
            )
            target = Target(given.points, given.weights)
        else:
            target = Target(self.target.sample(m, rng))
        source = self.source.sample(self.n, generator(seed, "source"))
        if np.shape(source) != (self.n, target.points.shape[1]):
            raise InputError(
                f"the source must give {self.n} points in the target's dimension, "
                f"{target.points.shape[1]}, got shape {np.shape(source)}"
            )
        return Instance(
            source,
            Target(target.points, target.weights, _exact_score(self.target, target)),
            stratified_reference(self.target, reference_size(self.n), generator(seed, "reference")),
            self.target.sample(self.n, generator(seed, "true sample")),
        )


@dataclass(frozen=True)
class EvenRings:
    """The paper's target: evenly spaced points of equal weight on each ring, from angle 0.

    A ring has no score, so methods that need one get that of the rings blurred by `score_blur`,
    and their rows say so.
    """

    source: Law
    centres: Any
    radius: float
    score_blur: float
    n: int
    m: int | None = None

    def __post_init__(self) -> None:
        require_positive("score_blur", self.score_blur)
        _equal_counts(self._transport.target, self.m or self.n)

    @property
    def _transport(self) -> Transport:
        return Transport(self.source, Rings(self.centres, self.radius), self.n, self.m)

    def draw(self, seed: int) -> Instance:
        blurred = Rings(self.centres, self.radius, self.score_blur)
        even = _by_component(blurred, _equal_counts(blurred, self.m or self.n), _evenly_spaced)
        note = f"score of rings blurred by {self.score_blur:g}"
        target = Target(even.points, score=blurred.score, score_note=note)
        return replace(self._transport.draw(seed), target=target)


@dataclass(frozen=True)
class RandomGaussians:
    """The paper's problems in any dimension. Each seed draws its own laws.

    The source is N(standard normal mean, random covariance). The target is an equal mixture of
    `components` normal laws with random covariances and means 0, 1, … in every coordinate.
    """

    dimension: int
    components: int
    n: int
    m: int | None = None

    def __post_init__(self) -> None:
        for name, count in (("dimension", self.dimension), ("components", self.components)):
            require_count(name, count)
            require_between(name, count, 1, MOST_DIMENSIONS)
        _require_sizes(self.n, self.m)

    def draw(self, seed: int) -> Instance:
        d, rng = self.dimension, generator(seed, "laws")
        source = Normal(rng.standard_normal(d), random_covariance(d, rng))
        means = [np.full(d, k) for k in range(self.components)]
        covariances = [random_covariance(d, rng) for _ in means]
        target = GaussianMixture(np.ones(self.components), means, covariances)
        return Transport(source, target, self.n, self.m).draw(seed)


def reference_size(n: int) -> int:
    size = max(REFERENCE_POINTS_PER_PARTICLE * n, LEAST_REFERENCE_POINTS)
    return min(size, MOST_REFERENCE_POINTS)


def stratified_reference(law: Law, size: int, rng: np.random.Generator) -> Reference:
    """At least `size` points that cover the law evenly and give each component its exact share.

    Independent points would not do: on the rings their error in the shares alone is several
    times the W2 of a good flow.
    """
    counts = [math.ceil(share * size) for share in _components(law)[1]]
    return _by_component(
        law, counts, lambda part, k: getattr(part, "stratified", part.sample)(k, rng)
    )


def _require_sizes(n: int, m: int | None) -> None:
    for name, size in (("n", n), ("m", n if m is None else m)):
        require_count(name, size)
        require_between(name, size, 1, MOST_POINTS)


def _components(law: Law) -> tuple[Sequence[Law], Array]:
    return (law.components, law.shares) if isinstance(law, BaseMixture) else ([law], np.ones(1))


def _equal_counts(law: Law, m: int) -> list[int]:
    parts = len(_components(law)[0])
    require_count("m, the number of target points,", m, least=parts)
    return [m // parts + (k < m % parts) for k in range(parts)]


def _by_component(law: Law, counts: list[int], draw: Callable[[Any, int], Array]) -> Reference:
    components, shares = _components(law)
    points = np.concatenate([draw(part, k) for part, k in zip(components, counts, strict=True)])
    modes = np.repeat(np.arange(len(counts)), counts)
    return Reference(points, (shares / counts)[modes], modes)


def _evenly_spaced(ring: Ring, count: int) -> Array:
    return ring.at(np.linspace(0, 1, count, endpoint=False, dtype=np.float64))


def _exact_score(law: Law, target: Target) -> Score | None:
    score: Score | None = getattr(law, "score", None)
    if score is not None:
        try:
            score(target.points[:1])
        except NoDensity:
            return None
    return score
