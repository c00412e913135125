"""The energy distance."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from kkl.baselines.solvers.mean_discrepancy import MeanDiscrepancy
from kkl.baselines.solvers.pair_sums import Charges, tiles
from kkl.baselines.solvers.spanning_tree import SpanningTree, spanning_tree
from kkl.clouds import Cloud
from kkl.divergence import TargetFirst
from kkl.evaluation import Evaluation, Evaluator, Wanted
from kkl.numerics.distances import squared_distances, weighted_differences
from kkl.statistics.mean_embeddings import mean_embedding_values
from kkl.statistics.splits import Splits, SplitValues

# Stands in for the squared distance of coincident points, whose direction is then 0 and not NaN.
COINCIDENT = 1e-300
FEW_COORDINATES = 4
# The three means of distances may cancel by this factor, which leaves the value nine digits.
HARMLESS_CANCELLATION = 1e6
# Pairs with more differences of coordinates than this gain nothing from being taken together.
MOST_BATCHED_ENTRIES = 2**17


@dataclass(frozen=True)
class Energy(TargetFirst):
    """2 E|x − y| − E|x − x′| − E|y − y′|, as a V-statistic and with no root taken.

    The derivative of |x − y| at x = y is taken as 0.

    >>> Energy()([[0.0, 0.0]], [[3.0, 4.0]])
    10.0
    """

    def towards(self, y: Cloud) -> Evaluator:
        return _EnergyTowards(y)

    def under_splits(self, splits: Splits) -> SplitValues:
        """The values that a permutation test needs, all at once."""
        return mean_embedding_values(splits, lambda x, y: squared_distances(x, y).sqrt_().neg_())

    def evaluate_batch(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        points, charges = torch.cat([x.points, y.points], 1), torch.cat([x.weights, -y.weights], 1)
        n, entries = x.points.shape[1], points[0].numel() * points.shape[1]
        if entries > MOST_BATCHED_ENTRIES:
            return super().evaluate_batch(x, y, wanted)
        count = MOST_BATCHED_ENTRIES // entries
        pieces = map(_small_fields, points.split(count), charges.split(count))
        variation, gradient = map(torch.cat, zip(*pieces, strict=True))
        value = torch.linalg.vecdot(variation, charges) / 2
        size = (points - points[:, :1]).norm(dim=2).amax(dim=1)
        if not _is_resolved(value, size).all():
            return super().evaluate_batch(x, y, wanted)
        at_x, at_y = (gradient[:, :n], variation[:, :n]), (-gradient[:, n:], -variation[:, n:])
        return Evaluation(value, *at_x, *at_y)


def _small_fields(points: Tensor, charges: Tensor) -> tuple[Tensor, Tensor]:
    """The first variation and its gradient within each set of points, of shape (B, N, d)."""
    axes = points.mT.contiguous()
    differences = axes[..., None] - axes[..., None, :]
    squares = differences.square().sum(dim=1).clamp_(min=COINCIDENT)
    pulls = squares.rsqrt().mul_(-2 * charges[:, None])
    return squares.mul_(pulls).sum(dim=2), differences.mul_(pulls[:, None]).sum(dim=3).mT


def _is_resolved(value: Tensor, size_of_terms: Tensor) -> Tensor:
    return value > size_of_terms / HARMLESS_CANCELLATION + math.sqrt(COINCIDENT)


class _EnergyTowards(MeanDiscrepancy):
    """The pair sums, with the value summed again where they cancel, as beside a shared far point.

    The gradient is a sum of unit vectors, which no distance spoils.
    """

    def __init__(self, y: Cloud) -> None:
        few = y.points.shape[1] <= FEW_COORDINATES
        super().__init__(_DirectionBlock if few else _DistanceBlock, y)
        self.centre = y.weights @ y.points

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        evaluation = super().__call__(x, wanted)
        if _is_resolved(evaluation.value, self._size_of_terms(x, wanted)):
            return evaluation
        variation = 2 * _witness(spanning_tree(x, self.y))
        at_x, at_y = variation.split([len(x.points), len(self.y.points)])
        value = (x.weights @ at_x - self.y.weights @ at_y) / 2
        return evaluation._replace(value=value.clamp_(min=0), x_variation=at_x, y_variation=-at_y)

    def _size_of_terms(self, x: Cloud, wanted: Wanted) -> Tensor:
        if wanted.x_variation or wanted.y_variation:
            # The variation at a far point cancels whatever that point's weight.
            size: Tensor = (torch.cat([x.points, self.y.points]) - self.centre).norm(dim=1).max()
        else:
            size = (x.points - self.centre).norm(dim=1) @ x.weights - self.target_term
        return size


def _witness(tree: SpanningTree) -> Tensor:
    """E|z − y| − E|z − x| at each point z, with an error in proportion to the mass that must move.

    An edge from p to c adds its surplus times |z − p| − |z − c|. That is a difference of squares
    over a sum, whose error is relative to the edge's length however far away z is.
    """
    points, carrying = tree.points, tree.carrying
    witness = points.new_zeros(len(points))
    if not carrying.any():
        return witness
    children, parents = points[carrying], points[tree.parents[carrying]]
    edges, surplus = tree.edges[carrying], tree.surplus[carrying]
    for rows, columns in tiles(points, edges):
        z, child, edge = points[rows], children[columns], edges[columns]
        squares = edge.square().sum(dim=1).repeat(len(z), 1)
        for axis in range(z.shape[1]):
            squares.addcmul_(z[:, axis, None] - child[:, axis], edge[:, axis], value=2)
        sums = squared_distances(z, child).sqrt_() + squared_distances(z, parents[columns]).sqrt_()
        witness[rows] += squares.div_(sums.clamp_(min=COINCIDENT)) @ surplus[columns]
    return witness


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
