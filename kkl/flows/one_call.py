"""`kkl.flow`: move one cloud to another in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kkl.arguments import like
from kkl.clouds import ArrayInput, as_pair
from kkl.divergence import Divergence
from kkl.driver import Run
from kkl.errors import InputError, NotApplicable, require_count
from kkl.flows.annealing import Annealed
from kkl.flows.method import Descent, Method, Score, State, Target
from kkl.flows.optimisers import LBFGS, Optimiser
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Gaussian


class Diverged(InputError):
    """The particles or the gradient blew up, as they do when a step size is too large."""


@dataclass(frozen=True, eq=False)
class Flow:
    """The outcome of `kkl.flow`.

    Attributes:
        x: the moved particles, in the source's shape. Like `path`, a tensor if the source was one.
        objective: its value at every step from 0. An annealed one jumps between stages.
        path: the particles at `path_steps`, (at most `snapshots`, n, d).
        reason: why the flow stopped.
    """

    x: Any
    objective: NDArray[np.float64]
    path: Any
    path_steps: NDArray[np.int64]
    steps: int
    evaluations: int
    reason: str


def flow(
    x: ArrayInput,
    y: ArrayInput,
    divergence: Divergence | Callable[[Tensor, Tensor], Tensor] | None = None,
    optimiser: Optimiser | None = None,
    *,
    method: Method | None = None,
    steps: int = 500,
    y_weights: ArrayInput | None = None,
    score: Score | None = None,
    seed: int = 0,
    snapshots: int = 0,
    callback: Callable[[State], None] | None = None,
) -> Flow:
    """Move the particles x, (n, d), towards the points y, (m, d).

    By default this is the annealed KKL flow, which takes its scales from the data.

    Args:
        divergence: descend this instead. A differentiable torch function of (x, y) will do.
        optimiser: L-BFGS unless given.
        method: a whole method, such as SVGD, in place of a divergence and an optimiser.
        score: ∇ log q as a torch function, for the methods that need one.
        snapshots: keep this many states, log-spaced from the first to the last.
        callback: called with every state.

    Raises:
        Diverged: rather than return particles that blew up.
    """
    require_count("steps", steps)
    require_count("snapshots", snapshots, least=0)
    source, target = as_pair(x, y, y_weights=y_weights)
    method = _choose(divergence, optimiser, method, steps)
    run = Run(method, source.points, Target(*target, score), seed, steps)
    kept = set(np.geomspace(1, steps + 1, snapshots).round()[:-1] - 1)
    values, path, last = [], {}, None
    for last in run:
        values.append(last.objective)
        if last.step in kept:
            path[last.step] = last.x
        if callback is not None:
            callback(last)
    if run.status == "skipped":
        raise NotApplicable(run.reason)
    if run.status == "diverged" or last is None:
        advice = "" if last is None else "; try a smaller step size, or kkl.LBFGS()"
        raise Diverged(f"the flow diverged: {run.reason}{advice}")
    if snapshots:
        path[last.step] = last.x
    frames = torch.stack([*path.values()]) if path else last.x.new_empty(0, *last.x.shape)
    return Flow(
        x=like(last.x.reshape(np.shape(x)), x),
        objective=np.array(values),
        path=like(frames, x),
        path_steps=np.array([*path], dtype=np.int64),
        steps=last.step,
        evaluations=last.evaluations,
        reason=run.reason,
    )


def _choose(
    divergence: Divergence | Callable[[Tensor, Tensor], Tensor] | None,
    optimiser: Optimiser | None,
    method: Method | None,
    steps: int,
) -> Method:
    if method is not None:
        if divergence is not None or optimiser is not None or isinstance(method, Divergence):
            raise InputError(
                "give either divergence= and optimiser=, or a whole method=, "
                f"got divergence={divergence!r}, optimiser={optimiser!r}, method={method!r}"
            )
        return method
    if isinstance(divergence, Descent | Annealed):
        raise InputError(f"a whole method goes in method=, got divergence={divergence!r}")
    if divergence is not None:
        return Descent(divergence, optimiser or LBFGS())
    if optimiser is not None:
        raise InputError(f"an optimiser needs a divergence to descend, got only {optimiser!r}")
    return Annealed(Descent(KKL(alpha=0.01, kernel=Gaussian(1.0))), evaluations=steps)
