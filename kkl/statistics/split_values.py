"""A divergence's values under many splits, by the fastest way that its class offers.

A class offers one by defining either of these methods. A subclass does not inherit the offer, as
it may compute something else.

- `under_splits(self, splits: Splits) -> SplitValues` does the whole job.
- `of_covariances(self, p: Tensor, q: Tensor) -> Tensor` maps two stacks of kernel covariances,
  of shape (B, r, r), to B values. It is given the truncations that KKL is given.

A class with `symmetric = True` is evaluated in one direction only.
"""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from kkl.clouds import Cloud, as_points, normalised
from kkl.divergence import Divergence
from kkl.errors import InputError
from kkl.evaluation import Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.divergence import KKL
from kkl.kernels.on_features import deep_kernel
from kkl.statistics.covariances import covariance_values, kkl_of_covariances
from kkl.statistics.splits import Splits, SplitValues

# The plain loop copies about this many coordinates at a time.
_COPIED_ENTRIES = 2**20


def split_values(divergence: Divergence, splits: Splits) -> SplitValues:
    """The values of a resolved divergence, which must all be finite."""
    with torch.no_grad():
        divergence, splits = _on_features(divergence, splits)
        parts = [_of_batch(divergence, batch) for batch in splits.batches()]
    backward = [part.backward for part in parts if part.backward is not None]
    return SplitValues(
        _finite(torch.cat([part.forward for part in parts]), divergence),
        _finite(torch.cat(backward), divergence) if backward else None,
        all(part.exact for part in parts),
        parts[0].rounding,
    )


def _on_features(divergence: Divergence, splits: Splits) -> tuple[Divergence, Splits]:
    """The same problem with a deep kernel's features as the points, which runs its network once."""
    if not (
        isinstance(divergence, KernelDivergence) and (kernel := deep_kernel(divergence.kernel))
    ):
        return divergence, splits
    points = as_points(kernel.mapped(splits.points, splits.points[:0])[0], "the features")
    inner = divergence.with_kernel(kernel.kernel.resolve(points, points))
    return inner, replace(splits, points=points)


def _of_batch(divergence: Divergence, splits: Splits) -> SplitValues:
    offers, symmetric = vars(type(divergence)), divergence.symmetric
    if "under_splits" in offers:
        values: SplitValues = offers["under_splits"](divergence, splits)
        return values
    if type(divergence) is KKL and 0 < divergence.alpha < 1:
        of_pairs = partial(kkl_of_covariances, alpha=float(divergence.alpha))
        return covariance_values(splits, divergence.kernel, of_pairs, symmetric)
    if "of_covariances" in offers and isinstance(divergence, KernelDivergence):
        of_pairs = offers["of_covariances"].__get__(divergence)
        return covariance_values(splits, divergence.kernel, of_pairs, symmetric)
    forward, backward = [], []
    length = max(1, _COPIED_ENTRIES // (sum(splits.sizes) * splits.points.shape[1]))
    for batch in splits.batches(length):
        first, second = (Cloud(points, normalised(None, points)) for points in batch.samples())
        forward.append(_plain_values(divergence, first, second))
        if not symmetric:
            backward.append(_plain_values(divergence, second, first))
    return SplitValues(torch.cat(forward), torch.cat(backward) if backward else None, True)


def _plain_values(divergence: Divergence, x: Cloud, y: Cloud) -> Tensor:
    return _finite(divergence.evaluate_batch(x, y, Wanted()).value.detach(), divergence)


def _finite(values: Tensor, divergence: Divergence) -> Tensor:
    if not values.isfinite().all():
        raise InputError(
            "a test needs a divergence that is finite on every split of the pooled points, got "
            f"{values[~values.isfinite()][0].item()} from {divergence!r}. For KKL, use alpha > 0."
        )
    return values
