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
from kkl.kernels import Gaussian, Kernel, OnFeatures, Periodic
from kkl.kernels.resolved import unwrapped
from kkl.numerics.median import distinct

# A kernel as narrow as the spacing has a Gram matrix of full rank, whose cost is cubic. So the
# more points there are in all, the fewer are resolved: all of 300 against 300, and at least 16.
RESOLVED_TIMES_POINTS, LEAST_RESOLVED = 300 * 600, 16
# In extents. At 1, tight clusters already trap particles in the wrong shares.
FIRST = 2.0
# One stage must leave the particles within reach of the next one's kernel.
LARGEST_RATIO = 3.0
# The shares of the evaluations before and after the middle stage. Narrow kernels cost the most
# and converge the fastest.
APPROACH, REFINEMENT = 0.3, 0.2
# Below the floor, the first steps centre each particle in its own share of the target. Later ones
# draw the particles towards the densest parts.
FINISH_STEPS, FINISH_EVALUATIONS = 5, 10
DEFAULT_EVALUATIONS = 500
# A Gaussian kernel three bandwidths away.
WEAK_PULL = 0.01
# Detail finer than this share of the first unit would take the points out of float64's range.
FINEST = 1e-100


class Stage(NamedTuple):
    """A unit of length, and the count of evaluations at which the next stage takes over.

    A stage that reaches `most_steps` ends the flow.
    """

    unit: float
    until: float
    most_steps: float = math.inf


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
        method: The method to run in each stage.
        evaluations: The length of the schedule: unless given, `kkl.flow`'s steps, or else 500.
            A stage overruns it until the particles are within reach of the next one, and the
            last stage goes on for as long as it is run, unless it lies below the floor.
        middle: The unit that shares out the mass, in spreads of the target.
        last: The final unit, in spacings of the target's points.
        floor: The least unit in which particles may settle, in radii of the mass that each
            stands for. If `last` is less, the flow ends with five steps in a smaller unit.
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
        has_units = isinstance(kernel, Kernel) and (
            isinstance(unwrapped(kernel), Periodic | OnFeatures)
            or isinstance(kernel.bandwidth, str)
        )
        if has_units:
            raise InputError(
                "annealing changes the unit of length, so it needs a kernel that is not periodic "
                "or on features, and has a numeric bandwidth, such as kkl.Gaussian(1.0), got "
                f"{kernel!r}"
            )

    @property
    def schedule(self) -> Schedule:
        """How many evaluations the stages share."""
        return Schedule(self.evaluations or DEFAULT_EVALUATIONS, "evaluations")

    def stages(self, x: Tensor, target: Target) -> list[Stage]:
        """The schedule for these clouds.

        Args:
            x: The particles at the start, of shape (n, d).
            target: What they flow to.

        Returns:
            The stages, from the largest unit to the smallest.
        """
        first = FIRST * extent(x, target)
        middle = max(min(self.middle * target.spread, first) or first, FINEST * first)
        settled, last = (
            min(max(unit, FINEST * first), middle) for unit in self._finest_units(x, target)
        )
        before, after = _ladder(first, middle)[:-1], _ladder(middle, settled)[1:]
        ends = [
            *np.linspace(0, APPROACH, len(before) + 1)[1:],
            *np.linspace(1 - REFINEMENT, 1, len(after) + 1)[:-1],
            math.inf,
        ]
        length, finish = self.schedule.length, []
        if last < settled:
            length -= min(FINISH_EVALUATIONS, length // 10)
            ends[-1] = 1
            finish = [Stage(max(last, settled / LARGEST_RATIO), math.inf, FINISH_STEPS)]
        units = [*before, middle, *after]
        return [
            Stage(unit, float(end * length)) for unit, end in zip(units, ends, strict=True)
        ] + finish

    def _finest_units(self, x: Tensor, target: Target) -> tuple[float, float]:
        """The least unit in which the particles settle, and the least for a few steps more."""
        # Particles that coincide move as one, unless jumps part them.
        count = len(x if getattr(self.method, "jumps", None) else distinct(x))
        target_count = len(distinct(target.cloud.support().points))
        affordable = max(RESOLVED_TIMES_POINTS / (count + target_count), LEAST_RESOLVED)
        near = Neighbourhoods(target.cloud)
        last = self.last * near.spacing(min(count, affordable))
        return max(last, self.floor * near.cell_radius(count)), last

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        """Run the stages.

        Args:
            x: The particles at the start, as float64 of shape (n, d).
            target: What they flow to.
            seed: Passed on to `method`.

        Yields:
            The state after each step, from step 0.
        """
        stages, length = self.stages(x, target), self.schedule.length
        step, spent, reason = 0, 0, ""
        for index in range(len(stages)):
            unit, until, most_steps = stages[index]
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
                    if state.step >= most_steps:
                        return "the schedule is complete"
            except StopIteration as stop:
                reason = stop.value or ""
            if waited and until < spent < length:
                # The later stages share what is left, in their old proportions.
                shrink = (length - spent) / (length - until)
                stages = [
                    each._replace(until=spent + (each.until - until) * shrink) for each in stages
                ]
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
