"""The regularised kernel Kullback-Leibler divergence, and the choice of how to compute it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from kkl.closed_form import ClosedForm
from kkl.clouds import Array, Cloud, as_pair
from kkl.divergence import Evaluation, Evaluator, KernelDivergence, Wanted, like
from kkl.embedding import Embedding, embed
from kkl.errors import InputError, require_between
from kkl.feature_form import FeatureForm, source_spectrum
from kkl.features import EXACT_RESIDUAL
from kkl.kernels import Gaussian, Kernel
from kkl.memory import available_memory, fits
from kkl.target_sketch import TargetSketch, sketch_target

DEFAULT_TOLERANCE = 1e-8
SMALLEST_ALPHA = 1e-9
#: The largest numerical rank of a problem whose whole Gram matrix does not fit in memory.
MAX_RANK = 4096
_BYTES_PER_GRAM_ENTRY = 12 * 8
# Below this, the closed form's 1/α lifts its rounding errors above the default tolerance.
_SMALLEST_CLOSED_FORM_ALPHA = 1e-4
_SMALLEST_SKETCHED_ALPHA = 1e-4
_SMALLEST_SKETCHED_TARGET = 4096


@dataclass(frozen=True)
class KKL(KernelDivergence):
    """KKL_α(p‖q) = Tr Σ_p (log Σ_p − log(α Σ_p + (1 − α) Σ_q)), with Σ_p = E_p φ(x) φ(x)*.

    It lies between 0 and log(1/α). For α ≥ 1e-6 the value is within `tolerance` of exact.
    See Chazal, Korba and Bach, NeurIPS 2024.

    >>> divergence = KKL(alpha=0.1, kernel=Gaussian(bandwidth=1.0))
    >>> round(divergence([[0.0], [1.0]], [[100.0]]), 6)  # far apart: log(1/α)
    2.302585
    """

    alpha: float = 0.01
    kernel: Kernel = field(default_factory=Gaussian)
    tolerance: float = DEFAULT_TOLERANCE

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("alpha", self.alpha, 0, 1)
        if 0 < self.alpha < SMALLEST_ALPHA:
            raise InputError(
                f"alpha must be 0 or at least {SMALLEST_ALPHA:g}, got {self.alpha!r}: float64 "
                f"cannot tell α Σ_p from the rounding errors of Σ_q"
            )
        require_between("tolerance", self.tolerance, DEFAULT_TOLERANCE, 0.1)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        return self._evaluate(x, y, wanted, sketch=None)

    def towards(self, y: Cloud) -> Evaluator:
        sketch = None
        if len(y.points) > _SMALLEST_SKETCHED_TARGET and _SMALLEST_SKETCHED_ALPHA <= self.alpha < 1:
            sketch = sketch_target(_support(y), self.kernel)
        return lambda x, wanted: self._evaluate(x, y, wanted, sketch)

    def _evaluate(
        self, x: Cloud, y: Cloud, wanted: Wanted, sketch: TargetSketch | None
    ) -> Evaluation:
        alpha = float(self.alpha)
        if alpha == 1:
            return Evaluation(x.points.new_zeros(()), *map(torch.zeros_like, (*x, *y)))
        p = _support(x)
        q = _support(y) if sketch is None else sketch.skeleton
        if alpha == 0:
            result = self._unregularised(p, q, wanted)
        elif sketch is not None:
            source, _ = self._embed(p, q, alpha)
            own = source_spectrum(source.covariance)
            form = FeatureForm(source.covariance, own, sketch.covariance(source.basis), alpha)
            result = _differentiate(form, source, None, wanted)
        else:
            pair = self._embed_if_cheaper(p, q, alpha)
            if pair is None:
                closed = ClosedForm(p, q, self.kernel)
                if closed.resolves_gradient(alpha, self.tolerance):
                    return _restore(closed.evaluate(alpha, wanted), x, y, alpha)
                del closed
            source, target = pair or self._embed(p, q, alpha)
            own = source_spectrum(source.covariance)
            form = FeatureForm(source.covariance, own, target.covariance, alpha)
            result = _differentiate(form, source, target, wanted)
        return _restore(result, x, y, alpha)

    def _path(self, x: Cloud, y: Cloud, alphas: Sequence[float]) -> list[Tensor]:
        """The values at each α in (0, 1), from one set of features or one Gram matrix."""
        p, q = _support(x), _support(y)
        pair = self._embed_if_cheaper(p, q, min(alphas))
        if pair is None:
            closed = ClosedForm(p, q, self.kernel)
            return [_bounded(closed.evaluate(alpha, Wanted()).value, alpha) for alpha in alphas]
        source, target = (embedding.covariance for embedding in pair)
        own = source_spectrum(source)
        return [_bounded(FeatureForm(source, own, target, alpha).value, alpha) for alpha in alphas]

    def _unregularised(self, p: Cloud, q: Cloud, wanted: Wanted) -> Evaluation:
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
        source, target = self._embed(p, q, dominance)
        own = source_spectrum(source.covariance)
        form = FeatureForm(source.covariance, own, target.covariance, 0.0, dominance)
        result = _differentiate(form, source, target, wanted)
        return result._replace(x_gradient=None, y_gradient=None)

    def _residual(self, alpha: float) -> float:
        """What the features may miss. The gradient's error is its root, the value's 12/√α of it."""
        for_gradient = EXACT_RESIDUAL * (self.tolerance / DEFAULT_TOLERANCE) ** 2
        return max(EXACT_RESIDUAL, min(for_gradient, self.tolerance * math.sqrt(alpha) / 50))

    def _embed_if_cheaper(self, p: Cloud, q: Cloud, alpha: float) -> list[Embedding] | None:
        """The clouds' features, unless the closed form is both affordable and faster."""
        count = len(p.points) + len(q.points)
        accurate = alpha * self.tolerance >= 0.99 * _SMALLEST_CLOSED_FORM_ALPHA * DEFAULT_TOLERANCE
        if accurate and fits(_BYTES_PER_GRAM_ENTRY * count**2, p.points.device):
            return embed([p, q], self.kernel, self._residual(alpha), count, expect_low_rank=True)
        return self._embed(p, q, alpha)

    def _embed(self, p: Cloud, q: Cloud, alpha: float) -> list[Embedding]:
        count, device = len(p.points) + len(q.points), p.points.device
        largest = max_rank = count
        if not fits(_BYTES_PER_GRAM_ENTRY * count**2, device):
            largest = math.isqrt(available_memory(device) // _BYTES_PER_GRAM_ENTRY)
            max_rank = min(MAX_RANK, largest // 2)
        pair = embed([p, q], self.kernel, self._residual(alpha), max_rank)
        if pair is None:
            raise InputError(
                f"the Gram matrix of {len(p.points):,} + {len(q.points):,} points under "
                f"{self.kernel!r} has a rank above {max_rank:,}, and as a whole it needs about "
                f"{_BYTES_PER_GRAM_ENTRY * count**2 / 1e9:,.1f} GB. About {largest:,} points in "
                f"all would fit on {device}. Subsample the clouds, or lower the rank with a wider "
                f"or smoother kernel, fewer dimensions or a larger tolerance."
            )
        return pair


def alpha_path(
    x: Array,
    y: Array,
    alphas: Iterable[float],
    kernel: Kernel | None = None,
    *,
    x_weights: Array | None = None,
    y_weights: Array | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Any:
    """KKL_α(x‖y) at each α, from one set of features.

    Arrays give an array, and tensors a tensor without gradients.
    """
    if not isinstance(alphas, Iterable):
        raise InputError(f"alphas must be a sequence of numbers, got {alphas!r}")
    p, q = (cloud.detach() for cloud in as_pair(x, y, x_weights, y_weights))
    shared = KKL(kernel=Gaussian() if kernel is None else kernel, tolerance=tolerance)
    shared = shared.resolve(p.points, q.points)
    listed = alphas.tolist() if isinstance(alphas, Tensor) else alphas
    divergences = [KKL(alpha, shared.kernel, tolerance) for alpha in listed]
    inner = sorted({float(each.alpha) for each in divergences} - {0.0, 1.0})
    known = dict(zip(inner, shared._path(p, q, inner), strict=True)) if inner else {}
    values = p.points.new_empty(len(divergences))
    for index, each in enumerate(divergences):
        alpha = float(each.alpha)
        values[index] = known[alpha] if alpha in known else each.evaluate(p, q, Wanted()).value
    return like(values, x, y, x_weights, y_weights)


def _differentiate(
    form: FeatureForm, source: Embedding, target: Embedding | None, wanted: Wanted
) -> Evaluation:
    result = Evaluation(form.value)
    if wanted.x_gradient or wanted.x_variation:
        result = Evaluation(form.value, *source.quadratic_form(form.x_operator()))
    if target is not None and (wanted.y_gradient or wanted.y_variation):
        gradient, variation = target.quadratic_form(form.y_operator())
        result = result._replace(y_gradient=gradient, y_variation=variation)
    return result


def _support(cloud: Cloud) -> Cloud:
    if cloud.weights.all():
        return cloud
    held = cloud.weights > 0
    return Cloud(cloud.points[held], cloud.weights[held])


def _bounded(value: Tensor, alpha: float) -> Tensor:
    """The value without the rounding that may take it outside [0, log(1/α)]."""
    return value.clamp(0, -math.log(alpha) if alpha else None)


def _restore(result: Evaluation, x: Cloud, y: Cloud, alpha: float) -> Evaluation:
    """An evaluation on the supports, for the whole clouds. Points of weight 0 feel no pull."""

    def spread(part: Tensor | None, cloud: Cloud) -> Tensor | None:
        if part is None or len(part) == len(cloud.points):
            return part
        held = cloud.weights > 0
        whole = part.new_zeros(len(held), *part.shape[1:])
        # A variation counts only by its distance from the mean, as the weights are normalised.
        whole[held] = part - cloud.weights[held] @ part if part.ndim == 1 else part
        return whole

    return Evaluation(_bounded(result.value, alpha), *map(spread, result[1:], (x, x, y, y)))
