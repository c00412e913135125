"""Kernel terms: sums Σ c_ij k(u_i, v_j) whose constant c is a divergence's derivative in k.

Such a sum has the divergence's first derivative in anything that k depends on, and autograd can
follow it through `gram`. Its value means nothing.
"""

import itertools
import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from kkl.clouds import Cloud
from kkl.errors import InputError
from kkl.evaluation import Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel
from kkl.kernels.watching import live_gram
from kkl.low_rank.features import Basis, select_landmarks
from kkl.low_rank.limits import largest_whole, rank_limit

# Autograd keeps the graph of one tile at a time, with sides of this many points.
_CPU_TILE, _GPU_TILE = 512, 2048
# From this many points on, landmarks are tried in place of all pairs.
_MANY_POINTS = 2048


class Linear(Kernel):
    """k(u, v) = u·v. Between the features of another kernel, it is that kernel."""

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return x @ y.T

    def pull_back(self, x: Tensor, y: Tensor, gram: Tensor, coefficients: Tensor) -> Tensor:
        return (coefficients @ y).expand_as(x).clone()


def feature_term(divergence: KernelDivergence, x: Cloud, y: Cloud, live: Kernel) -> Tensor | None:
    """The term of any divergence that sees the points through its kernel alone.

    That is the same divergence between the points' features, under the linear kernel. So its own
    solver gives the derivative in the features. None if there is no such derivative.
    """
    points, n = torch.cat([x.points, y.points]), len(x.points)
    with torch.no_grad():
        basis, features = _all_features(points, divergence.kernel)
        unit = (features / features.square().sum(0).sqrt()).T.contiguous()
        found = divergence.with_kernel(Linear(1.0)).evaluate(
            Cloud(unit[:n], x.weights),
            Cloud(unit[n:], y.weights),
            Wanted(x_gradient=True, y_gradient=True),
        )
    if found.x_gradient is None or found.y_gradient is None:
        return None
    pulls = torch.cat([found.x_gradient, found.y_gradient]).T * torch.cat([x.weights, y.weights])
    return _through_features(basis, points, features, pulls, live)


def charge_term(kernel: Kernel, points: Tensor, charges: Tensor, live: Kernel) -> Tensor:
    """The term of ‖Σ w_i φ(z_i)‖² for constant charges w. It needs no decomposition."""
    count = len(points)
    if count >= _MANY_POINTS and kernel.smooth:
        most = min(4 * math.isqrt(count), rank_limit(count, points.device, kept=True))
        with torch.no_grad():
            selection = select_landmarks(points, kernel, max_rank=most)
        if selection is not None:
            basis, features = selection
            pulls = torch.outer(2 * (features @ charges), charges)
            return _through_features(basis, points, features, pulls, live)
    return tile_sum(
        lambda i, j: charges[i] @ live_gram(live, points[i], points[j]) @ charges[j], points, points
    )


def tile_sum(term: Callable[[slice, slice], Tensor], rows: Tensor, columns: Tensor) -> Tensor:
    """The sum of `term` over tiles of all pairs. Beyond one tile, `backward` runs each again."""
    side = _CPU_TILE if rows.is_cpu else _GPU_TILE
    cuts = ([slice(k, k + side) for k in range(0, len(each), side)] for each in (rows, columns))
    tiles = list(itertools.product(*cuts))
    if len(tiles) == 1:
        return term(*tiles[0])
    parts = [checkpoint(term, *t, use_reentrant=False, preserve_rng_state=False) for t in tiles]
    return torch.stack(parts).sum()


def _all_features(points: Tensor, kernel: Kernel) -> tuple[Basis, Tensor]:
    limit = rank_limit(len(points), points.device, kept=True)
    selection = select_landmarks(points, kernel, max_rank=limit)
    if selection is None:
        raise InputError(
            f"a gradient in the parameters of {kernel!r} needs the features of all "
            f"{len(points):,} points, but their rank is above {limit:,}, and at full rank only "
            f"about {largest_whole(points.device):,} points fit on {points.device}. Use "
            "minibatches, or torch.no_grad() for the value alone."
        )
    return selection


def _through_features(
    basis: Basis, points: Tensor, features: Tensor, pulls: Tensor, live: Kernel
) -> Tensor:
    """The term of a function whose derivative in the features F = C⁻¹ k(S, points) is `pulls`.

    With k(S, S) = C Cᵀ, the change C⁻¹ dC is the lower half of C⁻¹ dk(S, S) C⁻ᵀ. The symmetric
    half would do as well in exact arithmetic, but it divides the errors of `pulls` by the pivots.
    """
    lower = (pulls @ features.T).tril_()
    lower.diagonal().div_(2)
    among_landmarks = basis.on_landmarks(basis.on_landmarks(lower).T)
    coefficients = torch.cat([basis.on_landmarks(pulls), -among_landmarks], 1)
    rows, columns = basis.landmarks, torch.cat([points, basis.landmarks])
    return tile_sum(
        lambda i, j: (coefficients[i, j] * live_gram(live, rows[i], columns[j])).sum(),
        rows,
        columns,
    )
