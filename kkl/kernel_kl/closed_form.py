"""KKL_α from the whole Gram matrix, which is the cheaper way when that has full rank."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_kl import choice
from kkl.low_rank.embedding import Field
from kkl.numerics.linalg import (
    Spectrum,
    band_height,
    from_bands,
    graded_spectrum,
    log_differences,
    spectrum,
    symmetric_product,
)

_FLOOR = 1e-30
_CORNER = 64


def is_resolved(gram: Tensor, a: Tensor, b: Tensor, alpha: float, tolerance: float) -> bool:
    """Whether K is far enough from singular for the closed form, in every pair of a batch."""
    count = gram.shape[-1]
    least_in_x, least_in_y = choice.least_closed_form_eigenvalues(alpha, tolerance, count)
    shifts = torch.cat([least_in_x / alpha / a, least_in_y / (1 - alpha) / b], -1)
    # A corner of a matrix of low rank is singular already, and far cheaper to test.
    for size in (_CORNER, count) if count > 2 * _CORNER else (count,):
        shifted = gram[..., :size, :size].clone()
        shifted.diagonal(0, -2, -1).sub_(shifts[..., :size])
        if torch.linalg.cholesky_ex(shifted.mT).info.any():
            return False
    return True


class ClosedForm:
    """KKL_α = Tr(K_p log K_p) − Tr(I_α K log K) for weights a and b, of one pair or a batch."""

    def __init__(self, gram: Tensor, a: Tensor, b: Tensor, alpha: float, tolerance: float) -> None:
        self._a, self._b, self._alpha, self._n = a, b, alpha, a.shape[-1]
        self._roots = torch.cat([alpha * a, (1 - alpha) * b], -1).sqrt_()
        self._own_roots = a.sqrt()
        self._own = _floored(spectrum(weighted(gram[..., : self._n, : self._n], self._own_roots)))
        whole = weighted(gram, self._roots)
        if choice.closed_form_is_plain(alpha, tolerance):
            self._values, self._vectors = _floored(spectrum(whole))
        else:
            self._values, self._vectors = _floored(graded_spectrum(whole, choice.CLOSED_FORM_SHARE))
        self._own_logs, self._logs = self._own.values.log(), self._values.log()
        self._top = self._vectors[..., : self._n, :]
        shares = self._top.square().sum(-2).mul_(self._values)
        self.value: Tensor = torch.linalg.vecdot(self._own.values, self._own_logs).sub_(
            torch.linalg.vecdot(shares, self._logs), alpha=1 / alpha
        )

    def evaluation(
        self, wanted: Wanted, field: Callable[[slice, Tensor, bool, bool], Field]
    ) -> Evaluation:
        """`field` does for some rows of the Gram matrix what `field_of` does."""
        at_x: Field = None, None
        at_y: Field = None, None
        if any(wanted[:2]):
            at_x = field(slice(self._n), self._x_coefficients(), *wanted[:2])
        if any(wanted[2:]):
            at_y = field(slice(self._n, None), self._y_coefficients(), *wanted[2:])
        return Evaluation(self.value, *at_x, *at_y)

    def _x_coefficients(self) -> Tensor:
        n, left = self._n, self._top @ self._inner
        rows = torch.cat(
            [symmetric_product(left, self._top), left @ self._vectors[..., n:, :].mT], -1
        )
        rows[..., :n].sub_(self._own.with_values(self._own_logs))
        return self._per_weight(rows, self._roots[..., :n], self._a)

    def _y_coefficients(self) -> Tensor:
        rows = (self._vectors[..., self._n :, :] @ self._inner) @ self._vectors.mT
        return self._per_weight(rows, self._roots[..., self._n :], self._b)

    def _per_weight(self, rows: Tensor, roots: Tensor, weights: Tensor) -> Tensor:
        """Rows of the derivative of −α KKL_α in K, as those of KKL_α in k over each weight."""
        scales = (roots / weights).div_(-self._alpha)
        return rows.mul_(scales[..., None]).mul_(self._roots[..., None, :])

    @cached_property
    def _inner(self) -> Tensor:
        """G ∘ (topᵀ top), with G_jk = log e_k + e_j D_jk the divided differences of t log t."""
        values, top = self._values, self._top

        def band(rows: slice, onward: slice) -> Tensor:
            part = log_differences(values[..., rows], values[..., onward])
            part.mul_(values[..., rows, None]).add_(self._logs[..., None, onward])
            return part.mul_(top[..., rows].mT @ top[..., onward])

        return from_bands(band, values.shape[-1], band_height(values, values.shape[-1]))


def weighted(gram: Tensor, roots: Tensor) -> Tensor:
    """A Gram matrix with √weights on both sides."""
    return (gram * roots[..., None]).mul_(roots[..., None, :])


def _floored(found: Spectrum) -> Spectrum:
    found.values.clamp_(min=_FLOOR)
    return found
