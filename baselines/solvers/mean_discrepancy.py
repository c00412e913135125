"""E k(x, x′) − 2 E k(x, y) + E k(y, y′) by pair sums. MMD and the energy distance are both this."""

from functools import cached_property

from torch import Tensor

from kkl.baselines.solvers.pair_sums import Charges, Interaction, Pairs, own_field
from kkl.clouds import Cloud
from kkl.evaluation import Evaluation, Wanted


class MeanDiscrepancy:
    """The discrepancy from one target, whose own term is computed once.

    The first variation is 2 (μ_p − μ_q) at x, and its negative at y.
    """

    def __init__(self, interaction: Interaction, y: Cloud) -> None:
        self.interaction, self.y = interaction, y

    @cached_property
    def target_term(self) -> Tensor:
        points, weights = self.y
        return own_field(self.interaction, points, Charges(weights))[0] @ weights

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        y, pairs = self.y, Pairs(self.interaction, x.points, self.y.points)
        q_for_x = Charges(y.weights, wanted.x_gradient)
        if wanted.y_gradient or wanted.y_variation:
            q_at_x, p_at_y = pairs.at_both(q_for_x, Charges(x.weights, wanted.y_gradient))
            q_at_y = own_field(self.interaction, y.points, Charges(y.weights, wanted.y_gradient))
            at_y, target_term = 2 * (q_at_y - p_at_y), q_at_y[0] @ y.weights
        else:
            q_at_x, at_y, target_term = pairs.at_x(q_for_x), None, self.target_term
        difference = own_field(self.interaction, x.points, Charges(x.weights, wanted.x_gradient))
        difference -= q_at_x
        value = (difference[0] - q_at_x[0]) @ x.weights + target_term
        # Rounding can leave equal clouds at −1e-16, which a user's square root would make NaN.
        return from_fields(value.clamp_(min=0), difference.mul_(2), at_y)


def from_fields(value: Tensor, at_x: Tensor | None, at_y: Tensor | None) -> Evaluation:
    """An evaluation from the fields of the first variation in each cloud."""
    return Evaluation(value, *_gradient_and_variation(at_x), *_gradient_and_variation(at_y))


def _gradient_and_variation(field: Tensor | None) -> tuple[Tensor | None, Tensor | None]:
    if field is None:
        return None, None
    return field[1:].T.contiguous() if len(field) > 1 else None, field[0]
