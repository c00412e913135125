"""A schedule that runs any method from coarse to fine, with its scales taken from the data."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from kkl.errors import InputError, require_between, require_count, require_positive
from kkl.flows.method import (
    Method,
    Schedule,
    State,
    Target,
    extent,
    require_method,
    unreached_share,
)
from kkl.flows.spacing import Neighbourhoods
from kkl.kernels import Gaussian, Periodic
from kkl.numerics.median import distinct

# A kernel that resolves r particles has a rank in proportion to r, and costs each point r². So
# points × r² is held to that of 300 particles against 300 points, down to a least r.
WORK, LEAST_RESOLVED = 600 * 300**2, 32
# In extents. At 1, tight clusters already trap particles in the wrong shares.
FIRST = 2.0
# One stage must leave the particles within reach of the next one's kernel.
LARGEST_RATIO = 3.0
# The shares of the evaluations before and after the middle stage. Narrow kernels cost the most
# and converge the fastest.
APPROACH, REFINEMENT = 0.3, 0.2
DEFAULT_EVALUATIONS = 500
# A Gaussian kernel three bandwidths away.
WEAK_PULL = 0.01
# Detail finer than this share of the first unit would take the points out of float64's range.
FINEST = 1e-100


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
        method: the method to run in each stage.
        evaluations: the length of the schedule: unless given, `kkl.flow`'s steps, or else 500.
            A stage overruns it until the particles are within reach of the next one, and the
            last stage goes on for as long as it is run.
        middle: the unit that shares out the mass, in spreads of the target.
        last: the final unit, in spacings of the target's points.
        floor: the least final unit, in radii of the mass that one particle stands for. Under a
            narrower kernel, a particle leaves the middle of that mass for its densest spot.
    """

    method: Method
    evaluations: int | None = None
    middle: float = 0.6
    last: float = 2.0
    floor: float = 0.0

    def __post_init__(self) -> None:
        if self.evaluations is not None:
            require_count("evaluations", self.evaluations)
        require_positive("middle", self.middle)
        require_positive("last", self.last)
        require_between("floor", self.floor, 0)
        require_method(self.method)
        kernel = getattr(getattr(self.method, "divergence", self.method), "kernel", None)
        if isinstance(kernel, Periodic) or getattr(kernel, "bandwidth", None) == "median":
            raise InputError(
                "annealing changes the unit of length, so it needs a kernel that is not periodic "
                f"and has a numeric bandwidth, such as kkl.Gaussian(1.0), got {kernel!r}"
            )

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.evaluations or DEFAULT_EVALUATIONS, "evaluations")

    def stages(self, x: Tensor, target: Target) -> list[Stage]:
        """The schedule for these clouds."""
        first = FIRST * extent(x, target)
        middle = max(min(self.middle * target.spread, first) or first, FINEST * first)
        count, target_count = (len(distinct(z)) for z in (x, target.cloud.support().points))
        affordable = max(math.sqrt(WORK / (count + target_count)), LEAST_RESOLVED)
        near = Neighbourhoods(target.cloud, min(count, affordable))
        last = max(self.last * near.spacing(), self.floor * near.cell_radius(), FINEST * first)
        last = min(last, middle)
        before, after = _ladder(first, middle)[:-1], _ladder(middle, last)[1:]
        ends = [
            *np.linspace(0, APPROACH, len(before) + 1)[1:],
            *np.linspace(1 - REFINEMENT, 1, len(after) + 1)[:-1],
            math.inf,
        ]
        return [
            Stage(unit, float(end * self.schedule.length))
            for unit, end in zip([*before, middle, *after], ends, strict=True)
        ]

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        stages, length = self.stages(x, target), self.schedule.length
        step, spent, reason = 0, 0, ""
        for index in range(len(stages)):
            unit, until = stages[index]
            following = stages[min(index + 1, len(stages) - 1)].unit / unit
            scaled = _in_units(target, unit)
            states = iter(self.method(x / unit, scaled, seed))
            before, waited = spent, False
            try:
                while spent < until or not (step and _has_arrived(x / unit, scaled, following)):
                    waited = spent >= until
                    state = next(states)
                    spent = before + state.evaluations
                    if state.step > 0:
                        x, step = state.x * unit, step + 1
                    if state.step > 0 or index == 0:
                        yield State(step, x, state.objective, state.gradient_norm / unit, spent)
            except StopIteration as stop:
                reason = stop.value or ""
            if waited and until < spent < length:
                # The later stages share what is left, in their old proportions.
                shrink = (length - spent) / (length - until)
                stages = [Stage(each, spent + (end - until) * shrink) for each, end in stages]
        return reason


def _has_arrived(x: Tensor, target: Target, bandwidth: float) -> bool:
    """Whether a kernel this narrow would still draw the particles to the target."""
    farthest, radius = target.farthest(x), target.farthest(target.points)
    # Only a kernel about as wide as the target can fetch a straggler.
    if bandwidth > target.spread / 2 and farthest > radius + target.spread + bandwidth / 2:
        return False
    return unreached_share(Gaussian(bandwidth), x, target, WEAK_PULL) <= 0.5


def _ladder(high: float, low: float) -> list[float]:
    """The fewest geometric rungs from `high` to `low`, both included."""
    gaps = math.ceil(math.log(high / low, LARGEST_RATIO))
    return [float(rung) for rung in np.geomspace(high, low, gaps + 1)]


def _in_units(target: Target, unit: float) -> Target:
    score = target.score
    scaled_score = None if score is None else lambda z: unit * score(unit * z)
    points, weights = target.cloud.support()
    return Target(points / unit, weights, scaled_score, target.score_note)
