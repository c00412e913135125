"""KKL_α and its first variations from two covariance matrices in one basis."""

import math
from functools import cached_property

import torch
from torch import Tensor

from kkl.numerics.linalg import Spectrum, graded_spectrum, log_differences, spectrum

# Mass below this is rounding noise.
_NEGLIGIBLE = 1e-19
# The modes that Σ_p reaches have eigenvalues down to α times its own. From this α on, a plain
# decomposition resolves them well enough.
_PLAIN_ALPHA = 0.01


class FeatureForm:
    """KKL_α = Σ λ log λ − Σ M_jj log e_j.

    Here Σ_p = V diag(λ) Vᵀ is `own`, Σ_α = U diag(e) Uᵀ and M = Uᵀ Σ_p U. `dominance` is a number
    with Σ_α ≥ dominance · Σ_p, as α always is.
    """

    def __init__(self, p: Tensor, own: Spectrum, q: Tensor, alpha: float, dominance: float) -> None:
        self._alpha = alpha
        self._own = Spectrum(own.values.clamp(min=_NEGLIGIBLE), own.vectors)
        decompose = spectrum if dominance >= _PLAIN_ALPHA else graded_spectrum
        values, self._vectors = decompose(torch.lerp(q, p, alpha))
        self._image = p @ self._vectors
        shares = (self._vectors * self._image).sum(0).clamp_(min=_NEGLIGIBLE)
        # Rounding must not break e_j ≥ dominance · M_jj, which bounds the gradient's terms.
        self._values = values.maximum(dominance * shares)
        self.value = self._own.values @ self._own.values.log() - shares @ self._values.log()

    @cached_property
    def _log_derivative(self) -> Tensor:
        """D ∘ M: the derivative of log at Σ_α in the direction Σ_p, in the basis U."""
        return log_differences(self._values, self._values).mul_(self._vectors.T @ self._image)

    def x_operator(self) -> Tensor:
        """A, such that the first variation in p is f(z)ᵀ A f(z) up to a constant."""
        values, vectors = self._own
        inner = self._alpha * self._log_derivative
        inner.diagonal().add_(self._values.log())
        # Written so that a null space left out of V gets the floor's logarithm.
        operator = (vectors * (values / _NEGLIGIBLE).log()) @ vectors.T
        operator.diagonal().add_(math.log(_NEGLIGIBLE))
        return operator.addmm_(self._vectors @ inner, self._vectors.T, alpha=-1)

    def y_operator(self) -> Tensor:
        """B, such that the first variation in q is f(z)ᵀ B f(z)."""
        return (self._alpha - 1) * (self._vectors @ self._log_derivative @ self._vectors.T)
