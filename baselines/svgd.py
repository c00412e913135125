"""Stein variational gradient descent (Liu and Wang 2016), the kernelised flow of the KL."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kkl.baselines.kernel_blocks import kernel_block
from kkl.baselines.pair_sums import Charges, tiles
from kkl.distances import median_distance
from kkl.errors import InputError, require_count, require_positive
from kkl.flows import NotApplicable, State, Target, rms_norm
from kkl.kernels import Kernel, Periodic, RadialKernel


@dataclass(frozen=True)
class SVGD:
    """Move x_i along (1/n) Σ_j [k(x_j, x_i) ∇log q(x_j) + ∇_{x_j} k(x_j, x_i)].

    It sees only the target's score, never its points.

    Args:
        kernel: with a `"median"` bandwidth, σ² = median(|x_i − x_j|²)/(2 log(n + 1)) over the
            particles at every step.
        step_size: the factor on the velocity or, when `adaptive`, the length of the first step.
        adaptive: divide each particle's velocity by the root of the sum of its squares so far
            (AdaGrad), so that the step suits any scale of score.
        tempering_steps: the score's factor rises from 0 to 1 over this many steps. The particles
            spread out first, and so reach modes that are far from the source.
    """

    kernel: Kernel
    step_size: float
    adaptive: bool = True
    tempering_steps: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, RadialKernel | Periodic):
            raise InputError(
                "SVGD needs a kernel that is a function of x − y, such as kkl.Gaussian(), "
                f"got {self.kernel!r}"
            )
        require_positive("step_size", self.step_size)
        if not isinstance(self.adaptive, bool):
            raise InputError(f"adaptive must be true or false, got {self.adaptive!r}")
        require_count("tempering_steps", self.tempering_steps, least=0)

    def __call__(self, x: Tensor, target: Target, seed: int) -> Iterator[State]:
        if target.score is None:
            raise NotApplicable("SVGD needs the target's score, and this target has only points")
        squares = x.new_full((len(x), 1), torch.finfo(x.dtype).tiny)
        for step in itertools.count():
            scores = torch.as_tensor(target.score(x)).detach().to(x)
            if scores.shape != x.shape:
                raise InputError(
                    f"score must return the shape of its points, {tuple(x.shape)}, "
                    f"got {tuple(scores.shape)}"
                )
            if step < self.tempering_steps:
                scores = scores * ((step + 1) / self.tempering_steps) ** POWER
            velocity = stein_velocity(self._kernel_for(x), x, scores)
            yield State(step, x, math.nan, rms_norm(velocity), step + 1)
            if self.adaptive:
                squares += velocity.square().sum(dim=1, keepdim=True)
                velocity = velocity * squares.rsqrt()
            x = x.add(velocity, alpha=self.step_size)

    def _kernel_for(self, x: Tensor) -> Kernel:
        if self.kernel.bandwidth != "median" or isinstance(self.kernel, Periodic):
            return self.kernel.resolve(x, x)
        bandwidth = median_distance(x, x[:0]) / math.sqrt(2 * math.log(len(x) + 1))
        return replace(self.kernel, bandwidth=bandwidth)


POWER = 2


def stein_velocity(kernel: Kernel, x: Tensor, scores: Tensor) -> Tensor:
    velocity, ones = torch.zeros_like(x), Charges(x.new_ones(len(x)), gradient=True)
    for rows, columns in tiles(x, x):
        block = kernel_block(kernel, x[rows], x[columns])
        # For a function of x − y, the gradient in x_j is minus that in x_i.
        velocity[rows] += block.gram @ scores[columns] - block.at_x(ones.part(columns))[1:].T
    return velocity / len(x)
