"""The debiased Sinkhorn divergence (Genevay et al. 2018, Feydy et al. 2019)."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kkl.baselines.solvers.cloud_transport import CloudTransport
from kkl.baselines.solvers.entropic_transport import Coupling, self_transport
from kkl.baselines.solvers.mean_discrepancy import from_fields
from kkl.baselines.solvers.spanning_tree import spanning_tree
from kkl.clouds import Cloud
from kkl.divergence import TargetFirst
from kkl.errors import InputError, require_between, require_positive
from kkl.evaluation import Evaluation, Evaluator, Wanted
from kkl.numerics.distances import squared_distances, weighted_differences
from kkl.numerics.memory import require_memory

# The costs, the plan, POT's three work arrays and ours.
BYTES_PER_PAIR = 8 * 8
# The solver divides by the weights. Lighter points stay out of it, and count to first order.
LIGHTEST = 1e-30
# The share of the value, and of each entry of the plan, that rounded costs may spoil.
VALUE_ERROR, PLAN_ERROR = 1e-6, 1e-4
# In units of ε: what rounding may leave of the value of equal clouds.
ROUNDED_POTENTIALS = 1e-12


@dataclass(frozen=True)
class Sinkhorn(TargetFirst):
    """OT_ε(p, q) − ½ OT_ε(p, p) − ½ OT_ε(q, q), where OT_ε = min ⟨π, |x − y|²⟩ + ε KL(π ‖ a ⊗ b).

    It tends to W2² as ε → 0. Memory is quadratic in the number of points.

    Args:
        epsilon: ε, a squared length.
        tolerance: The total mass by which a plan's marginals may miss the weights. The gradient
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
        self.epsilon, self.tolerance, self.y = epsilon, tolerance, y
        self.cross = CloudTransport(_heavy(y), epsilon, tolerance)

    @cached_property
    def target_field(self) -> Tensor:
        return self._own_field(self.y, gradient=True)

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        y, n, m = self.y, len(x.points), len(self.y.points)
        require_memory(
            BYTES_PER_PAIR * max(n, m) ** 2,
            x.points.device,
            f"Sinkhorn between {n:,} and {m:,} points",
            "Subsample the clouds, or use MMD or Energy, whose memory is linear.",
        )
        p, q = _heavy(x), self.cross.y
        coupling, cost_error = self.cross(p)
        at_x = self._field(x, q, coupling.transposed(), wanted.x_gradient)
        at_y = self._field(y, p, coupling, wanted.y_gradient)
        at_x -= self._own_field(x, wanted.x_gradient)
        at_y -= self.target_field[: len(at_y)]
        value = x.weights @ at_x[0] + y.weights @ at_y[0]
        self._require_digits(float(value), cost_error, wanted)
        noise = self.epsilon * max(self.tolerance**2, ROUNDED_POTENTIALS)
        if 0 < value < noise and not spanning_tree(x, y).carrying.any():
            value.zero_()
        return from_fields(value.clamp_(min=0), at_x, at_y)

    def _own_field(self, cloud: Cloud, gradient: bool) -> Tensor:
        heavy = _heavy(cloud)
        cost = squared_distances(heavy.points, heavy.points)
        f, g, plan = self_transport(cost, heavy.weights, self.epsilon, self.tolerance)
        potential = (f + g) / 2
        return self._field(cloud, heavy, Coupling(potential, potential, plan), gradient)

    def _field(self, cloud: Cloud, others: Cloud, coupling: Coupling, gradient: bool) -> Tensor:
        """The potential and its gradient, twice the way back from where the plan sends a point."""
        potential, plan = coupling.f, coupling.plan
        if len(potential) < len(cloud.points):
            potential, plan = self._with_light_points(cloud, others, coupling)
        if not gradient:
            return potential[None].clone()
        moved = weighted_differences(cloud.points, others.points, plan, math.sqrt(self.epsilon))
        return torch.cat([potential[None], 2 * moved.T / plan.sum(dim=1)])

    def _with_light_points(
        self, cloud: Cloud, others: Cloud, coupling: Coupling
    ) -> tuple[Tensor, Tensor]:
        """The potential at all points, and the plan's rows, each up to a factor."""
        heavy = cloud.weights >= LIGHTEST
        cost = squared_distances(cloud.points, others.points)
        logs = (coupling.g - cost) / self.epsilon + others.weights.log()
        potential, plan = -self.epsilon * logs.logsumexp(dim=1), logs.softmax(dim=1)
        potential[heavy], plan[heavy] = coupling.f, coupling.plan
        return potential, plan

    def _require_digits(self, value: float, cost_error: float, wanted: Wanted) -> None:
        if cost_error > VALUE_ERROR * max(value, self.epsilon):
            spoilt = "value"
        elif cost_error > PLAN_ERROR * self.epsilon and (wanted.x_gradient or wanted.y_gradient):
            spoilt = "gradient"
        else:
            return
        raise InputError(
            f"Sinkhorn's {spoilt} needs squared distances that float64 resolves beside "
            f"epsilon={self.epsilon:g}, got some that are uncertain by {cost_error:.3g}. Remove "
            "far points, such as rows with a missing-value code, or raise epsilon."
        )


def _heavy(cloud: Cloud) -> Cloud:
    heavy = cloud.weights >= LIGHTEST
    return cloud if heavy.all() else Cloud(cloud.points[heavy], cloud.weights[heavy])
