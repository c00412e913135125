"""One pair of clouds, taken through the table of `kkl.kernel_kl.choice`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.errors import InputError
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_kl import choice
from kkl.kernel_kl.closed_form import ClosedForm, is_resolved
from kkl.kernel_kl.cluster_sum import Group, find_groups, path_over_groups, sum_over_groups
from kkl.kernel_kl.feature_form import CovarianceForm, by_features, own_spectrum
from kkl.kernel_kl.rational_form import RationalForm, TargetSpectrum
from kkl.kernels import Kernel
from kkl.low_rank.embedding import (
    Embedding,
    Field,
    LandmarkEmbedding,
    embed,
    field_of,
    kept_embeddings,
)
from kkl.low_rank.features import ONE_ROUND_POINTS, landmarks_of_gram, own_gram
from kkl.low_rank.fourier_embedding import embed_in_box
from kkl.low_rank.halo import with_halo
from kkl.low_rank.limits import BYTES_PER_ENTRY, largest_whole, rank_limit

#: Features are chosen for an α. Where nothing is divided by one, the largest will do.
ANY_ALPHA = 1.0


@dataclass(frozen=True)
class Solver:
    """KKL_α for a resolved kernel and clouds whose weights are all positive.

    Every algorithm gives the variation in p with the same constant, so that groups can be joined.
    """

    kernel: Kernel
    tolerance: float
    remedies: str = "a wider or smoother kernel, fewer dimensions or a larger tolerance"

    @classmethod
    def without_tolerance(cls, kernel: Kernel) -> "Solver":
        """For another function of the covariances, whose user has no tolerance to loosen."""
        return cls(
            kernel, choice.DEFAULT_TOLERANCE, "a wider or smoother kernel or fewer dimensions"
        )

    def evaluate(self, p: Cloud, q: Cloud, alpha: float, wanted: Wanted) -> Evaluation:
        """For α in (0, 1)."""
        groups = self.groups(p, q, alpha)
        if groups is None:
            return self.evaluate_whole(p, q, alpha, wanted)
        return sum_over_groups(groups, p, q, alpha, wanted, self.evaluate_whole)

    def path(self, p: Cloud, q: Cloud, alphas: Sequence[float]) -> Tensor:
        """The values at each α in (0, 1)."""
        groups = self.groups(p, q, min(alphas))
        if groups is None:
            return self._whole_path(p, q, alphas)
        return path_over_groups(groups, p, q, alphas, self._whole_path)

    def unregularised(self, p: Cloud, q: Cloud, wanted: Wanted) -> Evaluation:
        """α = 0: infinite unless p's points are among q's, and never smooth in the points."""
        pooled = self.kernel.canonical(torch.cat([p.points, q.points]))
        nodes, index = pooled.unique(dim=0, return_inverse=True)
        a, b = (
            nodes.new_zeros(len(nodes)).index_add_(0, own, cloud.weights)
            for cloud, own in zip((p, q), index.split([len(p.points), len(q.points)]), strict=True)
        )
        if not b.all():
            return Evaluation(nodes.new_tensor(math.inf))
        dominance = float((b / a).min())
        if dominance < choice.SMALLEST_ALPHA:
            raise InputError(
                f"at alpha = 0, each point's weight in y must be at least "
                f"{choice.SMALLEST_ALPHA:g} of its weight in x for float64 to resolve the value, "
                f"got {dominance:.3g}"
            )
        source, target = self.landmarks(p, q, dominance)
        wanted = wanted._replace(x_gradient=False, y_gradient=False)
        return by_features(source, target, 0.0, dominance, wanted)

    def groups(self, p: Cloud, q: Cloud, alpha: float) -> list[Group] | None:
        """The groups that cannot see each other, or None if the clouds do not split."""
        distance = choice.cluster_distance(p, q, self.kernel, alpha, self.tolerance)
        return None if distance is None else find_groups(p, q, distance, choice.SMALLEST_GROUP)

    def evaluate_whole(self, p: Cloud, q: Cloud, alpha: float, wanted: Wanted) -> Evaluation:
        """`evaluate` without a search for groups."""
        n, m = p.points.shape[0], q.points.shape[0]
        if n + m <= choice.FEW_POINTS:
            return self._by_landmarks(
                self._from_gram(p, q, alpha, *self._gram(p, q)), alpha, wanted
            )
        if fourier := self._fourier(p, q, alpha):
            return by_features(fourier[0], fourier[1], alpha, alpha, wanted)
        if pair := self._low_rank_landmarks(p, q, alpha):
            return self._by_landmarks(pair, alpha, wanted)
        if choice.unbound_rational_form_pays(p, m, alpha, wanted):
            form = RationalForm(p, TargetSpectrum.of(q, self.kernel), self.tolerance)
            if result := form.evaluate(alpha, wanted):
                return result
        points, gram = self._gram(p, q)
        if is_resolved(gram, p.weights, q.weights, alpha, self.tolerance):
            closed = ClosedForm(gram, p.weights, q.weights, alpha, self.tolerance)
            return closed.evaluation(wanted, partial(_field_of_rows, self.kernel, points, gram))
        pair = self._from_gram(p, q, alpha, points, gram)
        del gram  # Its memory serves the next steps, which saves them page faults.
        return self._by_landmarks(pair, alpha, wanted)

    def landmarks(self, p: Cloud, q: Cloud, alpha: float) -> list[LandmarkEmbedding]:
        """The clouds in the features of landmarks, at any rank that fits."""
        return self._low_rank_landmarks(p, q, alpha) or self._from_gram(
            p, q, alpha, *self._gram(p, q)
        )

    def embedded(self, p: Cloud, q: Cloud, alpha: float) -> Sequence[Embedding]:
        """The clouds in the cheapest features that serve this α."""
        return self._fourier(p, q, alpha) or self.landmarks(p, q, alpha)

    def _whole_path(self, p: Cloud, q: Cloud, alphas: Sequence[float]) -> Tensor:
        smallest = min(alphas)
        pair = self._fourier(p, q, smallest) or self._low_rank_landmarks(p, q, smallest)
        if pair is None:
            pair = self._from_gram(p, q, smallest, *self._gram(p, q))
            rank = len(pair[0].basis.landmarks)
            if choice.rational_path_pays(len(p.points), len(q.points), rank, alphas):
                target = TargetSpectrum.of(q, self.kernel)
                return RationalForm(p, target, self.tolerance).path(alphas)
        source, covariance = pair[0].covariance, pair[1].covariance
        own = own_spectrum(source)
        return torch.stack([CovarianceForm(source, own, covariance, a, a).value for a in alphas])

    def _by_landmarks(
        self, pair: Sequence[LandmarkEmbedding], alpha: float, wanted: Wanted
    ) -> Evaluation:
        shape = pair[0].basis.landmarks.shape
        if choice.needs_halo(self.kernel, alpha, wanted) and choice.halo_fits(*shape):
            pair = with_halo(pair)
        return by_features(pair[0], pair[1], alpha, alpha, wanted)

    def _fourier(self, p: Cloud, q: Cloud, alpha: float) -> Sequence[Embedding] | None:
        if box := choice.fourier_box(p, q, self.kernel, alpha):
            return embed_in_box(box, p, q, box.transform(*q, order=2))
        return None

    def _low_rank_landmarks(
        self, p: Cloud, q: Cloud, alpha: float
    ) -> list[LandmarkEmbedding] | None:
        count, device = len(p.points) + len(q.points), p.points.device
        if count <= ONE_ROUND_POINTS:
            return None
        residual = choice.residual(self.kernel, alpha, self.tolerance)
        if count <= choice.UNGUARDED_POINTS:
            pair = embed([p, q], self.kernel, residual, count, expect_low_rank=True)
            rank = count if pair is None else len(pair[0].basis.landmarks)
            if rank_limit(rank, device) == rank:
                return pair
        limit = rank_limit(count, device)
        pair = embed([p, q], self.kernel, residual, limit, expect_low_rank=limit == count)
        if pair is None and limit < count:
            raise InputError(
                f"the Gram matrix of {len(p.points):,} + {len(q.points):,} points under "
                f"{self.kernel!r} has a rank above {limit:,}, and as a whole it needs about "
                f"{BYTES_PER_ENTRY * count**2 / 1e9:,.1f} GB. About {largest_whole(device):,} "
                f"points in all would fit on {device}. Subsample the clouds, or lower the rank "
                f"with {self.remedies}."
            )
        return pair

    def _gram(self, p: Cloud, q: Cloud) -> tuple[Tensor, Tensor]:
        points = torch.cat([p.points, q.points])
        return points, own_gram(points, self.kernel)

    def _from_gram(
        self, p: Cloud, q: Cloud, alpha: float, points: Tensor, gram: Tensor
    ) -> list[LandmarkEmbedding]:
        residual = choice.residual(self.kernel, alpha, self.tolerance)
        return kept_embeddings([p, q], *landmarks_of_gram(points, self.kernel, gram, residual))


def _field_of_rows(
    kernel: Kernel,
    points: Tensor,
    gram: Tensor,
    rows: slice,
    coefficients: Tensor,
    gradient: bool,
    value: bool,
) -> Field:
    return field_of(kernel, points[rows], points, gram[rows], coefficients, gradient, value)
