"""What a particle method is, and the method that descends a divergence."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import torch
from torch import Tensor

from kkl.clouds import ArrayInput, Cloud, as_cloud
from kkl.divergence import Divergence
from kkl.errors import InputError, is_callable_with
from kkl.flows.jumps import Jumps
from kkl.flows.optimisers import LBFGS, Optimiser
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel
from kkl.kernels.on_features import deep_kernel
from kkl.numerics.distances import spread_sample
from kkl.plain_function import as_divergence
from kkl.scores import Score, require_score

# Where k is below this, KKL changes by k², which is lost in its rounding.
OUT_OF_REACH = 1e-6
_REACH_SAMPLE, _REACH_CHUNK = 256, 4096


@dataclass(frozen=True, init=False, eq=False)
class Target:
    """What particles flow to: weighted points, and ∇ log q where it is known.

    Args:
        points: Of shape (m, d).
        weights: Of shape (m,), and equal by default.
        score: ∇ log q as a torch function.
        score_note: What the score is of, if not of the law of the points.
    """

    cloud: Cloud
    score: Score | None
    score_note: str

    def __init__(
        self,
        points: ArrayInput,
        weights: ArrayInput | None = None,
        score: Score | None = None,
        score_note: str = "",
    ) -> None:
        require_score(score)
        object.__setattr__(self, "cloud", as_cloud(points, weights, name="y").detach())
        object.__setattr__(self, "score", score)
        object.__setattr__(self, "score_note", score_note)

    @property
    def points(self) -> Tensor:
        return self.cloud.points

    @property
    def weights(self) -> Tensor:
        return self.cloud.weights

    @cached_property
    def centre(self) -> Tensor:
        return self.weights @ self.points

    @property
    def spread(self) -> float:
        """The root mean square distance from the centre."""
        points = self.cloud.support().points
        if (points == points[0]).all():
            return 0.0  # The centre's rounding error is no spread.
        return math.sqrt(self.weights @ (self.points - self.centre).square().sum(dim=1))

    def farthest(self, points: Tensor) -> float:
        """The largest distance of these points from the centre."""
        return float(torch.linalg.vector_norm(points.detach() - self.centre, dim=1).max())


@dataclass(frozen=True, eq=False)
class State:
    """The particles after some steps of a method.

    Args:
        step: The steps taken. Step 0 is the untouched source.
        x: The particles.
        objective: Its value, or NaN for a method that has none.
        gradient_norm: The root mean square of the Wasserstein gradient or velocity.
        evaluations: The gradients computed so far, the trials of a line search included.
    """

    step: int
    x: Tensor
    objective: float
    gradient_norm: float
    evaluations: int


class Method(Protocol):
    """A callable `(x, target, seed)` that yields `State`s, and may return why it stopped."""

    def __call__(self, x: Tensor, target: Target, seed: int) -> Iterator[State]:
        """Yield states, for ever or until returning the reason for stopping.

        The caller owns the budget and the checks: see `kkl.driver.Run`. A method never writes
        to `x` or to a tensor that it has yielded.
        """


class Schedule(NamedTuple):
    """How long a method takes to reach its final settings. It may hold one as `schedule`."""

    length: int
    unit: Literal["steps", "evaluations"]


def schedule_of(method: Method) -> Schedule:
    schedule = getattr(method, "schedule", None)
    return schedule if isinstance(schedule, Schedule) else Schedule(0, "steps")


def require_method(method: object) -> None:
    if isinstance(method, Divergence) or not is_callable_with(method, "x", "target", "seed"):
        raise InputError(
            "method must be a method such as kkl.Descent(kkl.baselines.MMD()), or a generator "
            f"function of (x, target, seed), got {method!r}"
        )


@dataclass(frozen=True)
class Descent:
    """The flow of a divergence, or of any differentiable torch function of (x, y).

    Args:
        divergence: What to descend. It is given the target's score if it uses one.
        optimiser: The rule for a step, by default `LBFGS()`.
        jumps: `Jumps()` also lets particles jump to the parts of the target that lack mass.
    """

    divergence: Divergence | Callable[..., Tensor]
    optimiser: Optimiser = field(default_factory=LBFGS)
    jumps: Jumps | None = None

    def __post_init__(self) -> None:
        if as_divergence(self.divergence).noisy and isinstance(self.optimiser, LBFGS):
            raise InputError(
                f"L-BFGS would fit the noise of {self.divergence!r}. Descend the divergence inside "
                "it, or use kkl.FixedStep."
            )
        if not is_callable_with(self.optimiser, "objective", "x", "length"):
            raise InputError(
                "optimiser must be an optimiser such as kkl.LBFGS() or kkl.FixedStep(0.01), "
                f"got {self.optimiser!r}"
            )
        if not (self.jumps is None or isinstance(self.jumps, Jumps)):
            raise InputError(f"jumps must be kkl.Jumps() or None, got {self.jumps!r}")

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        divergence = self.resolved(x, target)
        objective = divergence.bind(target.points, target.weights, target.score)
        length = extent(x, target)
        # A bandwidth between features is no length between the points.
        if isinstance(divergence, KernelDivergence) and not deep_kernel(divergence.kernel):
            length = min(length, divergence.kernel.sigma)
        start = objective.value_and_gradient, x, length
        if self.jumps is None:
            iterates = self.optimiser(*start)
        else:
            iterates = self.jumps.descend(self.optimiser, *start, target.cloud.support(), seed)
        steps = itertools.count()
        while True:
            try:
                x, value, gradient, evaluations = next(iterates)
            except StopIteration as stop:
                return stranding(divergence, x, target) or str(stop.value)
            # In a state, NaN would mean that the method has no objective.
            value = math.inf if math.isnan(value) else value
            yield State(next(steps), x, value, rms_norm(gradient), evaluations)

    def resolved(self, x: Tensor, target: Target) -> Divergence:
        """The divergence that a flow from x descends."""
        return as_divergence(self.divergence).resolve(x, target.cloud.support().points)


def stranding(divergence: Divergence, x: Tensor, target: Target) -> str:
    """A sentence on the particles that the target does not pull, or "" if it pulls them all."""
    if divergence.uses_score or not isinstance(divergence, KernelDivergence):
        return ""
    share = unreached_share(divergence.kernel, x, target, OUT_OF_REACH)
    if not share:
        return ""
    about = "about " if len(x) > _REACH_SAMPLE else ""
    return (
        f"the target is beyond the kernel's reach for {about}{round(share * len(x)):,} of "
        f"{len(x):,} particles"
    )


@torch.no_grad()
def unreached_share(kernel: Kernel, x: Tensor, target: Target, least: float) -> float:
    """The share of the particles, or of a sample, with k below `least` at every target point."""
    left = sample = x[spread_sample(len(x), _REACH_SAMPLE)]
    for chunk in target.cloud.support().points.split(_REACH_CHUNK):
        left = left[kernel.gram(left, chunk).amax(dim=1) < least]
        if not len(left):
            break
    return len(left) / len(sample)


def rms_norm(vectors: Tensor) -> float:
    """√(mean_i |v_i|²) of (n, d) vectors: a velocity's norm in L² of the particles."""
    return float(torch.linalg.vector_norm(vectors)) / math.sqrt(len(vectors))


def extent(x: Tensor, target: Target) -> float:
    """√E|x − y|² for independent x and y: the scale of a problem, in the data's units."""
    # Clouds that are one and the same point have no scale, and nothing to move.
    return math.hypot(rms_norm(x - target.centre), target.spread) or 1.0
