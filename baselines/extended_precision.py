"""KKL_α in 80-bit floats: the slow reference from which errors are measured.

It shares no code with the library. Features come from a greedy Cholesky decomposition, to a
residual 10⁴ times below the library's. They go straight into an SVD, so that no covariance
matrix squares their errors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kkl.errors import InputError

LongArray = NDArray[Any]

#: Whether NumPy's long double is wider than float64 here, as it is on x86 Linux.
AVAILABLE = bool(np.finfo(np.longdouble).eps < 1e-18)
_FLOOR = 1e-40

# k and −k′(r)/r as functions of r = |x − y|/σ.
_PROFILES = {
    "Gaussian": lambda r: (np.exp(-(r**2) / 2),) * 2,
    "InverseMultiquadric": lambda r: ((1 + r**2) ** -0.5, (1 + r**2) ** -1.5),
    "Laplace": lambda r: (np.exp(-r), np.exp(-r) / np.where(r > 0, r, np.inf)),
}


def extended_kkl(
    kernel: str,
    bandwidth: float,
    alpha: float,
    x: LongArray,
    y: LongArray,
    x_weights: LongArray | None = None,
    y_weights: LongArray | None = None,
    *,
    extended: bool = True,
) -> tuple[float, LongArray, LongArray]:
    """KKL_α and its derivatives in the points, by an algorithm of its own.

    Args:
        kernel: The class name of a built-in radial kernel.
        bandwidth: Its σ.
        alpha: α, between 0 and 1.
        x: Points of shape (n, d).
        y: Points of shape (m, d).
        x_weights: The weights of x. They are equal by default.
        y_weights: The weights of y. They are equal by default.
        extended: False runs it in float64: as independent, but no more accurate than the library.

    Returns:
        The value, and its derivatives in x and in y.
    """
    dtype, residual = (np.longdouble, 1e-18) if extended else (np.float64, 1e-14)
    if (extended and not AVAILABLE) or kernel not in _PROFILES:
        raise InputError(
            f"the extended-precision reference needs 80-bit floats and a kernel of "
            f"{list(_PROFILES)}, got {np.finfo(np.longdouble).dtype} and {kernel}"
        )
    a, b = (
        np.full(len(z), 1 / len(z)) if w is None else w / w.sum()
        for z, w in ((x, x_weights), (y, y_weights))
    )
    points = np.concatenate([x, y]).astype(dtype)

    def against(index: int) -> tuple[LongArray, LongArray]:
        """k(z, z_index) and its gradient in z, for every point z."""
        differences = (points - points[index]) / bandwidth
        gram, slope = _PROFILES[kernel](np.sqrt((differences**2).sum(1)))
        return gram, -slope[:, None] * differences / bandwidth

    rows = np.zeros((0, len(points)), dtype)
    left: LongArray = np.ones(len(points), dtype)
    pivots: list[int] = []
    while left.max() > residual:
        pivot = int(left.argmax())
        row = (against(pivot)[0] - rows[:, pivot] @ rows) / np.sqrt(left[pivot])
        row[pivots], row[pivot] = 0, np.sqrt(left[pivot])
        pivots.append(pivot)
        rows = np.vstack([rows, row])
        left -= row**2
        left[pivots] = 0

    value, pulls = _value_and_pulls(rows.astype(float), alpha, a, b)
    pulls, factor, gradient = pulls.astype(dtype), rows[:, pivots], np.zeros_like(points)
    for k in reversed(range(len(pivots))):
        pulls[k] = (pulls[k] - factor[k, k + 1 :] @ pulls[k + 1 :]) / factor[k, k]
        gradient += 2 * pulls[k, :, None] * against(pivots[k])[1]
    derivative = gradient.astype(float) * np.concatenate([a, b])[:, None]
    return value, derivative[: len(x)], derivative[len(x) :]


def _value_and_pulls(
    features: LongArray, alpha: float, a: LongArray, b: LongArray
) -> tuple[float, LongArray]:
    """The value, and A f(x_i) beside B f(y_j), where A and B give the first variations."""
    of_x, of_y = features[:, : len(a)], features[:, len(a) :]
    weights = np.concatenate([alpha * a, (1 - alpha) * b])
    v, own, _ = np.linalg.svd(of_x * np.sqrt(a), full_matrices=False)
    u, mixed, _ = np.linalg.svd(features * np.sqrt(weights), full_matrices=False)
    own, mixed = np.maximum(own**2, _FLOOR), np.maximum(mixed**2, _FLOOR)
    root = u.T @ (of_x * np.sqrt(a))
    m = root @ root.T
    value = own @ np.log(own) - np.diag(m) @ np.log(mixed)

    lower = np.minimum.outer(mixed, mixed)
    ratio = np.maximum(np.abs(np.subtract.outer(mixed, mixed)) / lower, _FLOOR)
    inner = np.log1p(ratio) / ratio / lower * m
    x_operator = (v * (1 + np.log(own))) @ v.T - u @ (np.diag(np.log(mixed)) + alpha * inner) @ u.T
    y_operator = -(1 - alpha) * u @ inner @ u.T
    return float(value), np.hstack([x_operator @ of_x, y_operator @ of_y])
