"""Slow KKL_α in higher precision, sharing no code with the library."""

import mpmath as mp
import numpy as np


def _kernel(name, bandwidth, u, v, lib):
    """k(u, v) for coordinate sequences, in the arithmetic of `lib`."""
    if name == "Periodic":
        total = 1
        pi = 4 * lib.atan(0 * bandwidth + 1)
        for s, t in zip(u, v, strict=True):
            total = total / (1 + (lib.sin(pi * (s - t)) / lib.sinh(bandwidth / 2)) ** 2)
        return total
    square = sum((s - t) ** 2 for s, t in zip(u, v, strict=True)) / bandwidth**2
    if name == "Gaussian":
        return lib.exp(-square / 2)
    return lib.exp(-lib.sqrt(square)) if name == "Laplace" else 1 / lib.sqrt(1 + square)


def _closed_form(name, bandwidth, alpha, x, y, a, b):
    def trace(points, weights, rows):
        gram = mp.matrix([[_kernel(name, bandwidth, u, v, mp) for v in points] for u in points])
        roots = mp.diag([mp.sqrt(w) for w in weights])
        values, vectors = mp.eigsy(roots * gram * roots)
        return sum(
            e * mp.log(e) * sum(vectors[i, j] ** 2 for i in range(rows))
            for j, e in enumerate(values)
            if e > 0
        )

    mixed = [alpha * w for w in a] + [(1 - alpha) * w for w in b]
    return trace(x, a, len(x)) - trace(x + y, mixed, len(x)) / alpha


def precise(name, bandwidth, alpha, x, y, a, b, x_step=0.0, y_step=0.0):
    """The closed form in 70 digits, and its central difference along the given steps."""
    with mp.workdps(70):
        a, b = ([mp.mpf(w) / mp.fsum(weights) for w in weights] for weights in (a, b))
        exact = np.vectorize(mp.mpf, otypes=[object])
        h = mp.mpf(10) ** -25 * bandwidth
        ahead, behind = (
            _closed_form(
                name,
                mp.mpf(bandwidth),
                mp.mpf(alpha),
                (exact(x) + t * exact(x_step)).tolist(),
                (exact(y) + t * exact(y_step)).tolist(),
                a,
                b,
            )
            for t in (h, -h)
        )
        return float((ahead + behind) / 2), float((ahead - behind) / (2 * h))


def extended(name, bandwidth, alpha, x, y, a, b):
    """The value and both Euclidean gradients for hundreds of points, with a radial kernel.

    Features come from a greedy Cholesky in 80-bit floats, to a residual 10⁴ times below the
    library's. They go straight into an SVD, so that no covariance squares their errors.
    """
    n, sigma = len(x), np.longdouble(bandwidth)
    a, b = a / a.sum(), b / b.sum()
    z = np.concatenate([x, y]).astype(np.longdouble)
    rows, grams, pivots = np.zeros((0, len(z)), np.longdouble), [], []
    left = np.ones(len(z), np.longdouble)
    while left.max() > 1e-18:
        pivot = int(left.argmax())
        grams.append(_kernel(name, sigma, z.T, z[pivot], np))
        row = (grams[-1] - rows[:, pivot] @ rows) / np.sqrt(left[pivot])
        row[pivots] = 0
        row[pivot] = np.sqrt(left[pivot])
        pivots.append(pivot)
        rows = np.vstack([rows, row])
        left -= row**2
        left[pivots] = 0
    features, gram = rows.astype(float), np.array(grams)

    own_root = features[:, :n] * np.sqrt(a)
    v, own, _ = np.linalg.svd(own_root, full_matrices=False)
    weights = np.concatenate([alpha * a, (1 - alpha) * b])
    u, mixed, _ = np.linalg.svd(features * np.sqrt(weights), full_matrices=False)
    own, mixed = np.maximum(own**2, 1e-40), np.maximum(mixed**2, 1e-40)
    m = (u.T @ own_root) @ (u.T @ own_root).T
    value = own @ np.log(own) - np.diag(m) @ np.log(mixed)

    lower = np.minimum.outer(mixed, mixed)
    ratio = np.maximum(np.abs(np.subtract.outer(mixed, mixed)) / lower, 1e-30)
    inner = np.log1p(ratio) / ratio / lower * m
    x_operator = (v * (1 + np.log(own))) @ v.T - u @ (np.diag(np.log(mixed)) + alpha * inner) @ u.T
    y_operator = -(1 - alpha) * u @ inner @ u.T
    pulls = np.hstack([x_operator @ features[:, :n], y_operator @ features[:, n:]])
    pulls, factor = pulls.astype(np.longdouble), rows[:, pivots]
    for k in reversed(range(len(pivots))):
        pulls[k] = (pulls[k] - factor[k, k + 1 :] @ pulls[k + 1 :]) / factor[k, k]
    differences = z[None] - z[pivots, None]
    radii = np.sqrt((differences**2).sum(2)) / sigma
    slopes = {
        "Gaussian": gram,
        "InverseMultiquadric": gram**3,
        "Laplace": gram / np.where(radii > 0, radii, np.inf),
    }
    gradient = -2 * np.einsum("si,sik->ik", pulls * slopes[name], differences) / sigma**2
    gradient = gradient.astype(float) * np.concatenate([a, b])[:, None]
    return value, gradient[:n], gradient[n:]
