"""The squared maximum mean discrepancy."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import torch
from torch import Tensor

from kkl.baselines.solvers.fourier_sums import (
    cheap_box,
    clustered_field,
    energy,
    may_split,
)
from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.mean_discrepancy import MeanDiscrepancy, from_fields
from kkl.baselines.solvers.pair_sums import Charges, Pairs
from kkl.clouds import Cloud
from kkl.divergence import TargetFirst
from kkl.evaluation import Evaluation, Evaluator, Wanted, averaged
from kkl.gram_batch import GramBatch, evaluate_pairs, is_batched_kernel
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_terms import charge_term
from kkl.kernels import Gaussian, Kernel
from kkl.kernels.base import members
from kkl.low_rank.embedding import embed
from kkl.low_rank.features import EXACT_RESIDUAL, Basis
from kkl.low_rank.fourier import KeptTransform
from kkl.numerics.linalg import solve_lower
from kkl.statistics.mean_embeddings import mean_embedding_values
from kkl.statistics.splits import Splits, SplitValues

# With fewer pairs to each point than this, no rank is low enough to beat the pair sums.
LEAST_PAIRS_PER_POINT = 3500
# Features of rank r cost a point about r²/16 pairs.
RANK_SQUARED_PER_PAIR = 16
MAX_RANK = 2048
# Larger pairs of a batch are faster one by one.
MOST_BATCHED_POINTS = 160
# Of the derivatives by transforms, relative to the witness. Its sum cancels nothing.
WITNESS_ACCURACY = 1e-12
# The absolute error of a mean of kernel values.
SUM_ROUNDING = 1e-15


@dataclass(frozen=True)
class MMD(TargetFirst, KernelDivergence):
    """‖μ_p − μ_q‖² for the kernel means μ, as a V-statistic, with no root and no half.

    Large clouds take linear time under a Gaussian kernel in up to three dimensions, or if their
    Gram matrix has a low rank. Others take quadratic time.

    Args:
        kernel: The kernel of the means.

    >>> MMD(Gaussian(bandwidth=1.0))([0.0], [100.0])
    2.0
    """

    kernel: Kernel = field(default_factory=Gaussian)

    def evaluate_batch(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        few = x.points.shape[1] + y.points.shape[1] <= MOST_BATCHED_POINTS
        if few and is_batched_kernel(self.kernel) and x.weights.all() and y.weights.all():
            return evaluate_pairs(x, y, self.kernel, partial(_of_grams, wanted=wanted))
        return super().evaluate_batch(x, y, wanted)

    def towards(self, y: Cloud) -> Evaluator:
        # MMD is linear in the kernel, so each bandwidth of a list keeps its own shortcuts.
        return averaged([_MMDTowards(member, y) for member in members(self.kernel)])

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor:
        charges = torch.cat([x.weights, -y.weights])
        return charge_term(self.kernel, torch.cat([x.points, y.points]), charges, live)

    def under_splits(self, splits: Splits) -> SplitValues:
        """The values that a permutation test needs, all at once."""
        return mean_embedding_values(splits, self.kernel.gram)._replace(rounding=SUM_ROUNDING)


def _of_grams(pairs: GramBatch, a: Tensor, b: Tensor, wanted: Wanted) -> Evaluation:
    n, charges = a.shape[1], torch.cat([a, -b], 1)[:, None]
    witness = (charges @ pairs.gram)[:, 0]
    return Evaluation(
        torch.linalg.vecdot(witness, charges[:, 0]).clamp_(min=0),
        pairs.field(slice(n), charges, wanted.x_gradient, False)[0],
        2 * witness[:, :n],
        pairs.field(slice(n, None), -charges, wanted.y_gradient, False)[0],
        -2 * witness[:, n:],
    )


class _MMDTowards(MeanDiscrepancy):
    """The first of these that is cheaper than the pair sums: transforms, clusters, landmarks."""

    def __init__(self, kernel: Kernel, y: Cloud) -> None:
        super().__init__(interaction_of(kernel), y)
        self.kernel = kernel
        self._transform = KeptTransform(y)

    @cached_property
    def target_term(self) -> Tensor:
        (points, weights), pairs = self.y, len(self.y.points) ** 2 / 2
        if box := cheap_box(self.kernel, pairs, points):
            return energy(box, box.transform(points, weights))
        if (field := clustered_field(self.kernel, points, Charges(weights), pairs)) is not None:
            return field[0] @ weights
        basis = self._cheap_basis([self.y], pairs)
        return super().target_term if basis is None else self._mean(basis, self.y).square().sum()

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        n, m = len(x.points), len(self.y.points)
        pairs = n * n / 2 + n * m + any(wanted[2:]) * m * m / 2
        return (
            self._by_transforms(x, wanted, pairs)
            or self._by_clusters(x, wanted, pairs)
            or self._by_landmarks(x, wanted, pairs)
            or super().__call__(x, wanted)
        )

    def _by_transforms(self, x: Cloud, wanted: Wanted, pairs: float) -> Evaluation | None:
        box = cheap_box(self.kernel, pairs, x.points, self.y.points)
        if box is None:
            return None
        difference = box.transform(*x) - self._transform.within(box)
        witness = 2 * box.masses * difference.conj()
        series = replace(box, accuracy=WITNESS_ACCURACY).series
        return Evaluation(
            energy(box, difference),
            *series(witness, x.points, *wanted[:2]),
            *series(-witness, self.y.points, *wanted[2:]),
        )

    def _by_clusters(self, x: Cloud, wanted: Wanted, pairs: float) -> Evaluation | None:
        if not may_split(len(x.points) + len(self.y.points), pairs):
            return None
        n, weights = len(x.points), torch.cat([x.weights, -self.y.weights])
        charges = Charges(weights, wanted.x_gradient or wanted.y_gradient)
        field = clustered_field(self.kernel, torch.cat([x.points, self.y.points]), charges, pairs)
        if field is None:
            return None
        return from_fields((field[0] @ weights).clamp_(min=0), 2 * field[:, :n], -2 * field[:, n:])

    def _by_landmarks(self, x: Cloud, wanted: Wanted, pairs: float) -> Evaluation | None:
        y, at_y = self.y, any(wanted[2:])
        basis = self._cheap_basis([x, y], pairs)
        if basis is None:
            return None
        difference = self._mean(basis, x) - self._mean(basis, y)
        witness = 2 * basis.on_landmarks(difference)[:, 0]

        def field_at(cloud: Cloud, gradient: bool) -> Tensor:
            pairs = Pairs(self.interaction, cloud.points, basis.landmarks)
            return pairs.at_x(Charges(witness, gradient))

        return from_fields(
            difference.square().sum(),
            field_at(x, wanted.x_gradient) if wanted.x_gradient or wanted.x_variation else None,
            -field_at(y, wanted.y_gradient) if at_y else None,
        )

    def _cheap_basis(self, clouds: list[Cloud], pairs: float) -> Basis | None:
        per_point = pairs / sum(len(cloud.points) for cloud in clouds)
        if per_point < LEAST_PAIRS_PER_POINT or not self.kernel.smooth:
            return None
        max_rank = min(MAX_RANK, math.isqrt(int(RANK_SQUARED_PER_PAIR * per_point)))
        embeddings = embed(clouds, self.kernel, EXACT_RESIDUAL, max_rank)
        return None if embeddings is None else embeddings[0].basis

    def _mean(self, basis: Basis, cloud: Cloud) -> Tensor:
        """The mean of the cloud's features, as a column."""
        pairs = Pairs(self.interaction, basis.landmarks, cloud.points)
        return solve_lower(basis.factor, pairs.at_x(Charges(cloud.weights)).T)
