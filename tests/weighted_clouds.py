"""Random weighted clouds for the tests of the baselines."""

import numpy as np
import torch


def clouds(n=7, m=5, d=2, seed=0):
    """x, y and their unnormalised weights, all requiring gradients."""
    rng = np.random.default_rng(seed)
    arrays = (
        rng.normal(size=(n, d)),
        rng.normal(0.5, 0.8, size=(m, d)),
        rng.uniform(0.2, 1, n),
        rng.uniform(0.2, 1, m),
    )
    return tuple(torch.tensor(array, requires_grad=True) for array in arrays)


def normalised_arrays(n=7, m=5, d=2, seed=0):
    x, y, a, b = (part.detach().numpy() for part in clouds(n, m, d, seed))
    return x, y, a / a.sum(), b / b.sum()


def value_and_derivatives(divergence, *inputs):
    value = divergence(*inputs)
    return value.detach(), *torch.autograd.grad(value, inputs)
