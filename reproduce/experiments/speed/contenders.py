"""The computations that the speed benchmark times, each set up and ready to call."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from kkl.baselines.energy import Energy
from kkl.baselines.mmd import MMD
from kkl.baselines.textbook import textbook_kkl
from kkl.kernel_kl.divergence import KKL, alpha_path
from kkl.kernels import Kernel
from kkl.laws import Law, Normal, Rings
from kkl.reproduce.problems.instances import stratified_reference
from kkl.reproduce.seeds import generator

#: A call that returns the value or values, and the derivative in x if it takes one.
Job = Callable[[], tuple[Tensor, Tensor | None]]


@dataclass(frozen=True)
class Task:
    """n points of `source` against m of `target`. Rings are evenly spaced, as in the paper."""

    source: Law
    target: Law
    n: int
    m: int
    kernel: Kernel
    alphas: list[float]
    device: str

    def clouds(self) -> tuple[Tensor, Tensor]:
        x = self.source.sample(self.n, generator(0, "source"))
        rng = generator(0, "target")
        if isinstance(self.target, Rings):
            y = stratified_reference(self.target, self.m, rng).points[: self.m]
        else:
            y = self.target.sample(self.m, rng)
        return torch.from_numpy(x).to(self.device), torch.from_numpy(y).to(self.device)


def standard_normal(dimension: int) -> Normal:
    return Normal(np.zeros(dimension), 1.0)


def _loss(task: Task, loss: Callable[[Tensor, Tensor], Tensor]) -> Job:
    x, y = task.clouds()

    def job() -> tuple[Tensor, Tensor | None]:
        moving = x.detach().requires_grad_()
        value = loss(moving, y)
        value.backward()
        return value.detach(), moving.grad

    return job


def _kkl(task: Task) -> Job:
    return _loss(task, KKL(task.alphas[0], task.kernel))


def _kkl_shuffled(task: Task) -> Job:
    def shuffle(points: Tensor) -> Tensor:
        return points[np.random.default_rng(0).permutation(len(points))]

    return _loss(task, lambda x, y: KKL(task.alphas[0], task.kernel)(shuffle(x), shuffle(y)))


def _kkl_step(task: Task) -> Job:
    x, y = task.clouds()
    objective = KKL(task.alphas[0], task.kernel).bind(y)
    objective(x)

    def job() -> tuple[Tensor, Tensor | None]:
        value, gradient = objective.value_and_gradient(x)
        return x.new_tensor(value), gradient / len(x)

    return job


def _kkl_path(task: Task) -> Job:
    x, y = task.clouds()
    return lambda: (alpha_path(x, y, task.alphas, task.kernel), None)


def _textbook(task: Task) -> Job:
    return _loss(task, functools.partial(textbook_kkl, alpha=task.alphas[0], kernel=task.kernel))


def _textbook_path(task: Task) -> Job:
    x, y = task.clouds()
    return lambda: (torch.stack([textbook_kkl(x, y, a, task.kernel) for a in task.alphas]), None)


def _geomloss(task: Task, name: str) -> Job:
    from geomloss import SamplesLoss  # an optional dependency

    loss = SamplesLoss(name, blur=task.kernel.sigma, backend="tensorized")
    return _loss(task, lambda x, y: 2 * loss(x, y))  # GeomLoss gives half of ours


CONTENDERS: dict[str, Callable[[Task], Job]] = {
    "kkl": _kkl,
    "kkl_shuffled": _kkl_shuffled,
    "kkl_path": _kkl_path,
    "kkl_step": _kkl_step,
    "kkl_step_small_target": lambda task: _kkl_step(replace(task, m=task.n)),
    "textbook": _textbook,
    "textbook_path": _textbook_path,
    "mmd": lambda task: _loss(task, MMD(task.kernel)),
    "energy": lambda task: _loss(task, Energy()),
    "geomloss_mmd": functools.partial(_geomloss, name="gaussian"),
    "geomloss_energy": functools.partial(_geomloss, name="energy"),
}
