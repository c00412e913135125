"""A mixture whose modes can be set at any distance, in any dimension."""

import math
from dataclasses import dataclass

import numpy as np

from kkl.errors import require_count, require_positive
from kkl.laws import GaussianMixture, Normal
from kkl.reproduce.problems.instances import MOST_DIMENSIONS, Instance, Transport, require_sizes

WEIGHTS = (2, 1, 1)


@dataclass(frozen=True)
class SeparatedModes:
    """Three standard normal laws, weighted 2 : 1 : 1, at the corners of an equilateral triangle.

    The source is a fourth at the triangle's centre, and the target's points are stratified.

    Args:
        separation: the triangle's side, and so the modes' distance in standard deviations.
        m: 8n by default.
    """

    separation: float
    dimension: int
    n: int
    m: int | None = None

    def __post_init__(self) -> None:
        require_positive("separation", self.separation)
        require_count("dimension", self.dimension, least=2, most=MOST_DIMENSIONS)
        require_sizes(self.n, self.m)

    def draw(self, seed: int) -> Instance:
        angles, radius = 2 * np.pi * np.arange(3) / 3, self.separation / math.sqrt(3)
        means = np.zeros((3, self.dimension))
        means[:, 0], means[:, 1] = radius * np.cos(angles), radius * np.sin(angles)
        source, target = Normal(np.zeros(self.dimension), 1.0), GaussianMixture(WEIGHTS, means, 1.0)
        return Transport(source, target, self.n, self.m, stratified=True).draw(seed)
