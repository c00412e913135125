"""`kkl.flow`: move one cloud to another in one call."""

from array import array
from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from kkl.arguments import like
from kkl.clouds import ArrayInput, as_pair
from kkl.divergence import Divergence
from kkl.driver import Run
from kkl.errors import InputError, NotApplicable, require_count
from kkl.flows.annealing import Annealed
from kkl.flows.jumps import Jumps
from kkl.flows.method import Descent, Method, State, Target, schedule_of, stranding
from kkl.flows.optimisers import LBFGS, Optimiser
from kkl.flows.outcome import Flow
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Gaussian
from kkl.numerics.memory import require_memory
from kkl.refusals import is_transformed
from kkl.scores import Score
from kkl.tables import column_names

DEFAULT_STEPS = 500
# The objective's values alone would fill 8 GB.
MAX_STEPS = 10**9
# A snapshot is held as a tensor, in the stacked path and in the caller's dtype.
_SNAPSHOT_COPIES, _SNAPSHOT_OVERHEAD_BYTES = 3, 1000
_DEFAULT = Annealed(Descent(KKL(0.01, Gaussian(1.0)), jumps=Jumps()), last=1.5, floor=4.0)


class Diverged(InputError):
    """The particles or the gradient blew up, as they do when a step size is too large."""


def flow(
    x: ArrayInput,
    y: ArrayInput,
    divergence: Divergence | Callable[..., Tensor] | None = None,
    optimiser: Optimiser | None = None,
    *,
    method: Method | None = None,
    steps: int | None = None,
    y_weights: ArrayInput | None = None,
    score: Score | None = None,
    seed: int = 0,
    snapshots: int = 0,
    callback: Callable[[State], None] | None = None,
) -> Flow:
    """Move the particles x, (n, d), towards the points y, (m, d).

    By default this is the annealed KKL flow with jumps, which takes its scales from the data.

    Args:
        x: The particles at the start, of shape (n, d), or (n,) on a line.
        y: The target's points, of shape (m, d).
        divergence: Descend this instead. A differentiable torch function of (x, y) will do.
        optimiser: How to descend `divergence`. It is L-BFGS by default.
        method: A whole method, such as SVGD, in place of a divergence and an optimiser.
        steps: The most steps to take: 500 by default, or the length of a longer schedule.
        y_weights: The weights of the target's points, of shape (m,). They are equal by default.
        score: ∇ log q as a torch function, for the methods and divergences that need one.
        seed: The seed of the methods that draw at random.
        snapshots: Keep this many states, log-spaced from the first to the last.
        callback: A function that is called with every `State`.

    Returns:
        The moved particles, and the way there.

    Raises:
        Diverged: If the particles blew up.

    Examples:
        >>> flow([0.0, 1.0], [4.0, 6.0]).x.round(2).tolist()
        [4.0, 6.0]
    """
    if steps is not None:
        require_count("steps", steps)
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function of a state, got {callback!r}")
    if is_transformed(*(each for each in (x, y, y_weights) if isinstance(each, Tensor))):
        raise InputError("a flow has no derivatives, and cannot run under a torch.func transform")
    source, cloud = as_pair(x, y, y_weights=y_weights)
    target = Target(*cloud, score)
    method, steps = _fitted(_choose(divergence, optimiser, method), steps)
    run = Run(method, source.points, target, seed, steps)
    kept = _snapshot_steps(snapshots, steps, run.source)
    values, path, last = array("d"), {}, None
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
    reason = run.reason
    if isinstance(method, Descent) and last.step == steps:
        stranded = stranding(method.resolved(run.source, target), last.x, target)
        reason += f"; {stranded}" if stranded else ""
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
        reason=reason,
        source=like(source.points.detach().clone().reshape(np.shape(x)), x),
        y=like(cloud.points.detach().clone(), x),
        y_weights=like(cloud.weights.detach(), x),
        names=column_names(x),
    )


def _choose(
    divergence: Divergence | Callable[..., Tensor] | None,
    optimiser: Optimiser | None,
    method: Method | None,
) -> Method:
    if method is not None:
        if divergence is not None or optimiser is not None or isinstance(method, Divergence):
            raise InputError(
                "give either divergence= and optimiser=, or a whole method=, "
                f"got divergence={divergence!r}, optimiser={optimiser!r}, method={method!r}"
            )
        return method
    if divergence is not None:
        return Descent(divergence, optimiser or LBFGS())
    if optimiser is not None:
        raise InputError(f"an optimiser needs a divergence to descend, got only {optimiser!r}")
    return _DEFAULT


def _fitted(method: Method, steps: int | None) -> tuple[Method, int]:
    """The method and the budget, with whichever length was left open fitted to the other."""
    if steps is None:
        steps = max(DEFAULT_STEPS, schedule_of(method).length)
    require_count("steps", steps, most=MAX_STEPS)
    if isinstance(method, Annealed) and method.evaluations is None:
        method = replace(method, evaluations=steps)
    return method, steps


def _snapshot_steps(snapshots: int, steps: int, x: Tensor) -> Container[int]:
    """The steps to keep before the last."""
    require_count("snapshots", snapshots, least=0)
    count = min(snapshots, steps + 1)
    require_memory(
        count * (_SNAPSHOT_COPIES * x.nbytes + _SNAPSHOT_OVERHEAD_BYTES),
        x.device,
        f"a path of {count:,} snapshots",
        "Ask for fewer, or use a callback.",
    )
    if count > steps:
        return range(steps)
    return set(np.geomspace(1, steps + 1, count).round()[:-1] - 1)
