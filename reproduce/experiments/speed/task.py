"""The input that all contenders of one case share, and the laws that only the benchmark needs."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kkl.kernels import Kernel
from kkl.laws import Array, GaussianMixture, Law, Normal, Rings
from kkl.reproduce.problems.instances import stratified_reference
from kkl.reproduce.seeds import generator


class Inputs(NamedTuple):
    """Two clouds, and their normalised weights unless those are equal."""

    x: Tensor
    y: Tensor
    a: Tensor | None
    b: Tensor | None

    def weights(self) -> tuple[Tensor, Tensor]:
        a, b = (
            points.new_full(points.shape[:-1], 1 / points.shape[-2]) if given is None else given
            for points, given in ((self.x, self.a), (self.y, self.b))
        )
        return a, b


@dataclass(frozen=True)
class Task:
    """n points of `source` against m of `target`, or `batch` such pairs.

    Rings are evenly spaced, as in the paper. `weighted` gives the points log-normal weights.
    """

    source: Law
    target: Law
    n: int
    m: int
    kernel: Kernel
    alphas: list[float]
    device: str
    batch: int | None = None
    weighted: bool = False

    @property
    def epsilon(self) -> float:
        """Sinkhorn's, at which its Gibbs kernel is the Gaussian of this bandwidth."""
        return 2 * self.kernel.sigma**2

    def inputs(self) -> Inputs:
        pairs = [self._pair(seed) for seed in range(self.batch or 1)]
        arrays = map(np.stack, zip(*pairs, strict=True)) if self.batch else pairs[0]
        x, y, *weights = (torch.from_numpy(array).to(self.device) for array in arrays)
        return Inputs(x, y, *(weights or (None, None)))

    def _pair(self, seed: int) -> list[Array]:
        x = self.source.sample(self.n, generator(seed, "source"))
        rng = generator(seed, "target")
        if isinstance(self.target, Rings):
            y = stratified_reference(self.target, self.m, rng).points[: self.m]
        else:
            y = self.target.sample(self.m, rng)
        if not self.weighted:
            return [x, y]
        a, b = rng.lognormal(size=self.n), rng.lognormal(size=self.m)
        return [x, y, a / a.sum(), b / b.sum()]


def standard_normal(dimension: int, shift: float = 0.0) -> Normal:
    """N(0, I), moved by `shift` along every axis."""
    return Normal(np.full(dimension, shift), 1.0)


def grid_of_modes(side: int, spacing: float, covariance: float) -> GaussianMixture:
    """side × side normal modes of equal weight in the plane."""
    means = spacing * np.array(list(itertools.product(range(side), repeat=2)))
    return GaussianMixture(np.ones(side**2), means, covariance)


@dataclass(frozen=True)
class StudentT(Law):
    """Student's law in the plane, with `degrees` of freedom."""

    degrees: float

    @property
    def dimension(self) -> int:
        return 2

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        scales = np.sqrt(rng.chisquare(self.degrees, (n, 1)) / self.degrees)
        return rng.standard_normal((n, 2)) / scales
