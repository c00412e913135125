"""Sums of a Gaussian kernel by non-uniform FFTs, with what they cost beside sums over pairs.

Costs count the pairs that take as long. Fields are those of `kkl.baselines.solvers.pair_sums`.
"""

import math

import torch
from torch import Tensor

from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.pair_sums import Charges, own_field
from kkl.kernels import Gaussian, Kernel
from kkl.low_rank.clusters import cluster_labels, packed, reach, widths
from kkl.low_rank.fourier import FourierBox

# What the series may miss of the kernel, and the kernel between two clusters.
_NEGLIGIBLE = 2e-15
# By dimension: the cost of a point, and of a frequency.
_POINT_COSTS = {1: 30, 2: 80, 3: 1200}
_FREQUENCY_COSTS = {1: 80, 2: 120, 3: 300}
_FIXED_COST = 400_000
_MOST_FREQUENCIES = 2**21
# A search for clusters pays from this many pairs on, in all and for each point.
_SPLIT_PAIRS, _SPLIT_PAIRS_PER_POINT = 2e7, 1000
_SMALLEST_GROUP = 256


def cheap_box(kernel: Kernel, pairs: float, *clouds: Tensor) -> FourierBox | None:
    """A box around the clouds, if transforms of the first cost less than this many pairs.

    A second cloud is the target, which is transformed once in any case.
    """
    dimension, count = clouds[0].shape[1], len(clouds[0])
    if type(kernel) is not Gaussian or dimension not in _POINT_COSTS or not clouds[0].is_cpu:
        return None
    left = pairs - _FIXED_COST - count * _POINT_COSTS[dimension]
    if left <= 0:
        return None
    cutoff = reach(kernel, _NEGLIGIBLE)
    box = FourierBox.around(clouds[-1], widths(kernel, *clouds), kernel.sigma, cutoff)
    most = min(_MOST_FREQUENCIES, left / _FREQUENCY_COSTS[dimension])
    return box if math.prod(box.shape()) <= most else None


def energy(box: FourierBox, transform: Tensor) -> Tensor:
    """Σ_ij w_i w_j k(z_i, z_j), given the transform of the charges w."""
    return (box.masses * (transform.real.square() + transform.imag.square())).sum()


def _series_field(box: FourierBox, transform: Tensor, points: Tensor, gradient: bool) -> Tensor:
    """The field at these points of the charges with this transform."""
    slopes, values = box.series(box.masses * transform.conj(), points, gradient, True)
    assert values is not None
    return values[None] if slopes is None else torch.cat([values[None], slopes.T])


def may_split(count: int, pairs: float) -> bool:
    return pairs >= max(_SPLIT_PAIRS, _SPLIT_PAIRS_PER_POINT * count)


def clustered_field(
    kernel: Kernel, points: Tensor, charges: Charges, pairs: float
) -> Tensor | None:
    """`own_field` one cluster at a time, or None if that would not halve this many pairs."""
    gap = reach(kernel, _NEGLIGIBLE)
    if not may_split(len(points), pairs) or math.hypot(*widths(kernel, points)) <= 2 * gap:
        return None
    groups = packed(cluster_labels(points, gap * kernel.sigma), _SMALLEST_GROUP)
    boxes = [cheap_box(kernel, len(group) ** 2 / 2, points[group]) for group in groups]
    if sum(len(g) ** 2 for g, box in zip(groups, boxes, strict=True) if box is None) > pairs:
        return None
    field = charges.zero_field(points)
    for group, box in zip(groups, boxes, strict=True):
        own, weights = points[group], charges.weights[group]
        if box is None:
            part = own_field(interaction_of(kernel), own, Charges(weights, charges.gradient))
        else:
            part = _series_field(box, box.transform(own, weights), own, charges.gradient)
        field[:, group] = part
    return field
