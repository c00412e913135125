"""KKL_α at many α for the price of two or three, when the Gram matrix has full rank."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.kernels import Kernel


def resolvent_path(
    x: Cloud, y: Cloud, kernel: Kernel, alphas: Sequence[float], tolerance: float
) -> Tensor:
    """The values at each α in (0, 1), from an integral whose costly part is free of α (derived):

        KKL_α = log(1/α) − ∫₀^∞ Σ_j [ λ_j/(t + γλ_j) − h_j/(t + γh_j) ] dt,   γ = α/(1 − α)

    λ are the eigenvalues of K_p, and h(t) those of K_p − K_pq (K_q + t)⁻¹ K_qp, all Gram matrices
    being weighted by √weights on both sides. This is log A = ∫ (1 + t)⁻¹ − (A + t)⁻¹ dt with
    Woodbury's identity. It needs about 40 spectra of size n and no division by α, where the closed
    form needs a full decomposition of size n + m for each α.
    """

    def weighted_gram(first: Cloud, second: Cloud) -> Tensor:
        gram = kernel.gram(first.points, second.points)
        return gram.mul_(first.weights.sqrt()[:, None]).mul_(second.weights.sqrt())

    own = weighted_gram(x, x)
    spectrum, basis = torch.linalg.eigh(weighted_gram(y, y))
    spectrum.clamp_(min=torch.finfo(own.dtype).eps * float(spectrum[-1]))
    cross = weighted_gram(x, y) @ basis
    masses = cross.square().sum(0) / spectrum
    gammas = own.new_tensor([alpha / (1 - alpha) for alpha in alphas])[:, None]

    def resolvent_trace(eigenvalues: Tensor, t: float) -> Tensor:
        return (eigenvalues / (t + gammas * eigenvalues)).sum(1)

    # In log t the poles lie π off the axis, so an even rule errs by about exp(−2π²/step).
    step = 2 * math.pi**2 / math.log(100 / tolerance)
    t = max(1, float(gammas.max())) * math.sqrt(10 / tolerance)
    last = tolerance / 10 * float(gammas.min()) / len(own)  # the integrand is at most n/γ
    whole = left = torch.linalg.eigvalsh(own).clamp_(min=0)
    terms, moving = [], True
    while t > last:
        if moving:
            left = _spectrum_left(own, cross / (spectrum + t).sqrt())
            # This is Σ_j h_j(t) − h_j(0). Once it is negligible, h serves for every smaller t.
            moving = float(masses @ (t / (spectrum + t))) > tolerance / 100
        terms.append(t * (resolvent_trace(whole, t) - resolvent_trace(left, t)))
        t *= math.exp(-step)
    # Before the first node the terms fall like 1/t, a geometric series.
    integral = step * (torch.stack(terms).sum(0) + terms[0] / math.expm1(step))
    return -own.new_tensor(alphas).log() - integral


def _spectrum_left(matrix: Tensor, removed: Tensor) -> Tensor:
    """The eigenvalues of `matrix − removed removedᵀ`, which is positive semi-definite."""
    if matrix.device.type != "cpu":
        values: Tensor = torch.linalg.eigvalsh(matrix - removed @ removed.T)
        return values.clamp_(min=0)
    # NumPy sees that the product is symmetric and does half the work; torch does not.
    factor = removed.numpy()
    return torch.from_numpy(np.linalg.eigvalsh(matrix.numpy() - factor @ factor.T)).clamp_(min=0)
