"""A schedule that runs any method from coarse to fine, with its scales taken from the data."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kkl.divergence import Divergence
from kkl.errors import InputError, require_count, require_positive
from kkl.flows.method import Method, State, Target, extent
from kkl.kernels import Periodic
from kkl.numerics.distances import squared_distances

# A kernel as narrow as the spacing has a Gram matrix of full rank, whose cost is cubic. So beyond
# SMALL_PROBLEM points in all, the schedule ends at the spacing of RESOLVED_POINTS points.
SMALL_PROBLEM, RESOLVED_POINTS = 600, 32
# In extents. At 1, tight clusters already trap particles in the wrong shares.
FIRST = 2.0
# One stage must leave the particles within reach of the next one's kernel.
LARGEST_RATIO = 3.0
# The shares of the evaluations before and after the middle stage. Narrow kernels cost the most
# and converge the fastest.
APPROACH, REFINEMENT = 0.3, 0.2


class Stage(NamedTuple):
    """A unit of length, and the count of evaluations at which the next stage takes over."""

    unit: float
    until: float


@dataclass(frozen=True)
class Annealed:
    """Run `method` in stages, each in a smaller unit of length than the one before.

    A wide kernel reaches the target from afar but cannot tell its parts apart. A narrow one
    sees detail but not where mass is missing. So the unit falls from twice the clouds' extent
    to `middle` × the target's spread, where half the evaluations go into sharing out the mass,
    and on to `last` × the spacing of its points.

    Every length in `method` is read in the stage's unit. So give its kernel a bandwidth of 1,
    and its step size, noise or ε then shrink in proportion.

    Args:
        evaluations: the length of the schedule. The last stage goes on for as long as it is run.
    """

    method: Method
    evaluations: int = 500
    middle: float = 0.6
    last: float = 2.0

    def __post_init__(self) -> None:
        require_count("evaluations", self.evaluations)
        require_positive("middle", self.middle)
        require_positive("last", self.last)
        if isinstance(self.method, Divergence) or not callable(self.method):
            raise InputError(
                f"method must be a method such as kkl.Descent(divergence), got {self.method!r}"
            )
        kernel = getattr(getattr(self.method, "divergence", self.method), "kernel", None)
        if isinstance(kernel, Periodic) or getattr(kernel, "bandwidth", None) == "median":
            raise InputError(
                "annealing changes the unit of length, so it needs a kernel that is not periodic "
                f"and has a numeric bandwidth, such as kkl.Gaussian(1.0), got {kernel!r}"
            )

    def stages(self, x: Tensor, target: Target) -> list[Stage]:
        """The schedule for these clouds."""
        first = FIRST * extent(x, target)
        middle = min(self.middle * target.spread, first) or first
        is_small = len(x) + len(target.points) <= SMALL_PROBLEM
        count = len(x) if is_small else min(len(x), RESOLVED_POINTS)
        last = min(self.last * spacing(target, count), middle)
        before, after = _ladder(first, middle)[:-1], _ladder(middle, last)[1:]
        ends = [
            *np.linspace(0, APPROACH, len(before) + 1)[1:],
            *np.linspace(1 - REFINEMENT, 1, len(after) + 1)[:-1],
            math.inf,
        ]
        return [
            Stage(unit, float(end * self.evaluations))
            for unit, end in zip([*before, middle, *after], ends, strict=True)
        ]

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        step, spent, reason = 0, 0, ""
        for index, (unit, until) in enumerate(self.stages(x, target)):
            states = iter(self.method(x / unit, _in_units(target, unit), seed))
            before = spent
            try:
                while spent < until:
                    state = next(states)
                    spent = before + state.evaluations
                    if state.step > 0:
                        x, step = state.x * unit, step + 1
                    if state.step > 0 or index == 0:
                        yield State(step, x, state.objective, state.gradient_norm / unit, spent)
            except StopIteration as stop:
                reason = stop.value or ""
        return reason


def spacing(target: Target, count: int) -> float:
    """The distance between neighbours if `count` points were spread evenly over the target.

    It is the median distance to the nearest neighbour among that many distinct points, drawn
    by weight from a fixed stream. A target of one point has an infinite spacing.
    """
    points, index = torch.unique(target.points, dim=0, return_inverse=True)
    weights = torch.bincount(index, target.weights).cpu().numpy()
    count = min(max(count, 2), int(np.count_nonzero(weights)))
    chosen = np.random.default_rng(0).choice(len(weights), count, replace=False, p=weights)
    points = points[torch.as_tensor(chosen, device=points.device)]
    squared = squared_distances(points, points).fill_diagonal_(math.inf)
    return math.sqrt(squared.min(dim=1).values.median())


def _ladder(high: float, low: float) -> list[float]:
    """The fewest geometric rungs from `high` to `low`, both included."""
    gaps = math.ceil(math.log(high / low, LARGEST_RATIO))
    return [float(rung) for rung in np.geomspace(high, low, gaps + 1)]


def _in_units(target: Target, unit: float) -> Target:
    score = target.score
    scaled_score = None if score is None else lambda z: unit * score(unit * z)
    return Target(target.points / unit, target.weights, scaled_score, target.score_note)
