"""The squared maximum mean discrepancy."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from torch import Tensor

from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.mean_discrepancy import MeanDiscrepancy, from_fields
from kkl.baselines.solvers.pair_sums import Charges, Pairs
from kkl.clouds import Cloud
from kkl.divergence import Evaluation, Evaluator, KernelDivergence, TargetFirst, Wanted
from kkl.kernels import Gaussian, Kernel
from kkl.low_rank.embedding import embed
from kkl.low_rank.features import EXACT_RESIDUAL, Basis
from kkl.numerics.linalg import solve_lower

# With fewer pairs to each point than this, no rank is low enough to beat the pair sums.
LEAST_PAIRS_PER_POINT = 3500
# Features of rank r cost a point about r²/16 pairs.
RANK_SQUARED_PER_PAIR = 16
MAX_RANK = 2048


@dataclass(frozen=True)
class MMD(TargetFirst, KernelDivergence):
    """‖μ_p − μ_q‖² for the kernel means μ, as a V-statistic, with no root and no half.

    Large clouds whose Gram matrix has a low rank take linear time, and others quadratic time.

    >>> MMD(Gaussian(bandwidth=1.0))([0.0], [100.0])
    2.0
    """

    kernel: Kernel = field(default_factory=Gaussian)

    def towards(self, y: Cloud) -> Evaluator:
        return _MMDTowards(self.kernel, y)


class _MMDTowards(MeanDiscrepancy):
    """The pair sums, replaced by KKL's features wherever those are cheaper."""

    def __init__(self, kernel: Kernel, y: Cloud) -> None:
        super().__init__(interaction_of(kernel), y)
        self.kernel = kernel

    @cached_property
    def target_term(self) -> Tensor:
        basis = self._cheap_basis([self.y], pairs=len(self.y.points) ** 2 / 2)
        return super().target_term if basis is None else self._mean(basis, self.y).square().sum()

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        y, n, m = self.y, len(x.points), len(self.y.points)
        at_y = wanted.y_gradient or wanted.y_variation
        basis = self._cheap_basis([x, y], pairs=n * n / 2 + n * m + at_y * m * m / 2)
        if basis is None:
            return super().__call__(x, wanted)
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
