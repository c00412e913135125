"""KALE's inner problem, in the log density ratio g = log(u/b) at the target's points:

    P(u) = Σ (u_j g_j − u_j + b_j) + ‖μ_p − Σ u_j φ(y_j)‖²/(2λ)

Each u proposes the witness h = (μ_p − Σ u_j φ(y_j))/λ, and the optimum has g = h(y). The gap
between P(u) and the dual objective at h is Σ u_j (R_j − 1 + e^(−R_j)), where R = g − h(y).
It bounds the error of P(u), and λ/2 times the squared error of h in the kernel's norm.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.baselines.solvers.convergence import NotConverged
from kkl.baselines.solvers.target_gram import Hessian, TargetGram
from kkl.baselines.solvers.witness import Fit

# Ratios below e^-200 weigh nothing, and are held there to keep u a normal number.
LOWEST_LOG_RATIO = -200.0
WARM_STEPS = 25
COLD_STEPS = 100
# A cold start lowers λ from 0.01 by this factor per stage.
COOLING = 3.0
# An old factor of the Hessian is kept while each of its steps shrinks the gap by this much.
CONTRACTION = 3e-3
ROUNDING = 1e-14


class Ratio(NamedTuple):
    """A candidate: log(u/b), u, the residual R and the duality gap."""

    logs: Tensor
    masses: Tensor
    residual: Tensor
    gap: float


class RatioSolver:
    """Newton's method for one target and a succession of sources, each from the last solutions.

    Args:
        gram: k(y, y).
        weights: b.
        regularisation: λ.
        tolerance: the largest duality gap, as a share of P.
    """

    def __init__(
        self, gram: TargetGram, weights: Tensor, regularisation: float, tolerance: float
    ) -> None:
        self.gram = gram
        self.weights = weights
        self.regularisation = regularisation
        self.tolerance = tolerance
        # Below this log ratio a point's mass barely acts on the witness.
        self.knee = math.log(min(0.1 * regularisation, 1 / len(weights))) - weights.log()
        self.history: list[Tensor] = []
        self.value = 2 / regularisation  # an upper bound of P(b), until there is a last value
        self.hessian: Hessian | None = None

    def __call__(self, embedding: Tensor, squared_norm: float) -> Fit:
        """The minimum of P and its minimiser, given μ_p(y) and ‖μ_p‖²."""
        solved, ratio = self._descend(embedding, squared_norm, self._forecast(), WARM_STEPS)
        if not solved:
            logs = torch.zeros_like(self.weights)
            for stage in range(int(math.log(1e-2 / self.regularisation, COOLING)), 0, -1):
                easier = RatioSolver(
                    self.gram, self.weights, self.regularisation * COOLING**stage, 1e-4
                )
                logs = easier._descend(embedding, squared_norm, logs, COLD_STEPS)[1].logs
            solved, ratio = self._descend(embedding, squared_norm, logs, COLD_STEPS)
        if not solved:
            raise NotConverged(
                f"KALE's duality gap must fall to tolerance={self.tolerance:g} of its value, got "
                f"a gap of {ratio.gap:.3g} at regularisation={self.regularisation:g}. Raise either."
            )
        # Extrapolation magnifies errors, so it gets one more step, which needs no certificate.
        logs = ratio.logs
        if self.hessian is not None:
            logs = self.hessian.newton_step(ratio.residual).clamp_(max=1).add_(logs)
        self.history = [logs, *self.history[:2]]
        return Fit(self.value, ratio.masses, ratio.gap)

    def _descend(
        self, embedding: Tensor, squared_norm: float, logs: Tensor, steps: int
    ) -> tuple[bool, Ratio]:
        self.pull, self.energy = embedding / self.regularisation, squared_norm / self.regularisation
        floor = (ROUNDING / self.regularisation) ** 2
        current = self._candidate(logs)
        for _ in range(steps):
            # The last value is a good enough guess to spare most evaluations of P.
            if current.gap <= self.tolerance * self.value + floor:
                self.value = max(self._primal(current), 0.0)
                if current.gap <= self.tolerance * self.value + floor:
                    return True, current
            current = self._improve(current)
        return False, current

    def _forecast(self) -> Tensor:
        """With small steps, the next solution lies on the parabola through the last three."""
        if not self.history:
            return torch.zeros_like(self.weights)
        guess = self.history[0]
        if len(self.history) == 3:
            _, second, third = self.history
            parabola = third.add(guess - second, alpha=3)
            if float(torch.dist(parabola, guess, math.inf)) < 1:
                guess = parabola
        return guess.clamp(min=LOWEST_LOG_RATIO)

    def _candidate(self, logs: Tensor) -> Ratio:
        masses = logs.exp().mul_(self.weights)
        residual = (logs - self.pull).add_(self.gram.times(masses), alpha=1 / self.regularisation)
        gap = float(masses @ residual.neg().clamp_(max=600).expm1_().add_(residual))
        return Ratio(logs, masses, residual, gap)

    def _primal(self, ratio: Ratio) -> float:
        # ‖μ_p − Σ u φ‖²/λ is ‖μ_p‖²/λ − u·(μ_p(y)/λ + h(y)). expm1 keeps the digits of a large λ.
        linear = ratio.masses @ (ratio.logs + ratio.residual - self.pull)
        return (float(linear) + self.energy) / 2 - float(self.weights @ ratio.logs.expm1())

    def _improve(self, current: Ratio) -> Ratio:
        if self.hessian is not None and current.gap < 1:
            direction = self.hessian.newton_step(current.residual)
            trial = self._candidate(self._move(current.logs, direction))
            if trial.gap < CONTRACTION * current.gap:
                return trial
            if trial.gap < current.gap:
                current = trial

        # No line search: P rejects good steps whose second-order error 1/λ magnifies. A start
        # too far for plain steps is met by lowering λ in stages.
        self.hessian = Hessian(self.gram, current.masses, self.regularisation)
        direction = self.hessian.newton_step(current.residual)
        return self._candidate(self._move(current.logs, direction))

    def _move(self, logs: Tensor, direction: Tensor) -> Tensor:
        """Step in g, except for growth above the knee, where e^g would overshoot: that is in u."""
        moved = logs + direction
        base = torch.maximum(logs, self.knee)
        limit = (moved - base).clamp_(min=0).log1p_().add_(base)
        return torch.minimum(moved, limit).clamp_(min=LOWEST_LOG_RATIO)
