"""A schedule that runs any method from coarse to fine, with its scales taken from the data."""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kkl.distances import squared_distances
from kkl.errors import InputError, require_count, require_positive
from kkl.flows import Method, State, Target, extent
from kkl.kernels import Periodic

# The spacing is that of at most this many points. A Gram matrix's rank grows as the bandwidth
# shrinks, so this bounds the cost of the last stage however large the clouds are.
RESOLVED_POINTS = 256


@dataclass(frozen=True)
class Annealed:
    """Run `method` in stages, each in a smaller unit of length than the one before.

    A wide kernel shares the mass out between distant parts of the target but cannot see detail.
    A narrow one sees detail but not where mass is missing. The unit falls geometrically from
    `first` × the clouds' extent to `last` × the spacing of the target's points.

    Every length in `method` is read in the stage's unit. So give its kernel a bandwidth of 1,
    and its step size, noise or ε then shrink in proportion.

    Args:
        evaluations: the length of the schedule. The last stage goes on for as long as it is run.
        stages: the number of units. They share the evaluations equally.
    """

    method: Method
    evaluations: int = 500
    stages: int = 5
    first: float = 0.7
    last: float = 2.0

    def __post_init__(self) -> None:
        require_count("stages", self.stages, least=2)
        require_count("evaluations", self.evaluations)
        require_positive("first", self.first)
        require_positive("last", self.last)
        kernel = getattr(getattr(self.method, "divergence", self.method), "kernel", None)
        if isinstance(kernel, Periodic) or getattr(kernel, "bandwidth", None) == "median":
            raise InputError(
                "annealing changes the unit of length, so it needs a kernel that is not periodic "
                f"and has a numeric bandwidth, such as kkl.Gaussian(1.0), got {kernel!r}"
            )

    def units(self, x: Tensor, target: Target) -> list[float]:
        """Each stage's unit of length, in the data's units."""
        first = self.first * extent(x, target)
        last = min(self.last * spacing(target, min(len(x), RESOLVED_POINTS)), first)
        return [first * (last / first) ** (k / (self.stages - 1)) for k in range(self.stages)]

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        step, spent, reason = 0, 0, ""
        for stage, unit in enumerate(self.units(x, target), start=1):
            until = self.evaluations * stage / self.stages if stage < self.stages else math.inf
            states = iter(self.method(x / unit, _in_units(target, unit), seed + stage))
            before = spent
            try:
                while spent < until:
                    state = next(states)
                    spent = before + state.evaluations
                    if state.step > 0:
                        x, step = state.x * unit, step + 1
                    if state.step > 0 or stage == 1:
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
    count = min(count, int(np.count_nonzero(weights)))
    chosen = np.random.default_rng(0).choice(len(weights), count, replace=False, p=weights)
    points = points[torch.as_tensor(chosen, device=points.device)]
    squared = squared_distances(points, points).fill_diagonal_(math.inf)
    return math.sqrt(squared.min(dim=1).values.median())


def _in_units(target: Target, unit: float) -> Target:
    score = target.score
    scaled_score = None if score is None else lambda z: unit * score(unit * z)
    return Target(target.points / unit, target.weights, scaled_score, target.score_note)
