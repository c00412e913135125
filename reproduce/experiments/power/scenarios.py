"""Where the two samples of a test come from."""

from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from kkl.errors import InputError, NotApplicable, require_between, require_count, require_positive
from kkl.laws import Array, Law

MOST_DIMENSIONS = 10**4
EXTRA = "in a clone of kkl, pip install '.[power]'"


class Scenario(Protocol):
    @property
    def same_law(self) -> bool:
        """Whether a test that rejects is wrong."""

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Two samples of n points each."""


@dataclass(frozen=True)
class TwoLaws:
    """Independent samples of two laws, or of one law twice.

    Args:
        p: Any object with `sample(n, rng)`.
        q: The other law. Without it, both samples come from p.
        dimension: If it exceeds the laws' own, both samples get normal noise in the coordinates
            that are left.
        noise: The standard deviation of that noise.
    """

    p: Law
    q: Law | None = None
    dimension: int | None = None
    noise: float = 1.0

    def __post_init__(self) -> None:
        for name, law in (("p", self.p), ("q", self.p if self.q is None else self.q)):
            if not hasattr(law, "sample"):
                raise InputError(f"{name} must be a law, with `sample(n, rng)`, got {law!r}")
        if self.dimension is not None:
            least = getattr(self.p, "dimension", 1)
            require_count("dimension", self.dimension, least, MOST_DIMENSIONS)
        require_positive("noise", self.noise)

    @property
    def same_law(self) -> bool:
        return self.q is None

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        x, y = self.p.sample(n, rng), (self.p if self.q is None else self.q).sample(n, rng)
        if self.dimension is None:
            return x, y
        more = rng.normal(0, self.noise, (2, n, self.dimension - x.shape[1]))
        return np.hstack([x, more[0]]), np.hstack([y, more[1]])


@dataclass(frozen=True)
class ChangedNormal:
    """N(0, I) against a copy that is moved or stretched.

    Args:
        dimension: The number of coordinates.
        shift: The distance between the means.
        scale: The copy's standard deviation in every coordinate.
        stretch: A further factor on its first coordinate.
    """

    dimension: int
    shift: float = 0.0
    scale: float = 1.0
    stretch: float = 1.0

    def __post_init__(self) -> None:
        require_count("dimension", self.dimension, most=MOST_DIMENSIONS)
        require_between("shift", self.shift, 0)
        require_positive("scale", self.scale)
        require_positive("stretch", self.stretch)

    @property
    def same_law(self) -> bool:
        return self.shift == 0 and self.scale == self.stretch == 1

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        x, y = rng.standard_normal((2, n, self.dimension))
        y *= self.scale
        y[:, 0] = self.stretch * y[:, 0] + self.shift
        return x, y


@dataclass(frozen=True)
class Digits:
    """Two samples without overlap from scikit-learn's 1,797 images of handwritten digits.

    The images are E. Alpaydin's (1998), from the UCI Machine Learning Repository.

    Args:
        missing: How many digits the second sample lacks. Each draw chooses them anew.
    """

    missing: int = 0

    def __post_init__(self) -> None:
        require_count("missing", self.missing, least=0, most=9)

    @property
    def same_law(self) -> bool:
        return self.missing == 0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        images, digits = digit_images()
        most = int(np.sort(np.bincount(digits))[: 10 - self.missing].sum()) // 2
        require_count("n for the digits", n, most=most)
        first, rest = np.split(rng.permutation(len(images)), [n])
        kept = rest[~np.isin(digits[rest], rng.choice(10, self.missing, replace=False))]
        return images[first], images[kept[:n]]


@cache
def digit_images() -> tuple[Array, np.ndarray]:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise NotApplicable(f"scikit-learn is not installed: {EXTRA}") from None
    images, digits = load_digits(return_X_y=True)
    return images, digits
