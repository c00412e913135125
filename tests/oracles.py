"""Slow KKL_α in 70 digits, sharing no code with the library."""

import mpmath as mp
import numpy as np


def _kernel(name, bandwidth, u, v):
    if name == "Periodic":
        total = 1
        for s, t in zip(u, v, strict=True):
            total = total / (1 + (mp.sin(mp.pi * (s - t)) / mp.sinh(bandwidth / 2)) ** 2)
        return total
    square = sum((s - t) ** 2 for s, t in zip(u, v, strict=True)) / bandwidth**2
    if name == "Gaussian":
        return mp.exp(-square / 2)
    return mp.exp(-mp.sqrt(square)) if name == "Laplace" else 1 / mp.sqrt(1 + square)


def _closed_form(name, bandwidth, alpha, x, y, a, b):
    def trace(points, weights, rows):
        gram = mp.matrix([[_kernel(name, bandwidth, u, v) for v in points] for u in points])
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
