"""The choice among the ways to compute KKL_α, and the limits of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.divergence import Evaluation, Wanted
from kkl.errors import InputError
from kkl.kernel_kl.closed_form import ClosedForm
from kkl.kernel_kl.feature_form import FeatureForm
from kkl.kernel_kl.resolvent_path import resolvent_path
from kkl.kernels import Kernel
from kkl.low_rank.embedding import Embedding, embed
from kkl.low_rank.features import EXACT_RESIDUAL
from kkl.low_rank.target_sketch import TargetSketch
from kkl.numerics.memory import available_memory, fits

DEFAULT_TOLERANCE = 1e-8
SMALLEST_ALPHA = 1e-9
#: The largest numerical rank of a problem whose whole Gram matrix does not fit in memory.
MAX_RANK = 4096
_BYTES_PER_GRAM_ENTRY = 12 * 8
# The closed form's 1/α lifts its rounding error to as much as this over α.
_CLOSED_FORM_ROUNDING = 0.99e-12
# Up to this many points, trying the closed form costs less than finding the rank.
_FEW_POINTS = 200


@dataclass(frozen=True)
class Solver:
    """KKL_α for a resolved kernel and clouds whose weights are all positive."""

    kernel: Kernel
    tolerance: float

    def evaluate(self, p: Cloud, q: Cloud, alpha: float, wanted: Wanted) -> Evaluation:
        """For α in (0, 1): by features, unless the closed form is faster and as accurate."""
        serves = self._closed_form_serves(alpha)
        few = len(p.points) + len(q.points) <= _FEW_POINTS
        pair = None if serves and few else self._embed(p, q, alpha, only_low_rank=serves)
        if pair is None:
            closed = ClosedForm(p, q, self.kernel)
            if closed.resolves_gradient(alpha, self.tolerance):
                return closed.evaluate(alpha, wanted)
            del closed
        source, target = pair or self._embed_at_any_rank(p, q, alpha)
        return _by_features(source, target.covariance, target, alpha, alpha, wanted)

    def evaluate_sketch(
        self, p: Cloud, q: TargetSketch, alpha: float, wanted: Wanted
    ) -> Evaluation:
        source, _ = self._embed_at_any_rank(p, q.skeleton, alpha)
        return _by_features(source, q.covariance(source.basis), None, alpha, alpha, wanted)

    def path(self, p: Cloud, q: Cloud, alphas: Sequence[float]) -> list[Tensor]:
        """The values at each α in (0, 1), from one set of features or one Gram matrix."""
        n, m, smallest = len(p.points), len(q.points), min(alphas)
        # The resolvent's 40 spectra of size n, against one decomposition of size n + m per α.
        by_resolvent = n >= 100 and len(alphas) * (1 + m / n) ** 2 > 12
        only_low_rank = by_resolvent or self._closed_form_serves(smallest)
        if pair := self._embed(p, q, smallest, only_low_rank=only_low_rank):
            source, target = (embedding.covariance for embedding in pair)
            own = pair[0].spectrum()
            return [FeatureForm(source, own, target, alpha, alpha).value for alpha in alphas]
        if by_resolvent:
            return list(resolvent_path(p, q, self.kernel, alphas, self.tolerance))
        closed = ClosedForm(p, q, self.kernel)
        return [closed.evaluate(alpha, Wanted()).value for alpha in alphas]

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
        if dominance < SMALLEST_ALPHA:
            raise InputError(
                f"at alpha = 0, each point's weight in y must be at least {SMALLEST_ALPHA:g} of "
                f"its weight in x for float64 to resolve the value, got {dominance:.3g}"
            )
        source, target = self._embed_at_any_rank(p, q, dominance)
        result = _by_features(source, target.covariance, target, 0.0, dominance, wanted)
        return result._replace(x_gradient=None, y_gradient=None)

    def _closed_form_serves(self, alpha: float) -> bool:
        return alpha * self.tolerance >= _CLOSED_FORM_ROUNDING

    def _residual(self, alpha: float) -> float:
        """What the features may miss. The gradient's error is its root, the value's 12/√α of it."""
        if not self.kernel.smooth:
            return EXACT_RESIDUAL  # At a kink, a near twin left out gets a wholly wrong gradient.
        for_gradient = EXACT_RESIDUAL * (self.tolerance / DEFAULT_TOLERANCE) ** 2
        return max(EXACT_RESIDUAL, min(for_gradient, self.tolerance * math.sqrt(alpha) / 50))

    def _embed_at_any_rank(self, p: Cloud, q: Cloud, alpha: float) -> list[Embedding]:
        pair = self._embed(p, q, alpha, only_low_rank=False)
        assert pair is not None
        return pair

    def _embed(
        self, p: Cloud, q: Cloud, alpha: float, *, only_low_rank: bool
    ) -> list[Embedding] | None:
        """The clouds' features. With `only_low_rank`, None if the whole Gram matrix is cheaper."""
        count, device = len(p.points) + len(q.points), p.points.device
        residual, whole_bytes = self._residual(alpha), _BYTES_PER_GRAM_ENTRY * count**2
        if fits(whole_bytes, device):
            return embed([p, q], self.kernel, residual, count, expect_low_rank=only_low_rank)
        largest = math.isqrt(available_memory(device) // _BYTES_PER_GRAM_ENTRY)
        max_rank = min(MAX_RANK, largest // 2)
        if pair := embed([p, q], self.kernel, residual, max_rank):
            return pair
        raise InputError(
            f"the Gram matrix of {len(p.points):,} + {len(q.points):,} points under "
            f"{self.kernel!r} has a rank above {max_rank:,}, and as a whole it needs about "
            f"{whole_bytes / 1e9:,.1f} GB. About {largest:,} points in all would fit on {device}. "
            f"Subsample the clouds, or lower the rank with a wider or smoother kernel, fewer "
            f"dimensions or a larger tolerance."
        )


def _by_features(
    source: Embedding,
    q: Tensor,
    target: Embedding | None,
    alpha: float,
    dominance: float,
    wanted: Wanted,
) -> Evaluation:
    """The feature form for the target covariance `q`. A sketch has no `target` points to move."""
    form = FeatureForm(source.covariance, source.spectrum(), q, alpha, dominance)
    result = Evaluation(form.value)
    if wanted.x_gradient or wanted.x_variation:
        result = Evaluation(form.value, *source.quadratic_form(form.x_operator()))
    if target is not None and (wanted.y_gradient or wanted.y_variation):
        gradient, variation = target.quadratic_form(form.y_operator())
        result = result._replace(y_gradient=gradient, y_variation=variation)
    return result
