"""Clouds as covariance matrices in Fourier features, at a cost a point that is free of the rank.

The features are f_ω(z) = d_ω (cos ω·z + sin ω·z), so a cloud enters through its transform alone:

    Σ[ω, ω′] = d_ω d_ω′ (Re T(ω − ω′) + Im T(ω + ω′))
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.low_rank.embedding import Embedding, Field
from kkl.low_rank.fourier import FourierBox
from kkl.numerics.linalg import pivoted_cholesky, symmetric_product

# The transforms' errors begin just below this mass.
_SMALLEST_PIVOT = 1e-17


class _Pairs:
    """Where the difference and the sum of each two frequencies lie on the grid of order 2."""

    def __init__(self, box: FourierBox) -> None:
        self.box, self.shape, held = box, box.shape(2), box.masses > 0
        self.roots = box.masses[held].sqrt()
        steps = held.nonzero()
        steps -= steps.new_tensor(held.shape) // 2
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        offsets = (steps @ steps.new_tensor(strides)).int()
        from_centre = offsets[:, None] + math.prod(self.shape) // 2
        self._differences = (from_centre - offsets).flatten()
        self._sums = (from_centre + offsets).flatten()

    def covariance(self, transform: Tensor) -> Tensor:
        matrix = transform.real.flatten().contiguous().index_select(0, self._differences)
        matrix += transform.imag.flatten().contiguous().index_select(0, self._sums)
        return matrix.view(len(self.roots), -1).mul_(self.roots).mul_(self.roots[:, None])

    def coefficients(self, matrix: Tensor) -> Tensor:
        """C with Re Σ C(ν) exp(iν·z) = f(z)ᵀ matrix f(z), if the features had no factors d."""
        real, imaginary = (
            indices.bincount(matrix.flatten(), math.prod(self.shape))
            for indices in (self._differences, self._sums)
        )
        return torch.complex(real, -imaginary).view(self.shape)


@dataclass(frozen=True)
class _FourierEmbedding:
    pairs: _Pairs
    basis: Tensor
    cloud: Cloud
    covariance: Tensor

    def quadratic_form(self, operator: Tensor, gradient: bool, value: bool) -> Field:
        scaled = self.pairs.roots[:, None] * self.basis
        coefficients = self.pairs.coefficients(symmetric_product(scaled @ operator.cpu(), scaled))
        return self.pairs.box.series(coefficients, self.cloud.points, gradient, value, order=2)


def embed_in_box(box: FourierBox, x: Cloud, y: Cloud, y_transform: Tensor) -> list[Embedding]:
    """Both clouds in one basis of the features that they reach, given y's transform of order 2."""
    pairs = _Pairs(box)
    p, q = pairs.covariance(box.transform(*x, order=2)), pairs.covariance(y_transform)
    order, factor = pivoted_cholesky(p + q, _SMALLEST_PIVOT)
    basis = torch.linalg.qr(factor).Q.index_select(0, order.argsort())

    def embedded(cloud: Cloud, whole: Tensor) -> Embedding:
        covariance = symmetric_product(basis.T @ whole, basis.T)
        return _FourierEmbedding(pairs, basis, cloud, covariance.to(cloud.points.device))

    return [embedded(x, p), embedded(y, q)]
