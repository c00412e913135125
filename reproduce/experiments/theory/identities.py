"""The closed form of KKL_α, its gradient and its monotonicity in α, against the definition.

The definition is `extended_kkl`, which takes logarithms of the covariance operators themselves.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from kkl.baselines.extended_precision import AVAILABLE, extended_kkl
from kkl.baselines.textbook import textbook_kkl
from kkl.errors import InputError, require_between, require_count, unknown
from kkl.kernels import Gaussian, InverseMultiquadric, Kernel, Laplace, median_distance
from kkl.laws import Array
from kkl.numerics.linalg import log_differences
from kkl.reproduce.cells import Cell, Output, Row
from kkl.reproduce.experiments.theory.verdicts import judge
from kkl.reproduce.pairs import require_fractions
from kkl.reproduce.seeds import generator
from kkl.theory.covariance_pair import Estimate

CLOSED_FORM, GRADIENT, MONOTONE = "closed form", "gradient", "monotone"
KERNELS: dict[str, Callable[[float], Kernel]] = {
    "gaussian": Gaussian,
    "laplace": Laplace,
    "inverse_multiquadric": InverseMultiquadric,
}
# What rounding may cost the formulas in float64. The gradient has the square root of the value's
# error, and its tolerance is a share of its length. Both divide by α, which so has a floor.
TOLERANCES = {CLOSED_FORM: 1e-8, GRADIENT: 1e-4, MONOTONE: 0.0}
LEAST_ALPHA = 1e-4
MOST_POINTS, MOST_CLOUDS, MOST_DIMENSIONS = 200, 10_000, 1000
_DEFINITION_ERROR = 1e-14 if AVAILABLE else 1e-11
_UNRESOLVED_EIGENVALUE = 1e-17


@dataclass(frozen=True)
class Identities:
    """
    Args:
        kernels: names among `KERNELS`.
        clouds: random pairs of clouds for each kernel and dimension. Each pair has its own sizes,
            covariances, shift and bandwidth.
        most_points: the largest size of a cloud.
    """

    report: ClassVar[str] = "identities"

    kernels: tuple[str, ...]
    dimensions: tuple[int, ...]
    alphas: tuple[float, ...]
    clouds: int
    most_points: int

    def __post_init__(self) -> None:
        for name in ("kernels", "dimensions"):
            if not getattr(self, name):
                raise InputError(f"{name} must not be empty, got []")
        for kernel in self.kernels:
            if kernel not in KERNELS:
                raise unknown("kernel", kernel, KERNELS)
        for dimension in self.dimensions:
            require_count("each of dimensions", dimension, 1, MOST_DIMENSIONS)
        require_fractions("alphas", self.alphas)
        require_between("each of alphas", min(self.alphas), LEAST_ALPHA, 1)
        require_count("clouds", self.clouds, 1, MOST_CLOUDS)
        require_count("most_points", self.most_points, 2, MOST_POINTS)

    def cells(self) -> Iterator[Cell]:
        shared = {"alphas": sorted(self.alphas), "most_points": self.most_points}
        for kernel in dict.fromkeys(self.kernels):
            for dimension in dict.fromkeys(self.dimensions):
                for seed in range(self.clouds):
                    labels = {"kernel": kernel, "dimension": dimension, "seed": seed}
                    yield Cell(check_clouds, labels | shared, labels)


def check_clouds(
    kernel: str, dimension: int, seed: int, alphas: Sequence[float], most_points: int
) -> Output:
    """A row for each check and α. `value` should equal `reference`, or lie below it if monotone."""
    rng = generator(seed, f"clouds for {kernel} in {dimension} dimensions")
    x, y = (_random_cloud(rng, dimension, most_points) for _ in range(2))
    bandwidth = median_distance(x, y) * 2 ** rng.uniform(-1.5, 1)
    built, direction = KERNELS[kernel](bandwidth), rng.standard_normal(x.shape)
    tensors = torch.from_numpy(x), torch.from_numpy(y)

    def definition(alpha: float, move: float = 0.0) -> float:
        name, moved = type(built).__name__, x + move * direction
        return extended_kkl(name, bandwidth, alpha, moved, y, extended=AVAILABLE)[0]

    # KKL is not smooth where two points meet, so each moves far less than the least gap.
    step = 0.04 * min(bandwidth, _least_gap(x, y)) / np.linalg.norm(direction, axis=1).max()
    rows, previous = [], None
    for alpha in alphas:
        exact = Estimate(definition(alpha), _DEFINITION_ERROR)
        gradient = gram_gradient(*tensors, alpha, built).numpy()
        slope = _derivative(partial(definition, alpha), step)
        length = max(float(np.linalg.norm(gradient)), abs(slope.value), slope.error)
        checks = [
            _compare(CLOSED_FORM, float(textbook_kkl(*tensors, alpha, built)), exact),
            _compare(GRADIENT, float(np.vdot(gradient, direction)), slope, length),
            *([_compare(MONOTONE, exact.value, previous)] if previous else []),
        ]
        case = {"n": len(x), "m": len(y), "bandwidth": bandwidth, "alpha": alpha}
        rows += [case | check for check in checks]
        previous = exact
    return Output(rows)


def gram_gradient(x: Tensor, y: Tensor, alpha: float, kernel: Kernel) -> Tensor:
    """∂KKL_α/∂x for equal weights, which is 1/n times the gradient of the first variation

        F′(z) = 1 + S(z)ᵀ g(K_p) S(z) − T(z)ᵀ (g(K) + A) T(z).

    S(z) and T(z) are z's columns in K_p and K, without its own weight, and g(t) = log(t)/t. With
    K = U diag(e) Uᵀ, A = U (D ∘ U_pᵀ U_p) Uᵀ, for U's first n rows U_p and log's differences D.
    """
    n, m, points = len(x), len(y), torch.cat([x, y])
    roots = torch.cat([x.new_full((n,), alpha / n), y.new_full((m,), (1 - alpha) / m)]).sqrt()
    gram = kernel.gram(points, points)
    own, v = torch.linalg.eigh(gram[:n, :n] / n)
    mixed, u = torch.linalg.eigh(roots[:, None] * gram * roots)
    own, mixed = (values.clamp(min=_UNRESOLVED_EIGENVALUE) for values in (own, mixed))
    # At a point of x, S and T are rows of K_p and K, which cancel the divisions in g.
    inner = mixed[:, None] * log_differences(mixed, mixed) * (u[:n].T @ u[:n]) + mixed.log().diag()
    coefficients = -(u[:n] @ inner @ u.T) * roots / roots[:n, None]
    coefficients[:, :n] += (v * own.log()) @ v.T
    return 2 / n * kernel.pull_back(x, points, gram[:n], coefficients)


def _random_cloud(rng: np.random.Generator, dimension: int, most_points: int) -> Array:
    """Student's t, from heavy tails to nearly normal, under a random affine map."""
    points = rng.standard_t(rng.uniform(3, 30), (rng.integers(2, most_points + 1), dimension))
    return points @ rng.standard_normal((dimension, dimension)) + rng.standard_normal(dimension)


def _least_gap(x: Array, y: Array) -> float:
    gaps = np.linalg.norm(x[:, None] - np.concatenate([x, y]), axis=-1)
    return float(gaps[gaps > 0].min())


def _derivative(function: Callable[[float], float], step: float) -> Estimate:
    """At 0, by Richardson's extrapolation of central differences. Two of those give its error."""
    steps = step / 4, step / 2, step
    near, middle, far = ((function(h) - function(-h)) / (2 * h) for h in steps)
    finer, coarser = (4 * near - middle) / 3, (4 * middle - far) / 3
    return Estimate(finer, abs(finer - coarser) + 6 * _DEFINITION_ERROR / step)


def _compare(check: str, value: float, reference: Estimate, unit: float = 1.0) -> Row:
    excess = value - reference.value if check == MONOTONE else abs(value - reference.value)
    measured = Estimate(excess / unit, reference.error / unit)
    judged = judge(measured, Estimate(TOLERANCES[check], 0), largest=Estimate(math.inf, 0))
    kept = {name: judged[name] for name in ("measured", "measured_error", "bound", "verdict")}
    return {"check": check, "value": value, "reference": reference.value, **kept}
