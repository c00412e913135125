"""The paper's problems that are more than a source and a target law."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kkl.errors import require_between, require_count, require_positive
from kkl.flows.method import Target
from kkl.laws import Array, GaussianMixture, Law, Normal, Ring, Rings, random_covariance
from kkl.reproduce.problems.instances import (
    MOST_DIMENSIONS,
    Instance,
    Transport,
    by_component,
    equal_counts,
    require_sizes,
)
from kkl.reproduce.seeds import generator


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
        equal_counts(self._transport.target, self.m or self.n)

    @property
    def _transport(self) -> Transport:
        return Transport(self.source, Rings(self.centres, self.radius), self.n, self.m)

    def draw(self, seed: int) -> Instance:
        blurred = Rings(self.centres, self.radius, self.score_blur)
        even = by_component(blurred, equal_counts(blurred, self.m or self.n), _evenly_spaced)
        note = f"score of rings blurred by {self.score_blur:g}"
        target = Target(even.points, score=blurred.score, score_note=note)
        return replace(self._transport.draw(seed), target=target)


@dataclass(frozen=True)
class RandomGaussians:
    """The paper's problems in any dimension, between laws that are drawn at random.

    The source is N(standard normal mean, random covariance). The target is an equal mixture of
    `components` normal laws with random covariances and means 0, 1, … in every coordinate.

    Args:
        runs_per_draw: how many consecutive seeds share one draw of the laws. Each has its own
            points.
    """

    dimension: int
    components: int
    n: int
    m: int | None = None
    runs_per_draw: int = 1

    def __post_init__(self) -> None:
        require_count("runs_per_draw", self.runs_per_draw)
        for name, count in (("dimension", self.dimension), ("components", self.components)):
            require_count(name, count)
            require_between(name, count, 1, MOST_DIMENSIONS)
        require_sizes(self.n, self.m)

    def draw(self, seed: int) -> Instance:
        d, rng = self.dimension, generator(seed // self.runs_per_draw, "laws")
        source = Normal(rng.standard_normal(d), random_covariance(d, rng))
        means = [np.full(d, k) for k in range(self.components)]
        covariances = [random_covariance(d, rng) for _ in means]
        target = GaussianMixture(np.ones(self.components), means, covariances)
        return Transport(source, target, self.n, self.m).draw(seed)


def _evenly_spaced(ring: Ring, count: int) -> Array:
    return ring.at(np.linspace(0, 1, count, endpoint=False, dtype=np.float64))
