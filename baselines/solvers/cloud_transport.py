"""Entropic transport between two clouds, which may hold groups of points far from each other.

Far groups that both clouds weigh alike exchange no mass, so each is solved apart and their
distance costs no digits. Otherwise some mass must travel, and however little that is, its cost
may be most of the value: the solver's tolerance must be smaller still.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.baselines.solvers.entropic_transport import Coupling, transport
from kkl.baselines.solvers.spanning_tree import SpanningTree, spanning_tree
from kkl.clouds import Cloud
from kkl.numerics.distances import squared_distances

ROUNDING = torch.finfo(torch.float64).eps
# In units of √ε. Over this length a plan's entries fall by e^-100.
WIDE_GAP = 10.0
# In units of ε. With costs below this, a warm start skips the search for far groups.
MODERATE_COST = 1e5
# A group's potentials are below its squared diameter, which must be small beside a squared gap.
GAP_PER_DIAMETER = 4.0
# Tolerances must stay below the least mass that has to cross a wide gap.
ROUGH_TOLERANCE, TOLERANCE_PER_SURPLUS, SMALLEST_TOLERANCE = 1e-2, 1e-4, 1e-13
# The solver needs an ε of this many roundings of the largest cost.
RESOLUTION = 50


class ClosedGroup(NamedTuple):
    """Points of x and of y, by index, that exchange no mass with the others.

    `least_surplus` is the smallest share of their mass that must cross a wide gap among them.
    """

    of_x: Tensor
    of_y: Tensor
    least_surplus: float


class CloudTransport:
    """From one target to a succession of sources. All weights must be positive."""

    def __init__(self, y: Cloud, epsilon: float, tolerance: float) -> None:
        self.y, self.epsilon, self.tolerance = y, epsilon, tolerance
        self.potential: Tensor | None = None
        self.least_surplus = math.inf

    def __call__(self, x: Cloud) -> tuple[Coupling, float]:
        """The coupling, with a row for each point of y, and how far its costs may be off."""
        y, cost = self.y, squared_distances(self.y.points, x.points)
        harmless = WIDE_GAP**2 if self.potential is None else MODERATE_COST
        if float(cost.max()) > harmless * self.epsilon:
            groups = _separate(x, y, self.epsilon)
            if len(groups) > 1:
                return self._apart(cost, x, groups)
            self.least_surplus = groups[0].least_surplus
        coupling, error = self._solve(
            cost, y.weights, x.weights, self.least_surplus, self.potential
        )
        self.potential = coupling.f
        return coupling, error

    def _apart(self, cost: Tensor, x: Cloud, groups: list[ClosedGroup]) -> tuple[Coupling, float]:
        f, g, plan = (torch.zeros_like(like) for like in (self.y.weights, x.weights, cost))
        errors = []
        for of_x, of_y, least_surplus in groups:
            a, b, block = self.y.weights[of_y], x.weights[of_x], (of_y[:, None], of_x)
            start = None if self.potential is None else self.potential[of_y]
            part, error = self._solve(cost[block], a / a.sum(), b / b.sum(), least_surplus, start)
            # Each group's potentials are free up to a constant. This one treats x and y alike.
            mass = a.sum()
            at_y, at_x = a @ part.f / mass, b @ part.g / mass
            level = (at_y + at_x - self.epsilon * mass.log()) / 2
            f[of_y], g[of_x] = part.f - at_y + level, part.g - at_x + level
            plan[block] = mass * part.plan
            errors.append(error)
        self.potential = f
        return Coupling(f, g, plan), max(errors)

    def _solve(
        self, cost: Tensor, a: Tensor, b: Tensor, least_surplus: float, start: Tensor | None
    ) -> tuple[Coupling, float]:
        strict = max(TOLERANCE_PER_SURPLUS * least_surplus, SMALLEST_TOLERANCE)
        largest = float(cost.max())
        epsilon = max(self.epsilon, RESOLUTION * ROUNDING * largest)
        if start is not None and float(start.abs().max()) > 2 * largest + MODERATE_COST * epsilon:
            start = None  # It is from a far larger problem, and would round these costs away.
        rough = min(ROUGH_TOLERANCE, max(least_surplus / 10, strict))
        coupling = transport(cost, a, b, epsilon, min(self.tolerance, strict), rough, start)
        # A plan's entropy term is at most ε times the logarithm of the smaller count.
        error = (epsilon - self.epsilon) * math.log(min(cost.shape))
        error += ROUNDING * float(coupling.f.abs().max() + coupling.g.abs().max())
        if least_surplus < 10 * strict:
            error += least_surplus * largest
        return coupling, error


def _separate(x: Cloud, y: Cloud, epsilon: float) -> list[ClosedGroup]:
    """The smallest groups that exchange no mass."""
    tree, n = spanning_tree(x, y), len(x.points)
    lengths, wide = tree.edges.norm(dim=1), WIDE_GAP * math.sqrt(epsilon)
    crossing = tree.surplus.abs().where((lengths > wide) & (tree.surplus != 0), math.inf)
    groups = []
    for members in _closed_groups(tree, lengths, wide):
        of_x, of_y = members[members < n], members[members >= n] - n
        groups.append(
            ClosedGroup(of_x, of_y, float(crossing[members].min() / x.weights[of_x].sum()))
        )
    return groups


def _closed_groups(tree: SpanningTree, lengths: Tensor, wide: float) -> list[Tensor]:
    # A cut is at a jump in the sorted lengths, and above every edge that carries mass.
    shortest = max(GAP_PER_DIAMETER * float((lengths * (tree.surplus != 0)).max()), 2 * wide)
    shorter, longer = lengths.sort().values.unfold(0, 2, 1).T
    for gap in longer[(longer > shortest) & (longer > GAP_PER_DIAMETER * shorter)].tolist():
        groups = tree.groups(cut=lengths >= gap)
        if all(GAP_PER_DIAMETER * _diameter(tree.points[group]) < gap for group in groups):
            return groups
    return [torch.arange(len(lengths), device=lengths.device)]


def _diameter(points: Tensor) -> float:
    """An upper bound."""
    return 2 * float((points - points[0]).norm(dim=1).max())
