"""What the contenders' errors are measured from. All of it runs on the CPU, untimed."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kkl.baselines import extended_precision
from kkl.kernels import Gaussian
from kkl.laws import Array
from kkl.reproduce.cells import Row
from kkl.reproduce.experiments.speed.contenders import CONTENDERS, Job, Quantity
from kkl.reproduce.experiments.speed.task import Task

EXTENDED, PLAIN, DIRECT = "extended_precision", "float64_cholesky", "direct"
# Direct sums give the derivative in this many points, and the value only up to this many pairs.
CHECKED_POINTS, MOST_PAIRS = 100, 5e8


class Answer(NamedTuple):
    """The values, and the derivative in x or in its first points. Either may be unknown."""

    value: Array | None
    gradient: Array | None

    @classmethod
    def of(cls, job: Job) -> "Answer":
        return cls(*(None if part is None else part.cpu().numpy() for part in job()))

    def errors(self, exact: "Answer") -> Row:
        errors = {}
        if self.value is not None and exact.value is not None:
            errors["value_error"] = float(np.abs(self.value - exact.value).max())
        if self.gradient is not None and exact.gradient is not None:
            distance = np.linalg.norm(self.gradient[: len(exact.gradient)] - exact.gradient)
            # A gradient that is not finite must not pass for one that was not measured.
            relative = distance / np.linalg.norm(exact.gradient)
            errors["gradient_error"] = float(relative) if np.isfinite(distance) else math.inf
        return errors


def reference_for(quantity: Quantity, of_kkl: str) -> str:
    """The name of the reference that is used here, given the one that a case asks for KKL."""
    if quantity != "kkl":
        return DIRECT
    return PLAIN if of_kkl == EXTENDED and not extended_precision.AVAILABLE else of_kkl


def exact_answer(quantity: Quantity, reference: str, task: Task) -> Answer:
    task = replace(task, device="cpu")
    if quantity == "kkl":
        return KKL_REFERENCES[reference](task)
    inputs = task.inputs()
    x, y, a, b = (part.numpy() for part in (inputs.x, inputs.y, *inputs.weights()))
    if quantity == "sinkhorn":
        return _sinkhorn(x, y, a, b, task.epsilon)
    return _pair_sums(x, y, a, b, task.kernel.sigma if quantity == "mmd" else None)


def _cholesky(task: Task, extended: bool) -> Answer:
    inputs, kernel = task.inputs(), (type(task.kernel).__name__, task.kernel.sigma)
    parts = [part.numpy() for part in (inputs.x, inputs.y, *inputs.weights())]
    pairs = zip(*parts, strict=True) if task.batch else [parts]
    results = [
        extended_precision.extended_kkl(*kernel, alpha, x, y, a, b, extended=extended)
        for x, y, a, b in pairs
        for alpha in task.alphas
    ]
    values, gradients, _ = map(np.array, zip(*results, strict=True))
    return Answer(values, gradients if task.batch else gradients[0])


class _UnknownGaussian(Gaussian):
    """KKL takes Fourier features only for `Gaussian` itself, and landmarks for this."""


KKL_REFERENCES: dict[str, Callable[[Task], Answer]] = {
    EXTENDED: lambda task: _cholesky(task, extended=True),
    PLAIN: lambda task: _cholesky(task, extended=False),
    "textbook": lambda task: Answer.of(CONTENDERS["textbook"].prepare(task)),
    "kkl_on_cpu": lambda task: Answer.of(CONTENDERS["kkl"].prepare(task)),
    "landmarks": lambda task: Answer.of(
        CONTENDERS["kkl"].prepare(replace(task, kernel=_UnknownGaussian(task.kernel.sigma)))
    ),
}


def _pair_sums(x: Array, y: Array, a: Array, b: Array, bandwidth: float | None) -> Answer:
    """The Gaussian MMD or, without a bandwidth, the energy distance."""
    points, charges = np.concatenate([x, y]), np.concatenate([a, -b])

    def kernel(some: Array) -> Array:
        r = cdist(some, points)
        return -r if bandwidth is None else np.exp(-((r / bandwidth) ** 2) / 2)  # type: ignore[no-any-return]

    def derivative(point: Array) -> Array:
        k = kernel(point[None])[0]
        slopes = -1 / np.where(k < 0, k, np.inf) if bandwidth is None else k / bandwidth**2
        return np.asarray(2 * (slopes * charges) @ (points - point))

    gradient = a[:CHECKED_POINTS, None] * np.array([derivative(z) for z in x[:CHECKED_POINTS]])
    if len(points) ** 2 > MOST_PAIRS:
        return Answer(None, gradient)
    pieces = np.array_split(points, math.ceil(len(points) / 16))
    return Answer(charges @ np.concatenate([kernel(some) @ charges for some in pieces]), gradient)


def _sinkhorn(x: Array, y: Array, a: Array, b: Array, epsilon: float) -> Answer:
    """By POT's plain iteration, run until the marginals are exact."""
    import ot  # It takes a second to import, in each contender's process.

    def cost_and_pull(p: Array, q: Array, u: Array, v: Array) -> tuple[Array, Array]:
        cost = cdist(p, q, "sqeuclidean")
        plan, log = ot.sinkhorn(u, v, cost, epsilon, stopThr=1e-14, numItermax=10**5, log=True)
        value = epsilon * (u @ np.log(log["u"] / u) + v @ np.log(log["v"] / v))
        return value, 2 * (u[:, None] * p - plan @ q)

    (across, pull), (own, push) = cost_and_pull(x, y, a, b), cost_and_pull(x, x, a, a)
    return Answer(across - (own + cost_and_pull(y, y, b, b)[0]) / 2, pull - push)
