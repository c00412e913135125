"""The Gram matrices of many small sets of points at once."""

from collections.abc import Callable
from typing import TypeGuard

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.evaluation import Evaluation
from kkl.kernels import Gaussian, InverseMultiquadric, Kernel, RadialKernel

# The pairs are taken some at a time, so that their matrices stay in the processor's cache.
_CPU_ENTRIES, _GPU_ENTRIES = 2**16, 2**24
# Within this many bandwidths, a sum of differences by matrix product keeps enough digits.
_HARMLESS_SPREAD = 1e3


def is_batched_kernel(kernel: Kernel) -> TypeGuard[RadialKernel]:
    """Whether this kernel's slope is known to follow from its value alone."""
    is_single = not isinstance(kernel.bandwidth, tuple | Tensor)
    return type(kernel) in (Gaussian, InverseMultiquadric) and is_single


class GramBatch:
    """k within each set of points, of shape (B, N, d). A median bandwidth is each set's own."""

    def __init__(self, points: Tensor, kernel: RadialKernel) -> None:
        self._points = points
        distances = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
        if isinstance(kernel.bandwidth, str):
            self._bandwidths = _medians(points, distances, kernel)[:, None, None]
            # Checks the range of the bandwidths. The slopes need only the narrowest.
            narrowest, widest = map(float, self._bandwidths.aminmax())
            self.kernel = kernel.with_bandwidth(widest).with_bandwidth(narrowest)
        else:
            self.kernel, self._bandwidths = kernel, points.new_full((1, 1, 1), kernel.sigma)
        self.gram = kernel.profile(distances.div_(self._bandwidths).square_())

    def field(
        self, rows: slice, coefficients: Tensor, gradient: bool, value: bool
    ) -> tuple[Tensor | None, Tensor | None]:
        """2 Σ_j c_ij ∇k(z_i, z_j) and Σ_j c_ij k(z_i, z_j) for these rows i, where wanted."""
        gram = self.gram[:, rows]
        values = (coefficients * gram).sum(2) if value else None
        if not gradient:
            return None, values
        points, own = self._points, self._points[:, rows]
        pulls = coefficients * self.kernel.slope(own, points, gram)
        centred = points - points[:, :1]
        if (centred.abs() <= _HARMLESS_SPREAD * self._bandwidths).all():
            sums = torch.baddbmm(centred[:, rows] * pulls.sum(2, True), pulls, centred, alpha=-1)
        else:
            axes = zip(own.unbind(2), points.unbind(2), strict=True)
            sums = torch.stack([((u[:, :, None] - v[:, None]) * pulls).sum(2) for u, v in axes], 2)
        return sums.div_(self._bandwidths).div_(self._bandwidths).mul_(-2), values


def evaluate_pairs(
    x: Cloud,
    y: Cloud,
    kernel: RadialKernel,
    evaluate: Callable[[GramBatch, Tensor, Tensor], Evaluation],
) -> Evaluation:
    """A batch's evaluation, from that of some pairs' Gram matrices (x before y) and weights."""
    points = torch.cat([x.points, y.points], 1)
    count = max(1, (_CPU_ENTRIES if points.is_cpu else _GPU_ENTRIES) // points.shape[1] ** 2)
    chunks = zip(*(part.split(count) for part in (points, x.weights, y.weights)), strict=True)
    found = [evaluate(GramBatch(own, kernel), a, b) for own, a, b in chunks]
    return Evaluation._make(
        None if parts[0] is None else torch.cat(parts) for parts in zip(*found, strict=True)
    )


def _medians(points: Tensor, distances: Tensor, kernel: RadialKernel) -> Tensor:
    count = points.shape[1]
    rows, columns = torch.triu_indices(count, count, 1, device=distances.device)
    upper = distances.flatten(1).index_select(1, rows * count + columns)
    if upper.all():
        middle = (len(rows) - 1) // 2
        return upper.new_tensor(np.partition(upper.cpu().numpy(), middle)[:, middle])
    # A repeated point counts once.
    return upper.new_tensor([kernel.resolve(each[:1], each[1:]).sigma for each in points])
