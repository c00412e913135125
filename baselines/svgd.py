"""Stein variational gradient descent (Liu and Wang 2016), the kernelised flow of the KL."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.baselines.solvers.kernel_blocks import kernel_block
from kkl.baselines.solvers.pair_sums import Charges, tiles
from kkl.errors import InputError, require_count, require_positive
from kkl.flows.method import Schedule, State, Target, rms_norm
from kkl.kernels import Kernel, Periodic, RadialKernel
from kkl.kernels.bandwidths import LARGEST_BANDWIDTH
from kkl.kernels.resolved import unwrapped
from kkl.numerics.median import median_distance
from kkl.scores import no_score, score_at

# A tempered mode is wider by the root of the score's factor, which must be tiny for a good while.
TEMPERING_POWER = 4
# Liu and Wang's weight on the past in the running mean of squared velocities.
MEMORY = 0.9
HALVING_REVERSALS = 20


@dataclass(frozen=True)
class SVGD:
    """Move x_i along (1/n) Σ_j [k(x_j, x_i) ∇log q(x_j) + ∇_{x_j} k(x_j, x_i)].

    It sees only the target's score, never its points.

    Args:
        kernel: With a `"median"` bandwidth, σ² = median(|x_i − x_j|²)/(2 log(n + 1)) over the
            particles at every step.
        step_size: The factor on the velocity or, when `adaptive`, the usual length of a step.
        adaptive: Divide each particle's velocity by its running root mean square, so that the
            step suits any scale of score. Such steps would jitter for ever, so after tempering
            a particle's step shrinks each time that it turns back (Kesten's rule).
        tempering_steps: The score's factor rises from 0 to 1 over this many steps. The particles
            spread out first, and so reach modes that are far from the source.
    """

    kernel: Kernel
    step_size: float
    adaptive: bool = True
    tempering_steps: int = 0

    def __post_init__(self) -> None:
        if not isinstance(unwrapped(self.kernel), RadialKernel | Periodic):
            raise InputError(
                "SVGD needs a kernel that is a function of x − y, such as kkl.Gaussian(), "
                f"got {self.kernel!r}"
            )
        require_positive("step_size", self.step_size)
        if not isinstance(self.adaptive, bool):
            raise InputError(f"adaptive must be true or false, got {self.adaptive!r}")
        require_count("tempering_steps", self.tempering_steps, least=0)

    @property
    def schedule(self) -> Schedule:
        """How many steps the tempering takes."""
        return Schedule(self.tempering_steps, "steps")

    def __call__(self, x: Tensor, target: Target, seed: int) -> Iterator[State]:
        """Run the flow.

        Args:
            x: The particles at the start, as float64 of shape (n, d).
            target: What they flow to, which must have a score.
            seed: Unused, as nothing is random.

        Yields:
            The state after each step, from step 0.
        """
        if target.score is None:
            raise no_score("SVGD")
        normaliser = _Normaliser()
        for step in itertools.count():
            scores = score_at(target.score, x)
            if step < self.tempering_steps:
                scores = scores * ((step + 1) / self.tempering_steps) ** TEMPERING_POWER
            kernel = self._kernel_for(x, step)
            velocity = x * math.nan if kernel is None else stein_velocity(kernel, x, scores)
            yield State(step, x, math.nan, rms_norm(velocity), step + 1)
            if self.adaptive:
                velocity = normaliser(velocity, settling=step >= self.tempering_steps)
            x = x.add(velocity, alpha=self.step_size)

    def _kernel_for(self, x: Tensor, step: int) -> Kernel | None:
        """None if a step threw the particles beyond any bandwidth, which is no bad input."""
        if not isinstance(self.kernel.bandwidth, str) or isinstance(self.kernel, Periodic):
            return self.kernel.resolve(x, x)
        bandwidth = median_distance(x) / math.sqrt(2 * math.log(len(x) + 1))
        if step and not bandwidth <= LARGEST_BANDWIDTH:
            return None
        return self.kernel.with_bandwidth(bandwidth).resolve(x, x)


@torch.no_grad()  # A user's kernel may have parameters.
def stein_velocity(kernel: Kernel, x: Tensor, scores: Tensor) -> Tensor:
    velocity, ones = torch.zeros_like(x), Charges(x.new_ones(len(x)), gradient=True)
    for rows, columns in tiles(x, x):
        block = kernel_block(kernel, x[rows], x[columns])
        # For a function of x − y, the gradient in x_j is minus that in x_i.
        velocity[rows] += block.gram @ scores[columns] - block.at_x(ones.part(columns))[1:].T
    return velocity / len(x)


class _Normaliser:
    """Turns velocities into steps of about unit length, which shrink as a particle settles."""

    def __init__(self) -> None:
        self.last: Tensor | None = None

    def __call__(self, velocity: Tensor, settling: bool) -> Tensor:
        squares = velocity.square().sum(dim=1, keepdim=True)
        if self.last is None:
            self.mean_squares, self.reversals = squares, torch.zeros_like(squares)
        else:
            self.mean_squares = squares.lerp(self.mean_squares, MEMORY)
            if settling:
                self.reversals += (velocity * self.last).sum(dim=1, keepdim=True) < 0
        self.last = velocity
        speed = self.mean_squares.sqrt().clamp_(min=torch.finfo(velocity.dtype).tiny)
        return velocity / (speed * (1 + self.reversals / HALVING_REVERSALS))
