"""Step rules that descend an objective of the particles' positions.

Gradients are Wasserstein gradients, which are the ordinary gradients for the inner product
⟨u, v⟩ = mean_i u_i · v_i. Every slope below is taken in that product.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg.blas import dtrsv
from torch import Tensor

from kkl.clouds import LARGEST_COORDINATE, magnitude
from kkl.errors import require_count, require_positive
from kkl.numerics.memory import require_memory

ValueAndGradient = Callable[[Tensor], tuple[float, Tensor]]

# The weak Wolfe conditions. Unlike the strong ones they can be met across a kink, which the
# energy distance and the Laplace kernel have wherever a particle meets a target point.
SUFFICIENT_DECREASE = 1e-4
CURVATURE = 0.9
MAX_TRIALS = 12
EPSILON = torch.finfo(torch.float64).eps


class Iterate(NamedTuple):
    """Positions, the objective and its gradient there, and the evaluations spent so far."""

    x: Tensor
    value: float
    gradient: Tensor
    evaluations: int


class Optimiser(Protocol):
    def __call__(
        self, objective: ValueAndGradient, x: Tensor, length: float
    ) -> Generator[Iterate, None, str]:
        """Yield the start and then each step. Return the reason if no step is left to take.

        `length` is a distance, in the data's units, over which the objective changes markedly.
        """


@dataclass(frozen=True)
class FixedStep:
    """Wasserstein gradient descent: x_i ← x_i − step_size · (Wasserstein gradient at x_i).

    Args:
        step_size: A squared length. For KKL under a bandwidth σ, start from 0.1 σ².
    """

    step_size: float

    def __post_init__(self) -> None:
        require_positive("step_size", self.step_size)

    def __call__(
        self, objective: ValueAndGradient, x: Tensor, length: float
    ) -> Generator[Iterate, None, str]:
        evaluate = _Counted(objective)
        while True:
            current = evaluate(x)
            yield current
            x = x.add(current.gradient, alpha=-self.step_size)


@dataclass(frozen=True)
class LBFGS:
    """Limited-memory BFGS with a weak Wolfe line search.

    It has no absolute tolerance: rescaling the objective or the data rescales its iterates and
    nothing else. It goes on until no step along the gradient lowers the objective.

    Args:
        memory: The number of past steps from which it estimates the curvature.
        max_move: The farthest that one particle moves in one step, in bandwidths or, if that is
            less or there is no kernel, in units of √E|x − y|². A particle thrown beyond the
            kernel's reach never returns.
    """

    memory: int = 30
    max_move: float = 0.25

    def __post_init__(self) -> None:
        require_count("memory", self.memory)
        require_positive("max_move", self.max_move)

    def __call__(
        self, objective: ValueAndGradient, x: Tensor, length: float
    ) -> Generator[Iterate, None, str]:
        require_memory(
            16 * self.memory * (x.numel() + self.memory),
            x.device,
            f"L-BFGS with a memory of {self.memory:,} steps",
            "Lower its memory.",
        )
        evaluate = _Counted(objective)
        curvature = _InverseHessian(self.memory, x)
        current = evaluate(x)
        yield current
        while True:
            direction = curvature.direction(current.gradient)
            farthest = float(torch.linalg.vector_norm(direction, dim=1).max())
            if not farthest > 0:
                return "the gradient is zero"
            longest = self.max_move * length / farthest
            # A bare gradient is not in the data's units, so its length says nothing.
            first = min(1.0, longest) if curvature.learnt else longest
            found = _line_search(evaluate, current, direction, first, longest)
            if found is not None:
                curvature.learn(found.x - current.x, found.gradient - current.gradient)
                current = found._replace(evaluations=evaluate.count)
                yield current
            elif curvature.learnt:
                curvature = _InverseHessian(self.memory, x)
            else:
                # Staying put is reported as a step, so that the failed trials are counted.
                yield current._replace(evaluations=evaluate.count)
                return "no step along the gradient lowers the objective"


class _Counted:
    """An objective that counts its evaluations."""

    def __init__(self, objective: ValueAndGradient) -> None:
        self.objective = objective
        self.count = 0

    def __call__(self, x: Tensor) -> Iterate:
        if not magnitude(x) <= LARGEST_COORDINATE:
            # A step that overflowed is a diverged run, not bad input to the objective.
            return Iterate(x, math.nan, torch.full_like(x, math.nan), self.count)
        self.count += 1
        return Iterate(x, *self.objective(x), self.count)


class _InverseHessian:
    """The L-BFGS estimate in compact form: three passes over the memory, whatever its length.

    With steps S and changes of gradient Y as rows, oldest first, R = triu(S Yᵀ), D = diag(R) and
    γ = s·y / y·y for the newest pair, the two-loop recursion is

        a = R⁻¹ S g,   b = R⁻ᵀ (D a + γ Y Yᵀ a − γ Y g),   H g = γ g + Sᵀ b − γ Yᵀ a

    S and Y stay on the particles' device. The small matrices are NumPy's, which is quicker at them.
    """

    def __init__(self, memory: int, like: Tensor) -> None:
        self.memory, self.learnt, self.gamma = memory, 0, 1.0
        self.pairs = like.new_zeros(2, memory, like.numel())  # S and Y, each a ring of slots
        self.rows = self.pairs.flatten(0, 1)
        self.slots = np.arange(0)  # oldest first
        self.sy, self.yy = np.zeros((2, memory, memory))  # S Yᵀ and Y Yᵀ, oldest first

    def learn(self, step: Tensor, change: Tensor) -> None:
        pair = torch.stack([step, change]).flatten(1)
        (ss, sy), (_, yy) = (pair @ pair.T).tolist()
        if not sy > 1e-10 * math.sqrt(ss) * math.sqrt(yy) > 0:
            return  # Without positive curvature, H would stop being positive definite.
        if self.learnt >= self.memory:
            self.sy[:-1, :-1], self.yy[:-1, :-1] = self.sy[1:, 1:], self.yy[1:, 1:]
        self.pairs[:, self.learnt % self.memory] = pair
        self.learnt, self.gamma = self.learnt + 1, sy / yy
        self.slots = np.arange(max(self.learnt - self.memory, 0), self.learnt) % self.memory
        k = len(self.slots)
        self.sy[:k, k - 1], self.yy[:k, k - 1] = self._products(change)
        self.yy[k - 1, :k] = self.yy[:k, k - 1]

    def direction(self, gradient: Tensor) -> Tensor:
        """−H g. Before anything is learnt, −g with its largest coordinate scaled to 1."""
        if not self.learnt:
            return gradient / -gradient.abs().max()
        k = len(self.slots)
        sy, yy = self.sy[:k, :k], self.yy[:k, :k]
        sg, yg = self._products(gradient)
        a = dtrsv(sy, sg)
        b = dtrsv(sy, sy.diagonal() * a + self.gamma * (yy @ a - yg), trans=1)
        weights = np.zeros((2, self.memory))
        weights[:, self.slots] = -b, self.gamma * a
        on_device = torch.from_numpy(weights.ravel()).to(gradient)
        flat = torch.addmv(gradient.flatten(), self.rows.T, on_device, beta=-self.gamma)
        return flat.view(gradient.shape)

    def _products(self, vector: Tensor) -> NDArray[np.float64]:
        """S v and Y v."""
        return (self.rows @ vector.flatten()).numpy(force=True).reshape(2, -1)[:, self.slots]


def _line_search(
    evaluate: _Counted, start: Iterate, direction: Tensor, first: float, longest: float
) -> Iterate | None:
    """A lower point along `direction`, at most `longest` away, or None if none was found."""

    flat = direction.flatten()

    def slope_at(point: Iterate) -> float:
        return float(point.gradient.flatten().dot(flat)) / direction.shape[0]

    start_slope = slope_at(start)
    best, low, low_slope, high, step = start, 0.0, start_slope, math.inf, first
    for _ in range(MAX_TRIALS):
        if not -step * start_slope > EPSILON * abs(start.value):
            break  # Not downhill, or the gain would be lost in rounding.
        trial = evaluate(start.x.add(direction, alpha=step))
        slope = slope_at(trial)
        enough = start.value + SUFFICIENT_DECREASE * step * start_slope
        if math.isfinite(trial.value + slope) and trial.value < min(enough, best.value):
            if slope >= CURVATURE * start_slope or step >= longest:
                return trial
            best, low, low_slope = trial, step, slope
            step = min(4 * step, longest) if high == math.inf else (low + high) / 2
        else:
            high, width = step, step - low
            step = low + width * _parabola_minimum(low_slope * width, trial.value - best.value)
    return None if best is start else best


def _parabola_minimum(slope: float, rise: float) -> float:
    """Where in [0.1, 0.5] the parabola with f′(0) = slope and f(1) − f(0) = rise is lowest."""
    if not (math.isfinite(rise) and rise > slope):
        return 0.1
    return min(max(slope / (2 * (slope - rise)), 0.1), 0.5)
