"""KKL_α from the whole Gram matrix, which is the cheaper way when that has full rank."""

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.divergence import Evaluation, Wanted
from kkl.kernels import Kernel, require_unit_diagonal
from kkl.numerics.linalg import log_differences, spectrum

_FLOOR = 1e-30
_BAND = 128


class ClosedForm:
    """KKL_α = Tr(K_p log K_p) − Tr(I_α K log K), with its analytic derivatives."""

    def __init__(self, x: Cloud, y: Cloud, kernel: Kernel) -> None:
        self._x, self._y, self._kernel = x, y, kernel
        self._points = torch.cat([x.points, y.points])
        self._gram = kernel.gram(self._points, self._points)
        require_unit_diagonal(self._gram, kernel)
        self._own: tuple[Tensor, Tensor] | None = None

    def resolves_gradient(self, alpha: float, tolerance: float) -> bool:
        """Whether K is far enough from singular.

        Its eigenvalues carry an error of 1e-16. One of size e · α/n passes that on to the
        gradient, times 1/(α √e).
        """
        smallest = max(1e-12, (1e-15 / (alpha * tolerance)) ** 2)
        shifted = _weighted(self._gram, self._roots(alpha))
        shifted.diagonal().sub_(smallest * min(alpha, 1 - alpha) / len(self._points))
        return not torch.linalg.cholesky_ex(shifted).info

    def evaluate(self, alpha: float, wanted: Wanted) -> Evaluation:
        x, y, n = self._x, self._y, len(self._x.points)
        roots, own_roots = self._roots(alpha), x.weights.sqrt()
        if self._own is None:
            self._own = _floored_spectrum(_weighted(self._gram[:n, :n], own_roots))
        own_values, own_vectors = self._own
        values, vectors = _floored_spectrum(_weighted(self._gram, roots))
        own_logs, logs, top = own_values.log(), values.log(), vectors[:n]
        value = own_values @ own_logs - top.square().sum(0) @ (values * logs) / alpha
        if not any(wanted):
            return Evaluation(value)

        inner = _entropy_derivative(values, top)

        def cross_term(rows: slice) -> Tensor:
            """These rows of the derivative of −Tr(I_α K log K) in the Gram matrix."""
            derivative = (vectors[rows] @ inner) @ vectors.T
            return derivative.mul_(roots[rows, None] / -alpha).mul_(roots)

        def derivatives(
            cloud: Cloud, rows: slice, in_gram: Tensor, variation: bool
        ) -> tuple[Tensor, Tensor | None]:
            gram, per_weight = self._gram[rows], in_gram.div_(cloud.weights[:, None])
            gradient = self._kernel.pull_back(cloud.points, self._points, gram, per_weight)
            return gradient.mul_(2), per_weight.mul_(gram).sum(1) if variation else None

        result = Evaluation(value)
        if wanted.x_gradient or wanted.x_variation:
            in_gram = cross_term(slice(n))
            scaled = own_roots[:, None] * own_vectors
            in_gram[:, :n].addmm_(scaled * (1 + own_logs), scaled.T)
            result = Evaluation(value, *derivatives(x, slice(n), in_gram, wanted.x_variation))
        if wanted.y_gradient or wanted.y_variation:
            rows = slice(n, None)
            gradient, variation = derivatives(y, rows, cross_term(rows), wanted.y_variation)
            result = result._replace(y_gradient=gradient, y_variation=variation)
        return result

    def _roots(self, alpha: float) -> Tensor:
        return torch.cat([alpha * self._x.weights, (1 - alpha) * self._y.weights]).sqrt()


def _entropy_derivative(values: Tensor, top: Tensor) -> Tensor:
    """G ∘ (topᵀ top), where G_jk = log e_k + e_j D_jk are the divided differences of t log t.

    It is symmetric, so half is computed, in bands that stay in the processor's cache.
    """
    result = values.new_empty(len(values), len(values))
    for start in range(0, len(values), _BAND):
        rows, onward = slice(start, start + _BAND), slice(start, None)
        band = log_differences(values[rows], values[onward]).mul_(values[rows, None])
        band.add_(values[onward].log()).mul_(top[:, rows].T @ top[:, onward])
        result[rows, onward], result[onward, rows] = band, band.T
    return result


def _weighted(gram: Tensor, roots: Tensor) -> Tensor:
    return (roots[:, None] * gram).mul_(roots)


def _floored_spectrum(matrix: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = spectrum(matrix)
    return values.clamp_(min=_FLOOR), vectors
