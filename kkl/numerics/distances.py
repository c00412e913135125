"""Pairwise differences and distances that keep their digits.

The expansion |x|² + |y|² − 2 x·y is fast, but it cancels for points that are much closer to
each other than to the origin. It serves here only for the pairs where it is harmless.
"""

import torch
from torch import Tensor

# Up to this dimension, a pass over each coordinate is as fast as a matrix product.
_FEW_COORDINATES = 4
# The expansion may lose this factor of relative accuracy.
_HARMLESS_CANCELLATION = 16
# A sum of differences by matrix product may lose this factor.
_HARMLESS_SPREAD = 1e3


def squared_distances(x: Tensor, y: Tensor, scale: float = 1.0) -> Tensor:
    """scale · |x_i − y_j|² as a new (n, m) tensor, each entry accurate relative to its own size."""
    if x.shape[1] <= _FEW_COORDINATES:
        rows, columns = x.T.unsqueeze(2), y.T.contiguous()
        difference = rows[0] - columns[0]
        total = torch.addcmul(x.new_zeros(()), difference, difference, value=scale)
        for axis in range(1, x.shape[1]):
            difference = rows[axis] - columns[axis]
            total.addcmul_(difference, difference, value=scale)
        return total
    centre = x.detach().mean(0)
    u, v = x - centre, y - centre
    norms = u.square().sum(1, keepdim=True) + v.square().sum(1)
    total = torch.addmm(norms, u, v.T, alpha=-2)
    i, j = (total < norms.div_(_HARMLESS_CANCELLATION)).nonzero(as_tuple=True)
    if len(i) * x.shape[1] > 2 * total.numel():
        total = torch.cdist(x, y, compute_mode="donot_use_mm_for_euclid_dist").square()
    else:
        total[i, j] = (x[i] - y[j]).square().sum(1)
    return total.mul_(scale)


def weighted_differences(
    x: Tensor, y: Tensor, coefficients: Tensor, length: float, scales: Tensor | None = None
) -> Tensor:
    """Σ_j c_ij s_j (x_i − y_j), of shape (n, d), accurate where differences are about `length`."""
    if scales is None:
        scales = y.new_ones(y.shape[0])
    centre = x[0]
    u = x - centre
    if float(u.abs().max()) <= _HARMLESS_SPREAD * length:
        moments = torch.cat([(y - centre).T * scales, scales[None]]) @ coefficients.T
        return u.mul_(moments[-1, :, None]).sub_(moments[:-1].T)
    sums = [
        (x[:, axis, None] - y[:, axis]).mul_(coefficients) @ scales for axis in range(x.shape[1])
    ]
    return torch.stack(sums, dim=1)


def spread_sample(count: int, size: int) -> Tensor:
    """At most `size` of `count` indices, at random but the same at every call."""
    if count <= size:
        return torch.arange(count)
    generator = torch.Generator().manual_seed(0)
    if count > 16 * size:
        drawn: Tensor = torch.randint(count, (size,), generator=generator).unique()
        return drawn
    return torch.randperm(count, generator=generator)[:size]
