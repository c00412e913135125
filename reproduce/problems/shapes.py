"""Laws that only the paper's flows use: the heart, two spirals and the authors' own source."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from kkl.errors import require_between, require_count, require_positive
from kkl.laws import Array, Law, Normal, even_cube


@dataclass(frozen=True)
class Heart(Law):
    """Uniform on the filled heart (u² + v² − 1)³ ≤ u² v³, shrunk into [−1, 1]²."""

    @property
    def dimension(self) -> int:
        return 2

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return _first_inside(n, self._holds, lambda: rng.uniform(-1, 1, (2 * n, 2)))

    def _holds(self, points: Array) -> NDArray[np.bool_]:
        # The curve spans |u| ≤ 1.14 and −1 ≤ v ≤ 1.24.
        u, v = (1.25 * points + [0, 0.12]).T
        return np.asarray((u**2 + v**2 - 1) ** 3 <= u**2 * v**3)


@dataclass(frozen=True)
class Pinwheel(Law):
    """Uniform on thick spiral arms that run from the centre of [−1, 1]² to its edges.

    The point at radius r and angle θ is on an arm if the fractional part of
    arms · (θ/2π − twist · r) is below `fill`.

    Args:
        arms: how many arms there are.
        twist: the turns that an arm makes for each unit of radius.
        fill: the share of every circle about the centre that the arms cover.
    """

    arms: int = 4
    twist: float = 0.25
    fill: float = 0.5

    def __post_init__(self) -> None:
        require_count("arms", self.arms)
        require_between("twist", self.twist, -100, 100)
        require_between("fill", self.fill, 0.01, 1)

    @property
    def dimension(self) -> int:
        return 2

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return _first_inside(n, self._holds, lambda: rng.uniform(-1, 1, (2 * n, 2)))

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        # Every beginning of a Halton sequence is even, and so is its part on the arms.
        halton = qmc.Halton(2, rng=rng)
        return _first_inside(n, self._holds, lambda: 2 * halton.random(2 * n) - 1)

    def _holds(self, points: Array) -> NDArray[np.bool_]:
        u, v = points.T
        turns = np.arctan2(v, u) / (2 * np.pi) - self.twist * np.hypot(u, v)
        return np.asarray(self.arms * turns % 1 < self.fill)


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


def _first_inside(
    n: int, holds: Callable[[Array], NDArray[np.bool_]], propose: Callable[[], Array]
) -> Array:
    points = np.empty((0, 2))
    while len(points) < n:
        proposals = propose()
        points = np.concatenate([points, proposals[holds(proposals)]])
    return points[:n]
