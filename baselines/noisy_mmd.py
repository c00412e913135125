"""The MMD flow with noise injection (Arbel, Korba, Salim and Gretton 2019)."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.baselines.mmd import MMD
from kkl.baselines.solvers.kernel_blocks import interaction_of
from kkl.baselines.solvers.pair_sums import Charges, Pairs
from kkl.errors import require_between, require_count, require_positive
from kkl.flows.method import Schedule, State, Target, rms_norm
from kkl.kernels import Kernel


@dataclass(frozen=True)
class NoisyMMD:
    """x_i ← x_i − step_size · 2 ∇(μ_p − μ_q)(x_i + β U_i), for standard normal U_i.

    The noise only moves the point where the gradient is taken. It lets a stray particle feel a
    target that is beyond the kernel's reach. With β = 0 this is `MMD` with a fixed step. The MMD
    itself would double a step's cost, so the states carry no objective.

    Args:
        kernel: The kernel of the means μ.
        step_size: The factor on the gradient.
        noise: β at the start, a length.
        noise_steps: β falls linearly to 0 over this many steps.
    """

    kernel: Kernel
    step_size: float
    noise: float
    noise_steps: int

    def __post_init__(self) -> None:
        MMD(self.kernel)  # checks the kernel
        require_positive("step_size", self.step_size)
        require_between("noise", self.noise, 0)
        require_count("noise_steps", self.noise_steps)

    @property
    def schedule(self) -> Schedule:
        """How many steps have noise."""
        return Schedule(self.noise_steps if self.noise else 0, "steps")

    @torch.no_grad()  # A user's kernel may have parameters.
    def __call__(self, x: Tensor, target: Target, seed: int) -> Iterator[State]:
        """Run the flow.

        Args:
            x: The particles at the start, as float64 of shape (n, d).
            target: What they flow to.
            seed: Chooses the noise.

        Yields:
            The state after each step, from step 0.
        """
        interaction = interaction_of(self.kernel.resolve(x, target.cloud.support().points))
        weights = torch.cat([x.new_full((len(x),), 2 / len(x)), -2 * target.weights])
        # Drawn on the CPU, so that a seed gives the same flow on every device.
        generator = torch.Generator().manual_seed(seed)
        for step in itertools.count():
            probes = x
            if (noise := self.noise * (1 - step / self.noise_steps)) > 0:
                probes = x + noise * torch.randn(x.shape, generator=generator, dtype=x.dtype).to(x)
            pairs = Pairs(interaction, probes, torch.cat([x, target.points]))
            gradient = pairs.at_x(Charges(weights, gradient=True))[1:].T
            yield State(step, x, math.nan, rms_norm(gradient), step + 1)
            x = x.add(gradient, alpha=-self.step_size)
