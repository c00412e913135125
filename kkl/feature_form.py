"""KKL_α and its first variations from two covariance matrices in one basis."""

from functools import cached_property

import torch
from torch import Tensor

from kkl.linalg import Spectrum, graded_spectrum, log_differences, range_spectrum

# Mass below this is rounding noise.
_NEGLIGIBLE = 1e-19


def source_spectrum(covariance: Tensor) -> Spectrum:
    """Σ_p = V diag(λ) Vᵀ on its range, which every α shares."""
    values, vectors = range_spectrum(covariance, _NEGLIGIBLE)
    return Spectrum(values.clamp_(min=_NEGLIGIBLE), vectors)


class FeatureForm:
    """KKL_α = Σ λ log λ − Σ M_jj log e_j, where Σ_α = U diag(e) Uᵀ and M = Uᵀ Σ_p U.

    `dominance` is a number with Σ_α ≥ dominance · Σ_p. α is always one.
    """

    def __init__(self, p: Tensor, own: Spectrum, q: Tensor, alpha: float, dominance: float) -> None:
        self._alpha, self._own = alpha, own
        values, self._vectors = graded_spectrum(torch.lerp(q, p, alpha))
        # M = R Rᵀ. As a product of roots it keeps small entries small.
        self._root = (self._vectors.T @ own.vectors).mul_(own.values.sqrt())
        shares = self._root.square().sum(1)
        # Rounding must not break e_j ≥ dominance · M_jj, which bounds the gradient's terms.
        self._values = values.maximum(shares.clamp(min=_NEGLIGIBLE).mul_(dominance))
        self.value = own.values @ own.values.log() - shares @ self._values.log()

    @cached_property
    def _log_derivative(self) -> Tensor:
        """D ∘ M: the derivative of log at Σ_α in the direction Σ_p, in the basis U."""
        return log_differences(self._values).mul_(self._root @ self._root.T)

    def x_operator(self) -> Tensor:
        """A, such that the first variation in p is f(z)ᵀ A f(z) up to a constant."""
        values, vectors = self._own
        inner = self._alpha * self._log_derivative
        inner.diagonal().add_(self._values.log())
        operator = (vectors * (values / _NEGLIGIBLE).log()) @ vectors.T
        operator.diagonal().add_(values.new_tensor(_NEGLIGIBLE).log())
        return operator.addmm_(self._vectors @ inner, self._vectors.T, alpha=-1)

    def y_operator(self) -> Tensor:
        """B, such that the first variation in q is f(z)ᵀ B f(z)."""
        return (self._alpha - 1) * (self._vectors @ self._log_derivative @ self._vectors.T)
