"""Pairs of clouds that strain float64, in units of the bandwidth."""

import numpy as np

SHAPES = [
    "plain",
    "wide kernel",
    "narrow kernel",
    "coincident",
    "collapsed source",
    "collapsed target",
    "one near twin",
    "repeats",
    "outliers",
    "near a curve",
    "far cluster",
]
#: The shapes for which the promise on the gradient is the looser one.
DEGENERATE = {"coincident", "collapsed source", "one near twin"}


def awkward_pair(shape, rng, n, m, dimension):
    x, y = 0.7 * rng.normal(size=(n, dimension)) + 0.3, rng.normal(size=(m, dimension))
    tiny = 10 ** rng.uniform(-10, -4.7)
    if shape == "wide kernel":
        scale = 10 ** rng.uniform(-3.5, -0.5)
        x, y = scale * x, scale * y
    elif shape == "narrow kernel":
        x, y = 8 * x, 8 * y
    elif shape == "coincident":
        x = y + tiny * rng.normal(size=y.shape)
    elif shape == "collapsed source":
        x = 0.3 + tiny * x
    elif shape == "collapsed target":
        y = tiny * y
    elif shape == "one near twin":
        x[0] = y[0] + tiny * x[0]
    elif shape == "repeats":
        x, y = x[rng.integers(n, size=n)], np.concatenate([y, y[:2], x[:1]])
    elif shape == "outliers":
        x[0] += 6
        y[0] -= 300
    elif shape == "near a curve":
        x[:, -1], y[:, -1] = np.sin(x[:, 0]) + tiny * x[:, -1], np.sin(y[:, 0])
    elif shape == "far cluster":
        x[::2] += 1e6
        y[::2] += 1e6
    return x, y
