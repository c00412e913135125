"""KKL_α and its first variations from features f in one basis, for one pair or a batch.

    KKL_α = Σ λ log λ − Σ M_jj log e_j

Here Σ_p = V diag(λ) Vᵀ, Σ_α = U diag(e) Uᵀ and M = Uᵀ Σ_p U. The first variations are
f(z)ᵀ A f(z) in p and f(z)ᵀ B f(z) in q. `dominance` is a number with Σ_α ≥ dominance · Σ_p, as α
always is.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import torch
from torch import Tensor

from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_kl import choice
from kkl.low_rank.embedding import Embedding, Field, KeptEmbedding
from kkl.numerics.linalg import (
    Spectrum,
    graded_spectrum,
    log_differences,
    pivoted_cholesky,
    row_products,
    spectrum,
    symmetric_product,
)

# Mass below this is rounding noise.
_NEGLIGIBLE = 1e-19
_SMALLEST_PIVOT = 1e-17


def by_features(
    source: Embedding, target: Embedding | Tensor, alpha: float, dominance: float, wanted: Wanted
) -> Evaluation:
    """The evaluation of one pair. A target that is only a covariance has no points to move."""
    q = target if isinstance(target, Tensor) else target.covariance
    form: ParticleForm | CovarianceForm
    at_x: Field = None, None
    at_y: Field = None, None
    if isinstance(source, KeptEmbedding) and choice.particle_form_pays(source.cloud, q.shape[0]):
        form = ParticleForm(source.features, source.cloud.weights, q, alpha, dominance)
        if any(wanted[:2]):
            at_x = source.field(source.basis.on_landmarks(form.x_images()), *wanted[:2])
    else:
        p = source.covariance
        form = CovarianceForm(p, own_spectrum(p), q, alpha, dominance)
        if any(wanted[:2]):
            at_x = source.quadratic_form(form.x_operator(), *wanted[:2])
    if any(wanted[2:]) and not isinstance(target, Tensor):
        at_y = target.quadratic_form(form.y_operator(), *wanted[2:])
    return Evaluation(form.value, *at_x, *at_y)


class _Mixture(ABC):
    """The part of the form that holds Σ_α."""

    def __init__(self, mixed: Tensor, alpha: float, dominance: float) -> None:
        decompose = spectrum if dominance >= choice.PLAIN_FEATURES_ALPHA else graded_spectrum
        values, self._vectors = decompose(mixed)
        self._alpha, self._rotated = alpha, self._rotated_source()
        self._shares = self._rotated.diagonal(0, -2, -1).clamp(min=_NEGLIGIBLE)
        # Rounding must not break e_j ≥ dominance · M_jj, which bounds the gradient's terms.
        self._values = values.maximum(dominance * self._shares)
        self._logs = self._values.log()

    @abstractmethod
    def _rotated_source(self) -> Tensor:
        """M."""

    def _value(self, own_values: Tensor) -> Tensor:
        own: Tensor = torch.linalg.vecdot(own_values, own_values.log())
        return own.sub_(torch.linalg.vecdot(self._shares, self._logs))

    @cached_property
    def _log_derivative(self) -> Tensor:
        """D ∘ M: the derivative of log at Σ_α in the direction Σ_p, in the basis U."""
        return log_differences(self._values, self._values).mul_(self._rotated)

    def _x_inner(self) -> Tensor:
        """log Σ_p − A, in the basis U."""
        inner = self._alpha * self._log_derivative
        inner.diagonal(0, -2, -1).add_(self._logs)
        return inner

    def y_operator(self) -> Tensor:
        """B."""
        left = (self._vectors @ self._log_derivative).mul_(self._alpha - 1)
        return symmetric_product(left, self._vectors)


class CovarianceForm(_Mixture):
    """The form from the covariances p and q of one pair, given `own_spectrum(p)`."""

    def __init__(self, p: Tensor, own: Spectrum, q: Tensor, alpha: float, dominance: float) -> None:
        self._p, self._own = p, own
        super().__init__(torch.lerp(q, p, alpha), alpha, dominance)
        self.value = self._value(own.values)

    def _rotated_source(self) -> Tensor:
        rotated = symmetric_product(self._vectors.T @ self._p, self._vectors.T)
        # Rounding must not break M's symmetry or |M_jk|² ≤ M_jj M_kk, as D magnifies it.
        rotated = (rotated + rotated.T).div_(2)
        roots = rotated.diagonal().clamp(min=_NEGLIGIBLE).sqrt_()
        bounds = torch.outer(roots, roots)
        return rotated.clamp_(-bounds, bounds)

    def x_operator(self) -> Tensor:
        """A."""
        # Written so that the null space, which V leaves out, gets the floor's logarithm.
        operator = self._own.with_values((self._own.values / _NEGLIGIBLE).log_())
        operator.diagonal().add_(math.log(_NEGLIGIBLE))
        return operator.sub_(symmetric_product(self._vectors @ self._x_inner(), self._vectors))


def own_spectrum(p: Tensor) -> Spectrum:
    """The spectrum of Σ_p, without most of the directions that only q reaches."""
    order, factor = pivoted_cholesky(p.clone(), _SMALLEST_PIVOT)
    if factor.shape[1] > choice.COMPRESSED_RANK_SHARE * p.shape[0]:
        values, vectors = spectrum(p)
        return Spectrum(values.clamp_(min=_NEGLIGIBLE), vectors)
    # With Σ_p = L Lᵀ, each eigenvector w of the smaller Lᵀ L gives one of Σ_p, L w.
    scaled = factor.index_select(0, order.argsort()) @ spectrum(row_products(factor.T)).vectors
    values = scaled.square().sum(0).clamp_(min=_NEGLIGIBLE)
    return Spectrum(values, scaled.mul_(values.rsqrt()))


class ParticleForm(_Mixture):
    """The form from the features F of p's points, one to a column, and the covariance q.

    With few points it is the cheaper one, as it forms neither V nor A. The λ are also those of
    the weighted Gram matrix K_p = RᵀR with R = F √a, and log(Σ_p) R = R log(K_p).
    """

    def __init__(
        self, features: Tensor, weights: Tensor, q: Tensor, alpha: float, dominance: float
    ) -> None:
        self._roots = weights.sqrt().unsqueeze(-2)
        self._root = root = features * self._roots
        super().__init__(torch.lerp(q, row_products(root), alpha), alpha, dominance)
        self._own = spectrum(row_products(root.mT))
        self.value = self._value(self._own.values.clamp_(min=_NEGLIGIBLE))

    def _rotated_source(self) -> Tensor:
        self._rotated_root = self._vectors.mT @ self._root
        return row_products(self._rotated_root)

    def x_images(self) -> Tensor:
        """A F."""
        images = self._root @ self._own.with_values(self._own.values.log())
        images -= self._vectors @ (self._x_inner() @ self._rotated_root)
        return images.div_(self._roots)
