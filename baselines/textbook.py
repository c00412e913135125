"""KKL_α as the paper writes it: the yardstick of every speed claim."""

import torch
from torch import Tensor

from kkl.kernels import Kernel, RadialKernel

_EIGENVALUE_FLOOR = 1e-30


def textbook_kkl(
    x: Tensor,
    y: Tensor,
    alpha: float,
    kernel: Kernel,
    x_weights: Tensor | None = None,
    y_weights: Tensor | None = None,
) -> Tensor:
    """Tr(K_p log K_p) − Tr(I_α K log K), by two dense eigendecompositions.

    Args:
        x: Points of shape (n, d). With a radial kernel, they may be a batch.
        y: Points of shape (m, d), likewise.
        alpha: α, above 0.
        kernel: A kernel whose bandwidth is a number.
        x_weights: The weights of x, which must sum to 1. They are equal by default.
        y_weights: The weights of y, likewise.

    Returns:
        The value. Its gradient is autograd's, which is not finite at tied eigenvalues.
    """
    n, m = x.shape[-2], y.shape[-2]
    a = x.new_full((n,), 1 / n) if x_weights is None else x_weights
    b = y.new_full((m,), 1 / m) if y_weights is None else y_weights
    roots = torch.cat([alpha * a, (1 - alpha) * b], dim=-1).sqrt()
    weighted = _gram(torch.cat([x, y], dim=-2), kernel) * (roots[..., None] * roots[..., None, :])
    own = torch.linalg.eigh(weighted[..., :n, :n] / alpha).eigenvalues.clamp(min=_EIGENVALUE_FLOOR)
    mixed, vectors = torch.linalg.eigh(weighted)
    mixed = mixed.clamp(min=_EIGENVALUE_FLOOR)
    shares = vectors[..., :n, :].square().sum(-2) / alpha
    value: Tensor = (own * own.log()).sum(-1) - (shares * mixed * mixed.log()).sum(-1)
    return value


def _gram(points: Tensor, kernel: Kernel) -> Tensor:
    if points.ndim == 2 or not isinstance(kernel, RadialKernel):
        return kernel.gram(points, points)
    scaled = points / kernel.sigma
    norms = scaled.square().sum(-1, keepdim=True)
    return kernel.profile(torch.baddbmm(norms + norms.mT, scaled, scaled.mT, alpha=-2))
