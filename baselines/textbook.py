"""KKL_α as the paper writes it: the yardstick of every speed claim."""

import torch
from torch import Tensor

from kkl.kernels import Kernel

_EIGENVALUE_FLOOR = 1e-30


def textbook_kkl(x: Tensor, y: Tensor, alpha: float, kernel: Kernel) -> Tensor:
    """Tr(K_p log K_p) − Tr(I_α K log K) for equal weights, by two dense eigendecompositions.

    Its gradient is autograd's, which is not finite at tied eigenvalues.
    """
    n, m = len(x), len(y)
    points = torch.cat([x, y])
    gram = kernel.gram(points, points)
    roots = torch.cat([x.new_full((n,), alpha / n), x.new_full((m,), (1 - alpha) / m)]).sqrt()
    own = torch.linalg.eigh(gram[:n, :n] / n).eigenvalues.clamp(min=_EIGENVALUE_FLOOR)
    mixed, vectors = torch.linalg.eigh(roots[:, None] * gram * roots)
    mixed = mixed.clamp(min=_EIGENVALUE_FLOOR)
    shares = vectors[:n].square().sum(0) / alpha
    value: Tensor = (own * own.log()).sum() - (shares * mixed * mixed.log()).sum()
    return value
