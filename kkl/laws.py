"""Normal laws, rings and their mixtures: samples, densities and exact scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from scipy.stats import qmc
from torch import Tensor

from kkl.errors import InputError, require_between, require_positive

Array = NDArray[np.float64]


class NoDensity(InputError):
    """A density or a score was asked of a law that has none."""


def finite_array(name: str, value: ArrayLike, dimensions: int) -> Array:
    """`value` as a float64 array with that many axes, neither empty nor holding NaN or infinity."""
    kind = ("a finite number", "a list of finite numbers", "a matrix of finite numbers")[dimensions]
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {kind}, got {value!r}") from error
    if array.ndim != dimensions or array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"{name} must be {kind}, got {value!r}")
    return array


def even_cube(n: int, dimension: int, rng: np.random.Generator) -> Array:
    """n points that fill the open unit cube evenly; each is uniform on its own.

    One coordinate takes a point in each of n equal strata, and the others are scrambled Halton.
    """
    strata = (np.arange(n)[:, None] + rng.random()) / n
    if dimension == 1:
        return strata
    return np.hstack([strata, qmc.Halton(dimension - 1, rng=rng).random(n)])


def random_covariance(dimension: int, rng: np.random.Generator) -> Array:
    """L Lᵀ for a standard normal square matrix L, as in the paper's experiments."""
    factor = rng.standard_normal((dimension, dimension))
    return factor @ factor.T


class Law(ABC):
    """A probability law on ℝᵈ."""

    @property
    @abstractmethod
    def dimension(self) -> int:
        """d."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Independent draws, of shape (n, d).

        Args:
            n: How many.
            rng: The source of randomness.
        """

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        """Points of shape (n, d) that cover the law evenly if it can, or else independent draws.

        Args:
            n: How many.
            rng: The source of randomness.
        """
        return self.sample(n, rng)

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`log_density` and `score` as tensors. A law with a density overrides this alone.

        Args:
            x: A tensor of shape (k, d).
        """
        raise NoDensity(f"a law needs a density here, and {self!r} has none")

    def log_density(self, points: Array) -> Array:
        """log q at each point, normalised, as an array of shape (k,).

        Args:
            points: An array of shape (k, d).
        """
        return self.log_density_and_score(torch.tensor(points, dtype=torch.float64))[0].numpy()

    def score(self, x: Tensor) -> Tensor:
        """∇ log q at each point, of shape (k, d). Torch can differentiate it.

        Args:
            x: A tensor of shape (k, d).
        """
        return self.log_density_and_score(x)[1]


@dataclass(frozen=True)
class Normal(Law):
    """The normal law.

    Args:
        mean: Of shape (d,).
        covariance: A matrix, or one variance for every coordinate.
    """

    mean: Any
    covariance: Any

    def __post_init__(self) -> None:
        matrix, d = self.matrix, self.dimension
        if matrix.shape != (d, d):
            raise InputError(f"covariance must be {d} × {d} like the mean, got {matrix.shape}")
        symmetric = np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max()
        if not symmetric or np.linalg.eigvalsh(matrix)[0] <= 0:
            raise InputError(
                f"covariance must be symmetric and positive definite, got {self.covariance!r}"
            )

    @cached_property
    def centre(self) -> Array:
        return finite_array("mean", self.mean, 1)

    @cached_property
    def matrix(self) -> Array:
        if np.isscalar(self.covariance):
            return finite_array("covariance", self.covariance, 0) * np.eye(self.dimension)
        return finite_array("covariance", self.covariance, 2)

    @cached_property
    def factor(self) -> Array:
        """The lower Cholesky factor of the covariance."""
        return np.linalg.cholesky(self.matrix).astype(np.float64)

    @property
    def dimension(self) -> int:
        return len(self.centre)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.centre + rng.standard_normal((n, self.dimension)) @ self.factor.T

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        standard: Array = ndtri(even_cube(n, self.dimension, rng))
        return self.centre + standard @ self.factor.T

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        factor, offsets = x.new_tensor(self.factor), x - x.new_tensor(self.centre)
        white = torch.linalg.solve_triangular(factor, offsets.T, upper=False)
        log_normaliser = factor.diagonal().log().sum() + self.dimension * math.log(2 * math.pi) / 2
        score = -torch.linalg.solve_triangular(factor.T, white, upper=True).T
        return -white.square().sum(0) / 2 - log_normaliser, score


@dataclass(frozen=True)
class Ring(Law):
    """The uniform law on a circle in the plane, blurred by N(0, blur² I).

    At distance ρ from the centre, with R the radius and s the blur, the density is
    exp(−(ρ² + R²)/2s²) I₀(ρR/s²) / 2πs². Without blur there is none.

    Args:
        centre: Of shape (2,).
        radius: R.
        blur: s.
    """

    centre: Any
    radius: float
    blur: float = 0.0

    def __post_init__(self) -> None:
        if finite_array("a ring's centre", self.centre, 1).shape != (2,):
            raise InputError(f"a ring's centre must have 2 coordinates, got {self.centre!r}")
        require_positive("radius", self.radius)
        require_between("blur", self.blur, 0)

    @property
    def dimension(self) -> int:
        return 2

    def at(self, turns: Array) -> Array:
        """The points of the unblurred circle at angles of 2π · turns."""
        angles = 2 * np.pi * turns
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return np.asarray(self.radius * directions + self.centre, dtype=np.float64)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.at(rng.random(n)) + self.blur * rng.standard_normal((n, 2))

    def stratified(self, n: int, rng: np.random.Generator) -> Array:
        cube = even_cube(n, 3, rng)
        # The blur is isotropic, so it may be drawn along and across the circle, which spreads
        # the points more evenly than drawing it along the axes.
        across, along = self.blur * ndtri(cube[:, 1:].T)
        turned = (self.radius + across + 1j * along) * np.exp(2j * np.pi * cube[:, 0])
        return np.asarray(np.stack([turned.real, turned.imag], 1) + self.centre, dtype=np.float64)

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.blur == 0:
            return super().log_density_and_score(x)
        variance = self.blur**2
        offsets = x - x.new_tensor(self.centre)
        distance = offsets.norm(dim=1).clamp_min(1e-150)  # so that the centre gets the limit
        argument = distance * self.radius / variance
        # The scaled Bessel functions Iₖ(t) e⁻ᵗ stay finite where Iₖ overflows.
        bessel = torch.special.i0e(argument)
        log_density = bessel.log() - (distance - self.radius).square() / (2 * variance)
        pull = self.radius * torch.special.i1e(argument) / bessel / distance
        score = offsets * ((pull - 1) / variance)[:, None]
        return log_density - math.log(2 * math.pi * variance), score


class BaseMixture(Law):
    """Σ shares[k] · components[k]."""

    @property
    @abstractmethod
    def components(self) -> Sequence[Law]: ...

    @property
    @abstractmethod
    def shares(self) -> Array:
        """The components' probabilities, which sum to 1."""

    @property
    def dimension(self) -> int:
        return self.components[0].dimension

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(n, self.shares)
        parts = [law.sample(int(k), rng) for law, k in zip(self.components, counts, strict=True)]
        return rng.permutation(np.concatenate(parts))

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        logs, scores = zip(*(law.log_density_and_score(x) for law in self.components), strict=True)
        joint = torch.stack(logs) + x.new_tensor(self.shares).log()[:, None]
        return joint.logsumexp(0), (joint.softmax(0)[..., None] * torch.stack(scores)).sum(0)


def mixture_shares(weights: ArrayLike, components: Sequence[Law]) -> Array:
    """The weights normalised, after checking them against the components."""
    shares = finite_array("weights", weights, 1)
    if len(shares) != len(components) or (shares <= 0).any():
        raise InputError(f"weights must be {len(components)} numbers above 0, got {weights!r}")
    dimensions = [law.dimension for law in components]
    if len(set(dimensions)) > 1:
        raise InputError(f"a mixture's components must share one dimension, got {dimensions}")
    return shares / float(shares.sum())


@dataclass(frozen=True)
class GaussianMixture(BaseMixture):
    """A mixture of normal laws.

    Args:
        weights: Of shape (K,). They are normalised.
        means: Of shape (K, d).
        covariances: One for each component, or one variance for all.
    """

    weights: Any
    means: Any
    covariances: Any

    def __post_init__(self) -> None:
        mixture_shares(self.weights, self.components)

    @cached_property
    def components(self) -> list[Normal]:
        means = finite_array("means", self.means, 2)
        shared = np.isscalar(self.covariances)
        covariances = [self.covariances] * len(means) if shared else self.covariances
        if len(covariances) != len(means):
            raise InputError(f"{len(means)} means need as many covariances, got {len(covariances)}")
        return [Normal(*moments) for moments in zip(means, covariances, strict=True)]

    @cached_property
    def shares(self) -> Array:
        return mixture_shares(self.weights, self.components)


@dataclass(frozen=True)
class Rings(BaseMixture):
    """Equally likely rings in the plane.

    Args:
        centres: Of shape (K, 2).
        radius: The radius of each.
        blur: The standard deviation of the noise.
    """

    centres: Any
    radius: float
    blur: float = 0.0

    def __post_init__(self) -> None:
        _ = self.components  # each ring checks its own arguments

    @cached_property
    def components(self) -> list[Ring]:
        centres = finite_array("centres", self.centres, 2)
        return [Ring(centre, self.radius, self.blur) for centre in centres.tolist()]

    @property
    def shares(self) -> Array:
        return np.full(len(self.components), 1 / len(self.components))
