"""The computations that the speed benchmark times, each set up and ready to call."""

import functools
import importlib.util
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from kkl import baselines
from kkl.baselines.textbook import textbook_kkl
from kkl.kernel_kl.divergence import KKL, alpha_path
from kkl.reproduce.experiments.speed.finufft_mmd import finufft_mmd
from kkl.reproduce.experiments.speed.task import Inputs, Task

#: A call that returns the value or values, and the derivative in x if it takes one.
Job = Callable[[], tuple[Tensor, Tensor | None]]
Quantity = Literal["kkl", "mmd", "energy", "sinkhorn"]


@dataclass(frozen=True)
class Contender:
    """A way to compute `quantity`, with the optional packages that it `needs`."""

    quantity: Quantity
    prepare: Callable[[Task], Job]
    needs: tuple[str, ...] = ()
    cpu_only: bool = False

    def lack(self) -> str | None:
        """Why it cannot run here. GeomLoss itself would fall back to something slower."""
        for package in self.needs:
            if importlib.util.find_spec(package) is None:
                return f"needs {package}: in a clone of kkl, pip install '.[benchmark]'"
        if "pykeops" in self.needs and shutil.which("g++") is None:
            return "needs g++, with which KeOps compiles its formulas"
        return None


def _differentiated(inputs: Inputs, loss: Callable[..., Any]) -> Job:
    def job() -> tuple[Tensor, Tensor | None]:
        moving = inputs.x.detach().requires_grad_()
        value = loss(moving, *inputs[1:])
        value.backward(torch.ones_like(value))
        return value.detach(), moving.grad

    return job


def _ours(quantity: Quantity, build: Callable[[Task], Callable[..., Any]]) -> Contender:
    return Contender(quantity, lambda task: _differentiated(task.inputs(), build(task)))


def _kkl_step(task: Task) -> Job:
    """One step of a flow. The first calls prepare the target, and are not timed."""
    inputs = task.inputs()
    objective, masses = KKL(task.alphas[0], task.kernel).bind(inputs.y, inputs.b), inputs.weights()

    def job() -> tuple[Tensor, Tensor | None]:
        value, gradient = objective.value_and_gradient(inputs.x, inputs.a)
        return inputs.x.new_tensor(value), masses[0][:, None] * gradient

    for _ in range(3):
        job()
    return job


def _kkl_path(task: Task) -> Job:
    x, y, a, b = task.inputs()
    return lambda: (alpha_path(x, y, task.alphas, task.kernel, x_weights=a, y_weights=b), None)


def _textbook(task: Task) -> Job:
    alpha, kernel = task.alphas[0], task.kernel
    return _differentiated(
        task.inputs(), lambda x, y, a, b: textbook_kkl(x, y, alpha, kernel, a, b)
    )


def _textbook_path(task: Task) -> Job:
    x, y, a, b = task.inputs()
    one = functools.partial(textbook_kkl, x, y, kernel=task.kernel, x_weights=a, y_weights=b)
    return lambda: (torch.stack([one(alpha) for alpha in task.alphas]), None)


def _finufft_mmd(task: Task) -> Job:
    inputs = task.inputs()
    x, y, a, b = (part.numpy() for part in (inputs.x, inputs.y, *inputs.weights()))

    def job() -> tuple[Tensor, Tensor | None]:
        value, gradient = finufft_mmd(x, y, a, b, task.kernel.sigma, torch.get_num_threads())
        return inputs.x.new_tensor(value), torch.from_numpy(gradient)

    return job


def _geomloss(quantity: Quantity, backend: str) -> Contender:
    def prepare(task: Task) -> Job:
        from geomloss import SamplesLoss  # an optional dependency

        name, inputs = "gaussian" if quantity == "mmd" else quantity, task.inputs()
        loss, (a, b) = SamplesLoss(name, blur=task.kernel.sigma, backend=backend), inputs.weights()
        return _differentiated(inputs, lambda x, y, *_: 2 * loss(a, x, b, y))  # it gives half

    needs = ("geomloss",) if backend == "tensorized" else ("geomloss", "pykeops")
    return Contender(quantity, prepare, needs)


CONTENDERS: dict[str, Contender] = {
    "kkl": _ours("kkl", lambda task: KKL(task.alphas[0], task.kernel)),
    "kkl_path": Contender("kkl", _kkl_path),
    "kkl_step": Contender("kkl", _kkl_step),
    "mmd": _ours("mmd", lambda task: baselines.MMD(task.kernel)),
    "energy": _ours("energy", lambda task: baselines.Energy()),
    "sinkhorn": _ours("sinkhorn", lambda task: baselines.Sinkhorn(task.epsilon)),
    "textbook": Contender("kkl", _textbook),
    "textbook_path": Contender("kkl", _textbook_path),
    "finufft_mmd": Contender("mmd", _finufft_mmd, cpu_only=True),
    "geomloss_mmd": _geomloss("mmd", "tensorized"),
    "geomloss_energy": _geomloss("energy", "tensorized"),
    "geomloss_sinkhorn": _geomloss("sinkhorn", "tensorized"),
    "keops_mmd": _geomloss("mmd", "online"),
    "keops_energy": _geomloss("energy", "online"),
    "keops_sinkhorn": _geomloss("sinkhorn", "online"),
    "multiscale_sinkhorn": _geomloss("sinkhorn", "multiscale"),
}
