"""Step rules that descend an objective of the particles' positions.

Gradients are Wasserstein gradients, which are the ordinary gradients for the inner product
⟨u, v⟩ = mean_i u_i · v_i. Every slope below is taken in that product.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from kkl.errors import require_count, require_positive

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
    """Wasserstein gradient descent: x_i ← x_i − step_size · (Wasserstein gradient at x_i)."""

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
        memory: the number of past steps from which it estimates the curvature.
        max_move: the farthest that one particle moves in one step, in bandwidths (without a
            kernel, in units of the clouds' extent). A particle thrown beyond the kernel's
            reach feels no gradient and never returns.
    """

    memory: int = 30
    max_move: float = 1.0

    def __post_init__(self) -> None:
        require_count("memory", self.memory)
        require_positive("max_move", self.max_move)

    def __call__(
        self, objective: ValueAndGradient, x: Tensor, length: float
    ) -> Generator[Iterate, None, str]:
        evaluate = _Counted(objective)
        curvature = _InverseHessian(self.memory)
        current = evaluate(x)
        yield current
        while current.gradient.any():
            direction = -curvature.times(current.gradient)
            farthest = float(torch.linalg.vector_norm(direction, dim=1).max())
            longest = self.max_move * length / farthest
            # A bare gradient is not in the data's units, so its length says nothing.
            first = min(1.0, longest) if curvature.is_informed else longest / 4
            found = _line_search(evaluate, current, direction, first, longest)
            if found is not None:
                curvature.learn(found.x - current.x, found.gradient - current.gradient)
                current = found._replace(evaluations=evaluate.count)
                yield current
            elif curvature.is_informed:
                curvature = _InverseHessian(self.memory)
            else:
                # Staying put is reported as a step, so that the failed trials are counted.
                yield current._replace(evaluations=evaluate.count)
                return "no step along the gradient lowers the objective"
        return "the gradient is zero"


class _Counted:
    """An objective that counts its evaluations."""

    def __init__(self, objective: ValueAndGradient) -> None:
        self.objective = objective
        self.count = 0

    def __call__(self, x: Tensor) -> Iterate:
        if not math.isfinite(x.sum()):
            # A step that overflowed is a diverged run, not bad input to the objective.
            return Iterate(x, math.nan, torch.full_like(x, math.nan), self.count)
        self.count += 1
        return Iterate(x, *self.objective(x), self.count)


class _InverseHessian:
    """The L-BFGS estimate in compact form: a dozen tensor operations, whatever the memory.

    With steps S and changes of gradient Y as rows, R = triu(S Yᵀ), D = diag(R) and
    γ = s·y / y·y for the newest pair, the two-loop recursion is

        a = R⁻¹ S g,   r = γ (g − Yᵀ a),   H g = r + Sᵀ R⁻ᵀ (D a − Y r)
    """

    def __init__(self, memory: int) -> None:
        self.memory = memory
        self.pairs: Tensor | None = None  # S and Y, stacked
        self.scale = 1.0

    @property
    def is_informed(self) -> bool:
        return self.pairs is not None

    def learn(self, step: Tensor, change: Tensor) -> None:
        pair = torch.stack([step.flatten(), change.flatten()])
        (ss, sy), (_, yy) = (pair @ pair.T).tolist()
        if sy <= 1e-10 * math.sqrt(ss) * math.sqrt(yy) or yy == 0:
            return  # Without positive curvature, H would stop being positive definite.
        self.scale = sy / yy
        pair = pair[:, None]
        pairs = pair if self.pairs is None else torch.cat([self.pairs, pair], dim=1)
        self.pairs = pairs[:, -self.memory :]

    def times(self, gradient: Tensor) -> Tensor:
        if self.pairs is None:
            return gradient / gradient.abs().max()
        steps, changes = self.pairs
        g = gradient.reshape(-1, 1)
        products = steps @ changes.T
        a = torch.linalg.solve_triangular(products, steps @ g, upper=True)
        r = self.scale * (g - changes.T @ a)
        right = products.diagonal()[:, None] * a - changes @ r
        b = torch.linalg.solve_triangular(products.T, right, upper=False)
        result: Tensor = r + steps.T @ b
        return result.view(gradient.shape)


def _line_search(
    evaluate: _Counted, start: Iterate, direction: Tensor, first: float, longest: float
) -> Iterate | None:
    """A lower point along `direction`, at most `longest` away, or None if none was found."""

    def slope_at(point: Iterate) -> float:
        return float(point.gradient.flatten() @ direction.flatten()) / len(direction)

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
