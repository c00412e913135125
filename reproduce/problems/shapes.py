"""Laws that only the paper's flows use: the heart, the spiral and the authors' own source."""

from dataclasses import dataclass

import numpy as np

from kkl.errors import require_between, require_positive
from kkl.laws import Array, Law, Normal, even_cube


@dataclass(frozen=True)
class Heart(Law):
    """Uniform on the filled heart (u² + v² − 1)³ ≤ u² v³, shrunk into [−1, 1]²."""

    @property
    def dimension(self) -> int:
        return 2

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        points = np.empty((0, 2))
        while len(points) < n:
            proposals = rng.uniform(-1, 1, (2 * n, 2))
            # The curve spans |u| ≤ 1.14 and −1 ≤ v ≤ 1.24.
            u, v = (1.25 * proposals + [0, 0.12]).T
            points = np.concatenate([points, proposals[(u**2 + v**2 - 1) ** 3 <= u**2 * v**3]])
        return points[:n]


@dataclass(frozen=True)
class Spiral(Law):
    """A band along an Archimedean spiral, with equal mass for equal lengths of the curve.

    The curve's radius grows linearly from 0 to `radius` over `turns` turns, and points are
    spread uniformly over `width` along its normal.
    """

    turns: float = 2.0
    radius: float = 0.95
    width: float = 0.1

    def __post_init__(self) -> None:
        require_positive("turns", self.turns)
        require_positive("radius", self.radius)
        require_between("width", self.width, 0)

    @property
    def dimension(self) -> int:
        return 2

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._from_square(rng.random((n, 2)))

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        return self._from_square(even_cube(n, 2, rng))

    def _from_square(self, square: Array) -> Array:
        grid = np.linspace(0, 2 * np.pi * self.turns, 4096)
        length = grid * np.hypot(1, grid) + np.arcsinh(grid)  # proportional to the arc length
        angles = np.interp(square[:, 0], length / length[-1], grid)
        normals = (angles - 1j) / np.hypot(1, angles)
        radial = self.radius * angles / grid[-1] + self.width * (square[:, 1] - 0.5) * normals
        points = radial * np.exp(1j * angles)
        return np.stack([points.real, points.imag], axis=1)


@dataclass(frozen=True)
class AuthorsDraw(Normal):
    """The source of the authors' one run on the rings, whatever our seed.

    It is the second n × d draw of `numpy.random.RandomState(42).randn`.
    """

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        standard: Array = np.random.RandomState(42).randn(2, n, self.dimension)[1]
        return self.centre + standard @ self.factor.T
