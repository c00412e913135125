"""The Gaussian MMD and its gradient by bare FINUFFT calls: the least that such a sum can cost.

It checks nothing, and shares no code with the library.
"""

import functools

import finufft
import numpy as np

from kkl.laws import Array

# In bandwidths, and in their inverse: the kernel and its spectrum are below 1e-12 beyond this.
CUTOFF = 7.5
TOLERANCE = 1e-12


def finufft_mmd(
    x: Array, y: Array, a: Array, b: Array, bandwidth: float, threads: int
) -> tuple[float, Array]:
    """The value, and its derivative in x, in one to three dimensions."""
    n, dimension = x.shape
    angles = np.empty((dimension, n + len(y)))
    angles[:, :n], angles[:, n:] = x.T, y.T
    low, high = angles.min(axis=1), angles.max(axis=1)
    steps = 2 * np.pi / (high - low + CUTOFF * bandwidth)
    angles -= (low + high)[:, None] / 2
    angles *= steps[:, None]
    reaches = np.ceil(CUTOFF / bandwidth / steps).astype(int)
    frequencies = np.ix_(*(s * np.arange(-k, k + 1) for s, k in zip(steps, reaches, strict=True)))
    spectrum = functools.reduce(
        np.multiply, [np.exp(-((bandwidth * axis) ** 2) / 2) for axis in frequencies]
    )
    spectrum /= spectrum.sum()
    # The grids fit the processor's cache, so sorting the points would only cost time.
    plan = functools.partial(finufft.Plan, eps=TOLERANCE, nthreads=threads, spread_sort=0)

    # One transform takes both clouds, as charges of opposite signs.
    forward = plan(1, spectrum.shape, isign=-1)
    forward.setpts(*angles)
    transform = forward.execute(np.concatenate([a, -b], dtype=complex))
    witness = spectrum * transform

    # The gradient is real, so each complex transform carries two of its coordinates.
    slopes = [2j * axis * witness for axis in frequencies] + [np.zeros_like(witness)]
    packed = np.stack([slopes[k] + 1j * slopes[k + 1] for k in range(0, dimension, 2)])
    backward = plan(2, spectrum.shape, n_trans=len(packed), isign=1)
    backward.setpts(*angles[:, :n])
    gradient = np.ascontiguousarray(backward.execute(packed).reshape(-1, n).T).view(float)
    return float(np.vdot(transform, witness).real), a[:, None] * gradient[:, :dimension]
