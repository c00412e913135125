"""The debiased Sinkhorn divergence (Genevay et al. 2018, Feydy et al. 2019)."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kkl.baselines.solvers.entropic_transport import self_transport, transport
from kkl.baselines.solvers.mean_discrepancy import from_fields
from kkl.clouds import Cloud
from kkl.divergence import Evaluation, Evaluator, TargetFirst, Wanted
from kkl.errors import require_between, require_positive
from kkl.numerics.distances import squared_distances, weighted_differences
from kkl.numerics.memory import require_memory

# The costs, the plan, POT's three work arrays and ours.
BYTES_PER_PAIR = 8 * 8
# The solver divides by the weights. Raising a weight to this changes no digit of the value, and
# gives a weightless point its potential.
LIGHTEST = 1e-30


@dataclass(frozen=True)
class Sinkhorn(TargetFirst):
    """OT_ε(p, q) − ½ OT_ε(p, p) − ½ OT_ε(q, q), where OT_ε = min ⟨π, |x − y|²⟩ + ε KL(π ‖ a ⊗ b).

    It tends to W2² as ε → 0. Memory is quadratic in the number of points.

    Args:
        epsilon: a squared length.
        tolerance: the total mass by which a plan's marginals may miss the weights. The gradient
            errs in proportion to it, and the value in proportion to its square.

    >>> round(Sinkhorn(epsilon=0.1)([[0.0, 0.0]], [[3.0, 4.0]]), 9)
    25.0
    """

    epsilon: float
    tolerance: float = 1e-6

    def __post_init__(self) -> None:
        require_positive("epsilon", self.epsilon)
        require_between("tolerance", self.tolerance, 1e-12, 0.1)

    def towards(self, y: Cloud) -> Evaluator:
        return _SinkhornTowards(self.epsilon, self.tolerance, y)


class _SinkhornTowards:
    """Keeps the target's own term, and its last potential as the next warm start."""

    def __init__(self, epsilon: float, tolerance: float, y: Cloud) -> None:
        self.epsilon, self.tolerance, self.y = epsilon, tolerance, _with_mass(y)
        self.potential: Tensor | None = None

    @cached_property
    def target_field(self) -> Tensor:
        return self._own_field(self.y, gradient=True)

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        x, y = _with_mass(x), self.y
        n, m = len(x.points), len(y.points)
        require_memory(
            BYTES_PER_PAIR * max(n, m) ** 2,
            x.points.device,
            f"Sinkhorn between {n:,} and {m:,} points",
            "Subsample the clouds, or use MMD or Energy, whose memory is linear.",
        )
        cost = squared_distances(y.points, x.points)
        at_y, at_x, plan = transport(
            cost, y.weights, x.weights, self.epsilon, self.tolerance, self.potential
        )
        self.potential = at_y
        at_x = self._field(at_x, x, y.points, plan.T, wanted.x_gradient)
        at_y = self._field(at_y, y, x.points, plan, wanted.y_gradient)
        at_x -= self._own_field(x, wanted.x_gradient)
        at_y -= self.target_field[: len(at_y)]
        value = x.weights @ at_x[0] + y.weights @ at_y[0]
        return from_fields(value.clamp_(min=0), at_x, at_y)

    def _own_field(self, cloud: Cloud, gradient: bool) -> Tensor:
        cost = squared_distances(cloud.points, cloud.points)
        own = self_transport(cost, cloud.weights, self.epsilon, self.tolerance)
        return self._field((own.f + own.g) / 2, cloud, cloud.points, own.plan, gradient)

    def _field(
        self, potential: Tensor, cloud: Cloud, others: Tensor, plan: Tensor, gradient: bool
    ) -> Tensor:
        """The potential and its gradient, twice the way back from where the plan sends a point."""
        if not gradient:
            return potential[None].clone()
        moved = weighted_differences(cloud.points, others, plan, math.sqrt(self.epsilon))
        return torch.cat([potential[None], 2 * moved.T / plan.sum(dim=1)])


def _with_mass(cloud: Cloud) -> Cloud:
    return Cloud(cloud.points, cloud.weights.clamp(min=LIGHTEST))
