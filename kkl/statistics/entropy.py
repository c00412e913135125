"""The kernel entropy of one cloud, from the features that KKL uses."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from kkl.arguments import like
from kkl.clouds import ArrayInput, Cloud, shaped_points
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.feature_form import own_spectrum
from kkl.kernel_kl.solver import ANY_ALPHA, Solver
from kkl.kernels import Gaussian, Kernel
from kkl.low_rank.embedding import Field


def kernel_entropy(
    x: ArrayInput, kernel: Kernel | None = None, weights: ArrayInput | None = None
) -> Any:
    """−Tr Σ log Σ, with Σ = E φ(x) φ(x)*. Its exponential is the Vendi score.

    It lies between 0, for one point, and log n, for n points of equal weight far apart. It takes
    linear time where the Gram matrix has a low rank, and cubic time otherwise.

    Args:
        x: Points of shape (n, d), or a batch of them.
        kernel: By default Gaussian, with the median distance within x as its bandwidth. That
            hides the scale of x, so give a number to compare two samples.
        weights: The weights of the points, of shape (n,). They are equal by default.

    Returns:
        A float for an array, and for a tensor a scalar that can be differentiated once. A batch
        gives shape (B,).

    >>> round(kernel_entropy([0.0, 0.0, 100.0, 100.0], Gaussian(1.0)), 6)  # log 2
    0.693147
    """
    first = shaped_points(x, "x", batch=True).detach()[..., :1, :]
    return _Entropy(Gaussian() if kernel is None else kernel)(x, like(first, x), weights)


@dataclass(frozen=True)
class _Entropy(KernelDivergence):
    """A function of x alone. As a divergence, it gets the checks, batches and autograd of one."""

    kernel: Kernel

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        return super().resolve(x[:1], x[1:])

    def for_clouds(self, x: Cloud, y: Cloud) -> Self:
        p = x.support()
        return super().for_clouds(p, _first(p))

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        solver = Solver.without_tolerance(self.kernel)
        held, p = x.weights.nonzero()[:, 0], x.support()
        groups = solver.groups(p, p, ANY_ALPHA)
        value = p.points.new_zeros(())
        gradient, variation = torch.zeros_like(x.points), torch.zeros_like(x.weights)
        # Groups that cannot see each other are blocks of Σ.
        for rows in [held] if groups is None else [held[group.in_p] for group in groups]:
            own, (pulls, logs) = _block(solver, Cloud(x.points[rows], x.weights[rows]), wanted)
            value += own
            for whole, part in ((gradient, pulls), (variation, logs)):
                if part is not None:
                    whole[rows] = part
        variation[x.weights == 0] = x.weights @ variation  # Points of weight 0 feel no pull.
        return Evaluation(value.clamp_(min=0), gradient, variation, *map(torch.zeros_like, y))


def _block(solver: Solver, cloud: Cloud, wanted: Wanted) -> tuple[Tensor, Field]:
    """The entropy and its first variation −⟨φ(z), log Σ φ(z)⟩, for weights of any sum."""
    embedding = solver.embedded(cloud, _first(cloud), ANY_ALPHA)[0]
    if not any(wanted[:2]):
        values = torch.linalg.eigvalsh(embedding.covariance).clamp_(min=0)
        return torch.special.entr(values).sum(), (None, None)
    own = own_spectrum(embedding.covariance)
    field = embedding.quadratic_form(own.with_values(-own.values.log()), *wanted[:2])
    return torch.special.entr(own.values).sum(), field


def _first(cloud: Cloud) -> Cloud:
    """The smallest second cloud, which adds nothing to the features."""
    return Cloud(cloud.points[:1], cloud.weights.new_ones(1))
