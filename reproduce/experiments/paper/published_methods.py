"""The authors' ways of descending, which only the reproduction of their experiments uses."""

import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Literal

import scipy.optimize
from torch import Tensor

from kkl.flows.method import Descent, State, Target, extent
from kkl.flows.optimisers import FixedStep, Iterate, ValueAndGradient
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Gaussian, Kernel
from kkl.laws import Array


@dataclass(frozen=True)
class PublishedLBFGSB:
    """SciPy's L-BFGS-B as the authors ran it: on the Wasserstein gradient, with no tolerances.

    That is n times the gradient of the value that it is given, so its line search works with
    slopes that are n times too steep. Only a step that gains nothing ends a run before its budget.
    Use `kkl.LBFGS` for real work.
    """

    def __call__(
        self, objective: ValueAndGradient, x: Tensor, length: float
    ) -> Generator[Iterate, None, str]:
        # SciPy owns its loop, so it runs in a thread that waits after each step until resumed.
        iterates: SimpleQueue[Iterate | None] = SimpleQueue()
        resume: SimpleQueue[bool] = SimpleQueue()
        latest = Iterate(x, *objective(x), 1)
        yield latest

        def evaluate(flat: Array) -> tuple[float, Array]:
            nonlocal latest
            points = x.new_tensor(flat).view_as(x)
            if not points.equal(latest.x):
                latest = Iterate(points, *objective(points), latest.evaluations + 1)
            return latest.value, latest.gradient.numpy(force=True).flatten()

        def pause(flat: Array) -> None:
            evaluate(flat)
            iterates.put(latest)
            if not resume.get():
                raise StopIteration

        with ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(
                scipy.optimize.minimize,
                evaluate,
                x.numpy(force=True).flatten(),
                jac=True,
                method="L-BFGS-B",
                callback=pause,
                options={"maxiter": sys.maxsize, "maxfun": sys.maxsize, "ftol": 0, "gtol": 0},
            )
            outcome.add_done_callback(lambda _: iterates.put(None))
            try:
                while (iterate := iterates.get()) is not None:
                    yield iterate
                    resume.put(True)
            finally:
                resume.put(False)
        return f"SciPy stopped: {outcome.result().message.strip(' :')}"


@dataclass(frozen=True)
class PublishedDescent:
    """Fixed-step descent of KKL with the authors' rules for any dimension d.

    With ρ² = E|x − y|² at the start, the bandwidth is ρ²/d, with no root taken, rounded to one
    decimal unless that gives 0. The step is ρ · n^(−1/(d+4)), and the kernel is Gaussian. Each of
    the three gives way to a value given here.
    """

    alpha: float
    kernel: Kernel | None = None
    bandwidth: float | Literal["median"] | None = None
    step_size: float | None = None

    def __post_init__(self) -> None:
        self._descent(1.0, 1.0)  # checks the values given

    def __call__(self, x: Tensor, target: Target, seed: int) -> Generator[State, None, str]:
        (n, d), spread = x.shape, extent(x, target)
        bandwidth = round(spread**2 / d, 1) or spread**2 / d
        return self._descent(bandwidth, spread * n ** (-1 / (d + 4)))(x, target, seed)

    def _descent(self, bandwidth: float | Literal["median"], step_size: float) -> Descent:
        bandwidth = bandwidth if self.bandwidth is None else self.bandwidth
        kernel = replace(self.kernel or Gaussian(), bandwidth=bandwidth)
        step = FixedStep(step_size if self.step_size is None else self.step_size)
        return Descent(KKL(self.alpha, kernel), step)
