"""The energy distance."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kkl.baselines.solvers.mean_discrepancy import MeanDiscrepancy
from kkl.baselines.solvers.pair_sums import Charges
from kkl.clouds import Cloud
from kkl.divergence import Evaluator, TargetFirst
from kkl.numerics.distances import squared_distances, weighted_differences

# Stands in for the squared distance of coincident points, whose direction is then 0 and not NaN.
COINCIDENT = 1e-300
FEW_COORDINATES = 4


@dataclass(frozen=True)
class Energy(TargetFirst):
    """2 E|x − y| − E|x − x′| − E|y − y′|, as a V-statistic and with no root taken.

    The derivative of |x − y| at x = y is taken as 0.

    >>> Energy()([[0.0, 0.0]], [[3.0, 4.0]])
    10.0
    """

    def towards(self, y: Cloud) -> Evaluator:
        few = y.points.shape[1] <= FEW_COORDINATES
        return MeanDiscrepancy(_DirectionBlock if few else _DistanceBlock, y)


class _DirectionBlock:
    """k = −|x − y| from the differences of each coordinate, which its gradient needs anyway."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        # Layer 0 holds the distances, and the others x − y, later divided by them.
        self.layers = x.new_empty(1 + x.shape[1], len(x), len(y))
        squares, first, *others = self.layers
        torch.sub(x.T[:, :, None], y.T.contiguous()[:, None], out=self.layers[1:])
        torch.mul(first, first, out=squares)
        for difference in others:
            squares.addcmul_(difference, difference)
        # A reciprocal root and a product cost less than a root.
        self.inverse = squares.clamp_(min=COINCIDENT).rsqrt()
        squares *= self.inverse

    @cached_property
    def with_directions(self) -> Tensor:
        self.layers[1:].mul_(self.inverse)
        return self.layers

    def at_x(self, on_y: Charges) -> Tensor:
        layers = self.with_directions if on_y.gradient else self.layers[:1]
        return (layers @ on_y.weights).neg_()

    def at_y(self, on_x: Charges) -> Tensor:
        layers = self.with_directions if on_x.gradient else self.layers[:1]
        field = torch.stack([on_x.weights @ layer for layer in layers])
        field[0].neg_()
        return field


class _DistanceBlock:
    """k = −|x − y| by matrix products, in any dimension."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        self.x, self.y = x, y
        self.distances = squared_distances(x, y).sqrt_()

    def at_x(self, on_y: Charges) -> Tensor:
        return self._field(self.x, self.y, self.distances, on_y)

    def at_y(self, on_x: Charges) -> Tensor:
        return self._field(self.y, self.x, self.distances.T, on_x)

    @staticmethod
    def _field(at: Tensor, sources: Tensor, distances: Tensor, charges: Charges) -> Tensor:
        values = -(distances @ charges.weights)[None]
        if not charges.gradient:
            return values
        inverse = distances.reciprocal().nan_to_num_(posinf=0)
        closest = 1 / max(float(inverse.max()), COINCIDENT)
        pulls = weighted_differences(at, sources, inverse.mul_(charges.weights), closest)
        return torch.cat([values, -pulls.T])
