"""The further laws on which the theory is checked: finite sets, the torus, any mixture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.special import softmax
from torch import Tensor

from kkl.errors import InputError, require_positive
from kkl.laws import Array, BaseMixture, Law, finite_array, mixture_shares


@dataclass(frozen=True)
class Finite(Law):
    """A law on a finite set.

    Args:
        points: Of shape (K, d).
        weights: Their probabilities, which are normalised.
    """

    points: Any
    weights: Any

    def __post_init__(self) -> None:
        _ = self.probabilities

    @cached_property
    def support(self) -> Array:
        return finite_array("points", self.points, 2)

    @cached_property
    def probabilities(self) -> Array:
        weights, count = finite_array("weights", self.weights, 1), len(self.support)
        if len(weights) != count or weights.min() < 0 or weights.max() == 0:
            raise InputError(
                f"weights must be {count} numbers of at least 0, not all 0, got {self.weights!r}"
            )
        weights /= weights.max()  # so that the sum cannot overflow
        return weights / float(weights.sum())

    @property
    def dimension(self) -> int:
        return int(self.support.shape[1])

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return self.support[rng.choice(len(self.support), n, p=self.probabilities)]


def lattice(axes: Sequence[ArrayLike]) -> Array:
    """Every point whose i-th coordinate is in axes[i], (k, d)."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes)).astype(np.float64)


def on_grid(law: Law, low: ArrayLike, high: ArrayLike, spacing: float) -> Finite:
    """The `Finite` law on an even grid whose weights are the density of `law`.

    Args:
        law: Any object with `dimension` and `log_density(points)`.
        low, high: The corners of the grid.
        spacing: The distance between neighbours.
    """
    require_positive("spacing", spacing)
    first, last = finite_array("low", low, 1), finite_array("high", high, 1)
    if not (len(first) == len(last) == law.dimension and (first <= last).all()):
        raise InputError(
            f"low and high must be corners in {law.dimension} dimensions with low ≤ high, "
            f"got {low!r} and {high!r}"
        )
    # The allowance keeps `high` when rounding leaves it a hair short of a grid point.
    counts = np.floor((last - first) / spacing + 1e-9) + 1
    if counts.prod() > 1e6:
        raise InputError(
            f"a grid may have 10⁶ points, and spacing {spacing} gives {counts.prod():g}"
        )
    points = first + spacing * lattice([np.arange(count) for count in counts])
    log_density = law.log_density(points)
    if not np.isfinite(log_density).any():
        raise InputError(f"the grid must meet the law, which has no mass from {low!r} to {high!r}")
    return Finite(points, softmax(log_density))


@dataclass(frozen=True)
class Cosine(Law):
    """The density ∏ (1 + amplitudes[i] cos 2π(x_i − peaks[i])) on the unit torus [0, 1)ᵈ.

    Args:
        amplitudes: One for each coordinate. Amplitudes of 0 give the uniform law.
        peaks: Where the density is highest, by default at 0.
    """

    amplitudes: Any
    peaks: Any = None

    def __post_init__(self) -> None:
        if np.abs(self.heights).max() >= 1:
            raise InputError(f"amplitudes must lie strictly in (−1, 1), got {self.amplitudes!r}")
        if len(self.phases) != self.dimension:
            raise InputError(f"peaks must be {self.dimension} numbers, got {self.peaks!r}")

    @cached_property
    def heights(self) -> Array:
        return finite_array("amplitudes", self.amplitudes, 1)

    @cached_property
    def phases(self) -> Array:
        if self.peaks is None:
            return np.zeros(self.dimension)
        return 2 * np.pi * finite_array("peaks", self.peaks, 1)

    @property
    def dimension(self) -> int:
        return len(self.heights)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        # Half a turn flips the cosine's sign, so a rejected uniform draw is moved, not wasted.
        turns = rng.random((n, self.dimension))
        density = 1 + self.heights * np.cos(2 * np.pi * turns - self.phases)
        return np.where(2 * rng.random(turns.shape) < density, turns, (turns + 0.5) % 1)

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        heights, angles = x.new_tensor(self.heights), 2 * math.pi * x - x.new_tensor(self.phases)
        factors = 1 + heights * angles.cos()
        return factors.log().sum(1), -2 * math.pi * heights * angles.sin() / factors


@dataclass(frozen=True)
class Exponential(Law):
    """The density rate · exp(−rate · x) on x ≥ 0.

    Args:
        rate: One over the mean.
    """

    rate: float

    def __post_init__(self) -> None:
        require_positive("rate", self.rate)

    @property
    def dimension(self) -> int:
        return 1

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.exponential(1 / self.rate, (n, 1))

    def log_density_and_score(self, x: Tensor) -> tuple[Tensor, Tensor]:
        inside = math.log(self.rate) - self.rate * x[:, 0]
        return inside.where(x[:, 0] >= 0, -math.inf), torch.full_like(x, -self.rate)


@dataclass(frozen=True)
class Mixture(BaseMixture):
    """A mixture of any laws.

    Args:
        weights: The components' shares, which are normalised.
        laws: The components.
    """

    weights: Any
    laws: Sequence[Law]

    def __post_init__(self) -> None:
        if not all(isinstance(law, Law) for law in self.laws):
            raise InputError(f"laws must be a list of laws, got {self.laws!r}")
        _ = self.shares

    @property
    def components(self) -> Sequence[Law]:
        return self.laws

    @cached_property
    def shares(self) -> Array:
        return mixture_shares(self.weights, self.laws)


def unmixed(law: Law) -> list[tuple[float, Law]]:
    """The shares and the laws that make up `law`, with mixtures of mixtures flattened."""
    if not isinstance(law, BaseMixture):
        return [(1.0, law)]
    return [
        (float(share) * inner_share, part)
        for share, component in zip(law.shares, law.components, strict=True)
        for inner_share, part in unmixed(component)
    ]
