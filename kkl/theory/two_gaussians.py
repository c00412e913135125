"""Closed forms for two normal laws under the Gaussian kernel, in any dimension (derived).

Under that kernel the covariance operator of a normal law is a thermal state of one oscillator per
principal axis. An axis of variance s has ν = ½ √(1 + 4s/σ²) and a geometric spectrum of mean ν − ½.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from kkl.errors import InputError, require_positive
from kkl.laws import Array, Normal, finite_array

EPSILON = float(np.finfo(np.float64).eps)


def gaussian_kkl(
    mean_p: ArrayLike, cov_p: ArrayLike, mean_q: ArrayLike, cov_q: ArrayLike, bandwidth: float
) -> float:
    """The unregularised KKL(p‖q) of two normal laws, in closed form and in any dimension.

    It is infinite where q is singular and p leaves its support, and it tends to the ordinary KL
    as σ → 0.

    Args:
        mean_p, mean_q: Of shape (d,).
        cov_p, cov_q: Matrices, or one variance for every coordinate.
        bandwidth: The σ of the Gaussian kernel.

    >>> round(gaussian_kkl(0.5, 0.5, 0.0, 1.5, bandwidth=1.0), 10)
    0.2354918402
    """
    own = gaussian_cross_term(mean_p, cov_p, mean_p, cov_p, bandwidth)
    return max(own - gaussian_cross_term(mean_p, cov_p, mean_q, cov_q, bandwidth), 0.0)


def gaussian_cross_term(
    mean_p: ArrayLike, cov_p: ArrayLike, mean_q: ArrayLike, cov_q: ArrayLike, bandwidth: float
) -> float:
    """Tr Σ_p log Σ_q = −Σ_i [ H_i + log((ν_i + ½)/(ν_i − ½)) (t_i − s_i)/(2σ²ν_i) ].

    Along q's i-th principal axis, s_i is q's variance, t_i is p's second moment about q's mean,
    and H_i = (ν_i + ½) log(ν_i + ½) − (ν_i − ½) log(ν_i − ½).
    """
    require_positive("bandwidth", bandwidth)
    centre_p, matrix_p = _moments("p", mean_p, cov_p)
    centre_q, matrix_q = _moments("q", mean_q, cov_q)
    if len(centre_p) != len(centre_q):
        raise InputError(f"p and q must share a dimension, got {len(centre_p)} and {len(centre_q)}")
    shift = (centre_p - centre_q) / bandwidth
    second_moment = matrix_p / bandwidth**2 + np.outer(shift, shift)
    variances, axes = np.linalg.eigh(matrix_q / bandwidth**2)
    moments = np.einsum("ji,jk,ki->i", axes, second_moment, axes)

    flat = variances <= _rounding_along(axes, matrix_q / bandwidth**2)
    if (moments > _rounding_along(axes, second_moment))[flat].any():
        return -math.inf
    variances, moments = variances[~flat], moments[~flat]
    nu = np.sqrt(0.25 + variances)
    occupation = variances / (nu + 0.5)  # ν − ½ without the cancellation
    gap = np.log1p(1 / occupation)
    return -float(
        np.sum(np.log1p(occupation) + gap * (occupation + (moments - variances) / (2 * nu)))
    )


def gaussian_kl(p: Normal, q: Normal) -> float:
    """The ordinary KL(p‖q)."""
    shift = p.centre - q.centre
    spread = np.trace(np.linalg.solve(q.matrix, p.matrix + np.outer(shift, shift)))
    log_ratio = np.linalg.slogdet(q.matrix).logabsdet - np.linalg.slogdet(p.matrix).logabsdet
    return float(spread - p.dimension + log_ratio) / 2


def gaussian_mmd(p: Normal, q: Normal, bandwidth: float) -> float:
    """The squared MMD ‖μ_p − μ_q‖² under the Gaussian kernel."""

    def mean_kernel(first: Normal, second: Normal) -> float:
        shift = (first.centre - second.centre) / bandwidth
        width = np.eye(first.dimension) + (first.matrix + second.matrix) / bandwidth**2
        exponent = shift @ np.linalg.solve(width, shift) + np.linalg.slogdet(width).logabsdet
        return math.exp(-exponent / 2)

    require_positive("bandwidth", bandwidth)
    return mean_kernel(p, p) + mean_kernel(q, q) - 2 * mean_kernel(p, q)


def _rounding_along(axes: Array, matrix: Array) -> Array:
    """How far rounding can move vᵀ M v, for each column v. Exact zeros in v add nothing."""
    sizes: Array = np.einsum("ji,jk,ki->i", np.abs(axes), np.abs(matrix), np.abs(axes))
    return 4 * len(matrix) * EPSILON * sizes


def _moments(name: str, mean: ArrayLike, covariance: ArrayLike) -> tuple[Array, Array]:
    """A mean and a covariance matrix which, unlike `Normal`'s, may be singular."""
    centre = finite_array(f"mean_{name}", np.atleast_1d(mean), 1)
    d = len(centre)
    if np.ndim(covariance) == 0:
        matrix = finite_array(f"cov_{name}", covariance, 0) * np.eye(d)
    else:
        matrix = finite_array(f"cov_{name}", covariance, 2)
    if matrix.shape != (d, d):
        raise InputError(f"cov_{name} must be {d} × {d} like mean_{name}, got {matrix.shape}")
    size = np.abs(matrix).max()
    lopsided = np.abs(matrix - matrix.T).max() > 1e-12 * size
    if lopsided or np.linalg.eigvalsh(matrix)[0] < -4 * d * EPSILON * size:
        raise InputError(
            f"cov_{name} must be symmetric and positive semi-definite, got {covariance!r}"
        )
    return centre, matrix
