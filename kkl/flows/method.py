"""What a particle method is, and the method that descends a divergence."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

from kkl.clouds import ArrayInput, Cloud, as_cloud
from kkl.divergence import Divergence, KernelDivergence
from kkl.errors import InputError
from kkl.flows.optimisers import LBFGS, Optimiser
from kkl.plain_function import as_divergence

Score = Callable[[Tensor], Tensor]


@dataclass(frozen=True, init=False, eq=False)
class Target:
    """What particles flow to: weighted points, and ∇ log q where it is known.

    `score_note` says what the score is of, when that is not the law of the points.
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
        if not (score is None or callable(score)):
            raise InputError(f"score must be a function from points to ∇ log q, got {score!r}")
        object.__setattr__(self, "cloud", as_cloud(points, weights, name="y").detach())
        object.__setattr__(self, "score", score)
        object.__setattr__(self, "score_note", score_note)

    @property
    def points(self) -> Tensor:
        return self.cloud.points

    @property
    def weights(self) -> Tensor:
        return self.cloud.weights

    @property
    def centre(self) -> Tensor:
        return self.weights @ self.points

    @property
    def spread(self) -> float:
        """The root mean square distance from the centre."""
        return math.sqrt(self.weights @ (self.points - self.centre).square().sum(dim=1))


@dataclass(frozen=True, eq=False)
class State:
    """The particles after `step` steps. Step 0 is the untouched source.

    `objective` is NaN for a method that has none. `gradient_norm` is the root mean square of
    the Wasserstein gradient or velocity, and `evaluations` counts every computation of it so
    far, the trials of a line search included.
    """

    step: int
    x: Tensor
    objective: float
    gradient_norm: float
    evaluations: int


class Method(Protocol):
    def __call__(self, x: Tensor, target: Target, seed: int) -> Iterator[State]:
        """Yield states, for ever or until returning the reason for stopping.

        The caller owns the budget and the checks: see `kkl.driver.Run`. A method never writes
        to `x` or to a tensor that it has yielded.
        """


@dataclass(frozen=True)
class Descent:
    """The flow of a divergence, or of any differentiable torch function of (x, y)."""

    divergence: Divergence | Callable[[Tensor, Tensor], Tensor]
    optimiser: Optimiser = field(default_factory=LBFGS)

    def __post_init__(self) -> None:
        as_divergence(self.divergence)
        if isinstance(self.optimiser, type) or not callable(self.optimiser):
            raise InputError(
                "optimiser must be an optimiser such as kkl.LBFGS() or kkl.FixedStep(0.01), "
                f"got {self.optimiser!r}"
            )

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        divergence = as_divergence(self.divergence).resolve(x, target.cloud.support().points)
        objective = divergence.bind(target.points, target.weights)
        length = extent(x, target)
        if isinstance(divergence, KernelDivergence):
            length = min(length, divergence.kernel.sigma)
        iterates = self.optimiser(objective.value_and_gradient, x, length)
        steps = itertools.count()
        while True:
            try:
                x, value, gradient, evaluations = next(iterates)
            except StopIteration as stop:
                return str(stop.value)
            # In a state, NaN would mean that the method has no objective.
            value = math.inf if math.isnan(value) else value
            yield State(next(steps), x, value, rms_norm(gradient), evaluations)


def rms_norm(vectors: Tensor) -> float:
    """√(mean_i |v_i|²) of (n, d) vectors: a velocity's norm in L² of the particles."""
    return float(torch.linalg.vector_norm(vectors)) / math.sqrt(len(vectors))


def extent(x: Tensor, target: Target) -> float:
    """√E|x − y|² for independent x and y: the scale of a problem, in the data's units."""
    # Clouds that are one and the same point have no scale, and nothing to move.
    return math.hypot(rms_norm(x - target.centre), target.spread) or 1.0
