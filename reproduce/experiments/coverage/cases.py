"""Two laws to sample, and the exact value of a divergence between them."""

import math

import numpy as np
from scipy import linalg, special, stats

from kkl.baselines import MMD, Energy, Sinkhorn
from kkl.divergence import Divergence
from kkl.errors import InputError, require_count, require_positive
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Gaussian
from kkl.laws import Array, Law, Normal
from kkl.reference_laws import Finite
from kkl.theory.population import population_kkl
from kkl.theory.two_gaussians import gaussian_mmd

# Far below the width of any interval.
TOLERANCE = 1e-5


def student_quantiles(freedom: float, shift: float = 0.0, count: int = 1000) -> Finite:
    """Student's law on `count` equally likely quantiles: heavy tails with exact values."""
    require_positive("freedom", freedom)
    require_count("count", count)
    points = shift + stats.t.ppf((np.arange(count) + 0.5) / count, freedom)
    return Finite(points[:, None], np.ones(count))


def padded_sample(law: Law, n: int, padding: int, rng: np.random.Generator) -> Array:
    """n draws, each followed by `padding` standard normal coordinates."""
    return np.hstack([law.sample(n, rng), rng.standard_normal((n, padding))])


def exact_value(divergence: Divergence, p: Law, q: Law, padding: int) -> float:
    """The divergence between the laws of `padded_sample`."""
    if isinstance(p, Finite) and isinstance(q, Finite) and not padding:
        return float(divergence(p.support, q.support, p.probabilities, q.probabilities))
    gaussian = type(getattr(divergence, "kernel", None)) is Gaussian
    if isinstance(divergence, KKL) and (gaussian or not padding):
        # The Gaussian kernel is a product, so coordinates of one law on both sides cancel.
        return population_kkl(p, q, divergence.alpha, divergence.kernel, TOLERANCE).value
    if isinstance(p, Normal) and isinstance(q, Normal):
        p, q = _padded(p, padding), _padded(q, padding)
        if isinstance(divergence, MMD) and gaussian:
            return gaussian_mmd(p, q, divergence.kernel.sigma)
        if isinstance(divergence, Energy) and _is_round(p) and _is_round(q):
            return 2 * _mean_distance(p, q) - _mean_distance(p, p) - _mean_distance(q, q)
        if isinstance(divergence, Sinkhorn) and np.array_equal(p.matrix, q.matrix):
            return float(np.square(p.centre - q.centre).sum())  # for a shift, at any ε
    raise InputError(
        f"coverage needs an exact value, and there is none for {divergence!r} between these laws. "
        "Use two finite laws without padding, which suit any divergence."
    )


def _padded(law: Normal, padding: int) -> Normal:
    return Normal(np.pad(law.centre, (0, padding)), linalg.block_diag(law.matrix, np.eye(padding)))


def _is_round(law: Normal) -> bool:
    return np.array_equal(law.matrix, law.matrix[0, 0] * np.eye(law.dimension))


def _mean_distance(p: Normal, q: Normal) -> float:
    """E|x − y| for round normal laws: the mean of a non-central χ law."""
    variance, half = p.matrix[0, 0] + q.matrix[0, 0], p.dimension / 2
    shift = np.square(p.centre - q.centre).sum() / variance
    mean = special.poch(half, 0.5) * special.hyp1f1(-0.5, half, -shift / 2)
    return math.sqrt(2 * variance) * float(mean)
