"""The kernel trace distance (arXiv 2507.06055).

With P₊ and P₋ the projections on the positive and negative parts of Σ_p − Σ_q, its first
variations are 1 − 2 ⟨φ(z), P₋ φ(z)⟩ in p and 1 − 2 ⟨φ(z), P₊ φ(z)⟩ in q.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.solver import ANY_ALPHA, Solver
from kkl.kernels import Gaussian, Kernel
from kkl.low_rank.embedding import Embedding, Field
from kkl.numerics.linalg import row_products, spectrum

# An eigenvalue below this is rounding noise, and has no sign.
_NEGLIGIBLE = 1e-15


@dataclass(frozen=True)
class TraceDistance(KernelDivergence):
    """‖Σ_p − Σ_q‖₁, the sum of the absolute eigenvalues, with Σ_p = E_p φ(x) φ(x)*.

    It is a metric between 0 and 2, on the covariances that KKL compares and in the same features.
    So it takes linear time where the Gram matrix has a low rank, and cubic time otherwise. It has
    a kink where both clouds give one point the same mass, and its derivatives there are a
    subgradient.

    Args:
        kernel: The kernel of the feature map φ.

    >>> round(TraceDistance(Gaussian(bandwidth=1.0))([0.0, 100.0], [0.0]), 9)  # half is shared
    1.0
    """

    kernel: Kernel = field(default_factory=Gaussian)

    symmetric: ClassVar[bool] = True

    @property
    def ceiling(self) -> float:
        return 2.0

    def of_covariances(self, p: Tensor, q: Tensor) -> Tensor:
        """The distance between each pair of two stacks of covariances, for permutation tests."""
        return _trace_norm(p - q)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        p, q = _without_shared_mass(x, y, self.kernel)
        solver = Solver.without_tolerance(self.kernel)
        groups = solver.groups(p, q, ANY_ALPHA)
        if groups is None:
            return _evaluate_whole(solver, p, q, wanted)
        # The distance adds up over groups. A point that sees none of the other cloud adds its mass.
        value = p.weights.sum() + q.weights.sum()
        alone = (*_alone(p, *wanted[:2]), *_alone(q, *wanted[2:]))
        for in_p, in_q in groups:
            own_p = Cloud(p.points[in_p], p.weights[in_p])
            own_q = Cloud(q.points[in_q], q.weights[in_q])
            found = _evaluate_whole(solver, own_p, own_q, wanted)
            value += found.value - own_p.weights.sum() - own_q.weights.sum()
            for whole, part, indices in zip(
                alone, found[1:], (in_p, in_p, in_q, in_q), strict=True
            ):
                if whole is not None and part is not None:
                    whole[indices] = part
        return Evaluation(value.clamp_(0, 2), *alone)


def _evaluate_whole(solver: Solver, p: Cloud, q: Cloud, wanted: Wanted) -> Evaluation:
    """For weights of any sum."""
    if not (p.weights.any() or q.weights.any()):
        return Evaluation(p.points.new_zeros(()), *_alone(p, *wanted[:2]), *_alone(q, *wanted[2:]))
    source, target = solver.embedded(p, q, ANY_ALPHA)
    if not any(wanted):
        return Evaluation(_trace_norm(source.covariance - target.covariance).clamp_(max=2))
    values, vectors = spectrum(source.covariance - target.covariance)
    return Evaluation(
        values.abs().sum().clamp_(max=2),
        *_variation(source, vectors[:, values < -_NEGLIGIBLE], *wanted[:2]),
        *_variation(target, vectors[:, values > _NEGLIGIBLE], *wanted[2:]),
    )


def _trace_norm(matrices: Tensor) -> Tensor:
    values: Tensor = torch.linalg.eigvalsh(matrices)
    return values.abs().sum(-1)


def _variation(cloud: Embedding, opposed: Tensor, gradient: bool, value: bool) -> Field:
    """At a cloud's points, given the eigenvectors along which the other cloud has more mass."""
    if not (gradient or value):
        return None, None
    gradients, values = cloud.quadratic_form(row_products(opposed).mul_(-2), gradient, value)
    return gradients, None if values is None else values.add_(1)


def _alone(cloud: Cloud, gradient: bool, value: bool) -> Field:
    return (
        torch.zeros_like(cloud.points) if gradient else None,
        torch.ones_like(cloud.weights) if value else None,
    )


def _without_shared_mass(x: Cloud, y: Cloud, kernel: Kernel) -> tuple[Cloud, Cloud]:
    """The clouds less the mass that both have at one point. In features it would leave 1e-9."""
    n, points = len(x.points), kernel.canonical(torch.cat([x.points, y.points]))
    # The usual case, at a fraction of the cost of labelling the points.
    if np.diff(np.sort(points[:, 0].cpu().numpy())).all():
        return x, y
    place = torch.zeros_like(points[:, 0], dtype=torch.int64)
    for column in points.T:
        place = len(points) * place + column.unique(return_inverse=True)[1]
        places, place = place.unique(return_inverse=True)
        if len(places) == len(points):
            break
    a, b = place[:n].bincount(x.weights, len(places)), place[n:].bincount(y.weights, len(places))

    def rest(cloud: Cloud, own: Tensor, other: Tensor) -> Cloud:
        return Cloud(cloud.points, cloud.weights * (1 - other / own).where(own > other, 0))

    return rest(x, a[place[:n]], b[place[:n]]), rest(y, b[place[n:]], a[place[n:]])
