"""The kernel Stein discrepancy, whose flow is KSD descent (Korba et al. 2021)."""

from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor

from kkl.baselines.solvers.pair_sums import tiles
from kkl.clouds import Cloud
from kkl.divergence import Divergence
from kkl.errors import InputError
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_terms import tile_sum
from kkl.kernels import Gaussian, InverseMultiquadric, Kernel, RadialKernel
from kkl.kernels.base import mean, members
from kkl.kernels.resolved import unwrapped
from kkl.kernels.watching import Float64
from kkl.numerics.distances import squared_distances, weighted_differences
from kkl.scores import Score, no_score, score_and_pull_back, score_at


@dataclass(frozen=True)
class KSD(KernelDivergence):
    """The squared kernel Stein discrepancy E u(x, x′), as a V-statistic. With s = ∇ log q,

        u(x, x′) = s(x)·s(x′) k + s(x)·∇′k + s(x′)·∇k + ∇·∇′k

    It sees the target through its score alone: give that to `bind` or `kkl.flow`. The target's
    points only count towards a median bandwidth.

    Args:
        kernel: A smooth radial kernel. Its bandwidth may be learnt, or be a list.

    >>> KSD(Gaussian(bandwidth=1.0)).bind([0.0], score=lambda x: -x)([2.0])
    5.0
    """

    kernel: Kernel = field(default_factory=InverseMultiquadric)

    def __post_init__(self) -> None:
        if not (isinstance(unwrapped(self.kernel), RadialKernel) and self.kernel.smooth):
            raise InputError(
                "KSD needs a smooth radial kernel such as kkl.InverseMultiquadric(), "
                f"got {self.kernel!r}"
            )

    def with_score(self, score: Score) -> Divergence:
        return _ScoredKSD(self.kernel, score=score)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        raise no_score("KSD")

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor:
        raise no_score("KSD")


@dataclass(frozen=True)
class _ScoredKSD(KSD):
    score: Score = field(kw_only=True)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        if wanted.x_gradient:
            scores, pull_back = score_and_pull_back(self.score, x.points)
        else:
            scores = score_at(self.score, x.points)
        # u is linear in the kernel.
        parts = _radial_members(self.kernel)
        sums = mean(_stein_sums(member, x, scores, wanted.x_gradient) for member in parts)
        means, in_points, in_scores = sums.split([1, *[x.points.shape[1]] * 2], dim=1)
        return Evaluation(
            (x.weights @ means[:, 0]).clamp(min=0),
            2 * (in_points + pull_back(in_scores)) if wanted.x_gradient else None,
            2 * means[:, 0],
            torch.zeros_like(y.points) if wanted.y_gradient else None,
            torch.zeros_like(y.weights) if wanted.y_variation else None,
        )

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor:
        points, scores = x.points - x.points[0], score_at(self.score, x.points)
        left, right = _drift_factors(points, scores)

        def tile(i: slice, j: slice) -> Tensor:
            squares = squared_distances(points[i], points[j])
            products, drifts = scores[i] @ scores[j].T, left[i] @ right[j].T

            def stein(kernel: RadialKernel) -> Tensor:
                scale = kernel.sigma**-2
                k0, k1, k2 = _tracked_profiles(kernel, squares * scale, 2)
                return k0 * products + scale * k1 * drifts - scale**2 * k2 * squares

            return x.weights[i] @ mean(map(stein, _radial_members(live))) @ x.weights[j]

        return tile_sum(tile, points, points)


def _radial_members(kernel: Kernel) -> list[RadialKernel]:
    return members(cast(RadialKernel, unwrapped(kernel)))


def _drift_factors(points: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Rows whose inner products are (s_i − s_j)·(x_i − x_j) + d."""
    own = (scores * points).sum(dim=1, keepdim=True) + points.shape[1] / 2
    ones = torch.ones_like(own)
    return torch.cat([own, ones, -scores, -points], 1), torch.cat([ones, own, points, scores], 1)


def _stein_sums(kernel: RadialKernel, x: Cloud, scores: Tensor, gradient: bool) -> Tensor:
    """A row for each x_i: Σ_j a_j u_ij and, if asked for, its derivatives in x_i and in s(x_i).

    In bandwidths, with r = x_i − x_j and k_p the profile after p applications of −2 d/d|r|²,

        u = k_0 s_i·s_j + k_1 ((s_i − s_j)·r + d) − k_2 |r|²,    ∇k_p = −k_{p+1} r
    """
    sigma, d = kernel.sigma, x.points.shape[1]
    points, scores = (x.points - x.points[0]) / sigma, scores * sigma
    left, right = _drift_factors(points, scores)
    sums = points.new_zeros(len(points), 1 + 2 * d)
    means, in_points, in_scores = sums[:, 0], sums[:, 1 : 1 + d], sums[:, 1 + d :]
    for i, j in tiles(points, points):
        squares, weights = squared_distances(points[i], points[j]), x.weights[j]
        k0, k1, k2, k3 = _profiles(kernel, squares)
        products, drifts = scores[i] @ scores[j].T, left[i] @ right[j].T
        stein = (k0 * products).addcmul_(k1, drifts).addcmul_(k2, squares, value=-1)
        means[i] += stein @ weights
        if gradient:
            slopes = products.mul_(k1).addcmul_(k2, drifts.add_(2)).addcmul_(k3, squares, value=-1)
            in_points[i] += weighted_differences(scores[i], scores[j], k1, torch.inf, weights)
            in_points[i] -= weighted_differences(points[i], points[j], slopes, 1.0, weights)
            in_scores[i] += k0 @ (weights[:, None] * scores[j])
            in_scores[i] += weighted_differences(points[i], points[j], k1, 1.0, weights)
    in_points /= sigma
    in_scores *= sigma
    return sums / sigma**2


def _profiles(kernel: RadialKernel, squares: Tensor) -> list[Tensor]:
    """The profile at these squared distances, and after each of three applications of −2 d/ds."""
    if type(kernel) is Gaussian:
        return [kernel.profile(squares.clone())] * 4
    if type(kernel) is InverseMultiquadric:
        profiles = [kernel.profile(squares.clone())]
        factor = profiles[0].square()
        for odd in (1, 3, 5):
            profiles.append(torch.addcmul(factor.new_zeros(()), profiles[-1], factor, value=odd))
        return profiles
    with torch.inference_mode(False), torch.enable_grad():
        profiles = _tracked_profiles(kernel, squares.clone(), 3)
    if not profiles[-1].isfinite().all():
        raise InputError(
            "KSD needs a profile with three finite derivatives, also at a distance of 0, "
            f"got {kernel!r}"
        )
    return [profile.detach() for profile in profiles]


def _tracked_profiles(kernel: RadialKernel, s: Tensor, count: int) -> list[Tensor]:
    """The profile and `count` applications of −2 d/ds, with their history."""
    s.requires_grad_()
    with Float64():
        profiles = [kernel.profile(s.clone())]
    for _ in range(count):
        # The 0 keeps a derivative that has become a constant in the graph.
        total = (profiles[-1] + 0 * s).sum()
        profiles.append(-2 * torch.autograd.grad(total, s, create_graph=True)[0])
    return profiles
