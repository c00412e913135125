"""The one loop that runs a method: it owns the budget and decides when a run has diverged."""

import math
from collections.abc import Iterator
from typing import Literal

from kkl.clouds import ArrayInput, as_points, require_same_space
from kkl.errors import InputError, NotApplicable, require_count
from kkl.flows.method import Method, State, Target, extent, require_method, schedule_of

Status = Literal["running", "finished", "diverged", "skipped"]

# A particle this many times farther out than any point at the start is not coming back.
RUNAWAY = 1e3


class Run:
    """Iterate over it for the method's sound states, then read `status` and `reason`.

    It ends at the first state that has used up `steps` or `evaluations`. A step is never cut
    short, so a line search can take the last state a few evaluations over the budget.

    Args:
        method: What moves the particles.
        x: The source, of shape (n, d).
        target: What they flow to.
        seed: For a method that draws at random.
        steps: The most steps.
        evaluations: The most gradients. One of the two budgets must be given.
    """

    def __init__(
        self,
        method: Method,
        x: ArrayInput,
        target: Target,
        seed: int = 0,
        steps: int | None = None,
        evaluations: int | None = None,
    ) -> None:
        require_method(method)
        if steps is None and evaluations is None:
            raise InputError("a run needs a budget of steps or of evaluations, got neither")
        if steps is not None:
            require_count("steps", steps, least=0)
        if evaluations is not None:
            require_count("evaluations", evaluations)
        require_count("seed", seed, least=0)
        self.source = as_points(x, "x", target.points.device).detach()
        require_same_space(self.source, target.points)
        self.method, self.target, self.seed = method, target, seed
        self.steps, self.evaluations = steps, evaluations
        self.status: Status = "running"
        self.reason = ""
        start = max(target.farthest(self.source), target.farthest(target.cloud.support().points))
        self._limit = RUNAWAY * max(start, extent(self.source, target))

    def __iter__(self) -> Iterator[State]:
        self.status, self.reason = "running", ""
        try:
            # A copy, so that a method that works in place cannot change the caller's points.
            states = iter(self.method(self.source.clone(), self.target, self.seed))
            while self.status == "running":
                state = next(states)
                if fault := self._fault(state):
                    self.status, self.reason = "diverged", f"{fault} at step {state.step}"
                    return
                if spent := self._spent(state):
                    self.status, self.reason = "finished", f"used its {spent}{self._cut(state)}"
                yield state
        except StopIteration as stop:
            self.status, self.reason = "finished", stop.value or "the method stopped"
        except NotApplicable as error:
            self.status, self.reason = "skipped", str(error)

    def _spent(self, state: State) -> str:
        if self.steps is not None and state.step >= self.steps:
            return f"{self.steps} steps"
        if self.evaluations is not None and state.evaluations >= self.evaluations:
            return f"{self.evaluations} evaluations"
        return ""

    def _cut(self, state: State) -> str:
        length, unit = schedule_of(self.method)
        reached = state.step if unit == "steps" else state.evaluations
        return f", which cut short a schedule of {length} {unit}" if reached < length else ""

    def _fault(self, state: State) -> str:
        farthest = self.target.farthest(state.x)
        if not math.isfinite(farthest):
            return "a particle is not finite"
        if farthest > self._limit:
            return f"a particle ran {farthest:.3g} away from the target"
        if math.isinf(state.objective):
            return "the objective is not finite"
        if not math.isfinite(state.gradient_norm):
            return "the gradient is not finite"
        return ""
