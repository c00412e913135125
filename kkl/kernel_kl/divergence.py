"""The regularised kernel Kullback-Leibler divergence."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from kkl.arguments import as_arguments, like
from kkl.clouds import ArrayInput, Cloud
from kkl.derivatives import constant
from kkl.errors import InputError, require_between
from kkl.evaluation import Evaluation, Evaluator, Wanted
from kkl.gram_batch import evaluate_pairs, is_batched_kernel
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.batches import evaluate_grams
from kkl.kernel_kl.bound_target import BoundTarget
from kkl.kernel_kl.ceiling import kkl_ceiling
from kkl.kernel_kl.choice import DEFAULT_TOLERANCE, SMALLEST_ALPHA, is_batched, needs_halo
from kkl.kernel_kl.solver import Solver
from kkl.kernels import Gaussian, Kernel
from kkl.refusals import is_transformed


@dataclass(frozen=True)
class KKL(KernelDivergence):
    """KKL_α(p‖q) = Tr Σ_p (log Σ_p − log(α Σ_p + (1 − α) Σ_q)), with Σ_p = E_p φ(x) φ(x)*.

    It lies between 0 and log(1/α). For α ≥ 1e-6 the value is within `tolerance` of exact.
    See Chazal, Korba and Bach, NeurIPS 2024.

    Args:
        alpha: α, the share of p that is mixed into q: 0, or from 1e-9 to 1. At 0 the value is
            infinite unless every point of x is one of y.
        kernel: The kernel of the feature map φ.
        tolerance: The absolute error allowed in the value, from 1e-8 to 0.1. More is faster.

    >>> divergence = KKL(alpha=0.1, kernel=Gaussian(bandwidth=1.0))
    >>> round(divergence([[0.0], [1.0]], [[100.0]]), 6)  # far apart: log(1/α)
    2.302585
    """

    alpha: float = 0.01
    kernel: Kernel = field(default_factory=Gaussian)
    tolerance: float = DEFAULT_TOLERANCE

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("alpha", self.alpha, 0, 1)
        if 0 < self.alpha < SMALLEST_ALPHA:
            raise InputError(
                f"alpha must be 0 or at least {SMALLEST_ALPHA:g}, got {self.alpha!r}: float64 "
                f"cannot tell α Σ_p from the rounding errors of Σ_q"
            )
        require_between("tolerance", self.tolerance, DEFAULT_TOLERANCE, 0.1)

    @property
    def ceiling(self) -> float:
        return kkl_ceiling(self.alpha)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        alpha, solver = float(self.alpha), Solver(self.kernel, self.tolerance)
        if alpha == 1:
            return Evaluation(x.points.new_zeros(()), *map(torch.zeros_like, (*x, *y)))
        p, q = x.support(), y.support()
        if alpha == 0:
            return _restore(solver.unregularised(p, q, wanted), x, y, alpha)
        with torch.inference_mode():
            result = solver.evaluate(p, q, alpha, wanted)
        return _restore(result, x, y, alpha)

    def evaluate_batch(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        alpha, kernel = float(self.alpha), self.kernel
        suits = is_batched(x, y, alpha) and not needs_halo(kernel, alpha, wanted)
        if not (suits and is_batched_kernel(kernel)):
            return super().evaluate_batch(x, y, wanted)
        of_grams = partial(evaluate_grams, alpha=alpha, tolerance=self.tolerance, wanted=wanted)
        result = evaluate_pairs(x, y, kernel, of_grams)
        return result._replace(value=_bounded(result.value, alpha))

    def towards(self, y: Cloud) -> Evaluator:
        alpha = float(self.alpha)
        if alpha in (0, 1):
            return super().towards(y)
        target = BoundTarget(Solver(self.kernel, self.tolerance), y.support(), alpha)
        return partial(_evaluate_bound, target, y, alpha)


def _evaluate_bound(
    target: BoundTarget, y: Cloud, alpha: float, x: Cloud, wanted: Wanted
) -> Evaluation:
    with torch.inference_mode():
        result = target(x.support(), wanted)
    return _restore(result, x, y, alpha)


def alpha_path(
    x: ArrayInput,
    y: ArrayInput,
    alphas: Iterable[float],
    kernel: Kernel | None = None,
    *,
    x_weights: ArrayInput | None = None,
    y_weights: ArrayInput | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Any:
    """KKL_α(x‖y) at each α, from one set of features.

    Args:
        x: Points of shape (n, d), or a batch of them.
        y: Points of shape (m, d), or a batch of them.
        alphas: The values of α, in any order.
        kernel: By default Gaussian, with the median distance as its bandwidth.
        x_weights: The weights of x, of shape (n,). They are equal by default.
        y_weights: The weights of y, of shape (m,). They are equal by default.
        tolerance: The absolute error allowed in each value.

    Returns:
        An array for arrays, and a tensor without gradients for tensors. A batch gives a row for
        each pair.

    >>> alpha_path([0.0], [100.0], [0.1, 1.0], Gaussian(1.0)).round(6).tolist()
    [2.302585, 0.0]
    """
    if not isinstance(alphas, Iterable):
        raise InputError(f"alphas must be a sequence of numbers, got {alphas!r}")
    shared = KKL(kernel=Gaussian() if kernel is None else kernel, tolerance=tolerance)
    if isinstance(alphas, Tensor) and is_transformed(alphas):
        raise InputError(
            "alpha_path has no derivatives, so under a transform alphas must be a list"
        )
    listed = alphas.tolist() if isinstance(alphas, Tensor) else alphas
    checked = [float(replace(shared, alpha=alpha).alpha) for alpha in listed]
    arguments = as_arguments(x, y, x_weights, y_weights)
    values = constant(
        lambda p, q: _path(shared.resolve_for(p, q), p, q, checked),
        arguments,
        "alpha_path has no derivatives. For those in the clouds, call KKL at each alpha.",
        shared.parameter_probe(arguments),
    )
    return like(values, x, y, x_weights, y_weights)


@torch.no_grad()
def _path(shared: KKL, p: Cloud, q: Cloud, alphas: list[float]) -> Tensor:
    inner = sorted(set(alphas) - {0.0, 1.0})
    solver = Solver(shared.kernel, shared.tolerance)
    path = solver.path(p.support(), q.support(), inner).unbind() if inner else ()
    known = {alpha: _bounded(value, alpha) for alpha, value in zip(inner, path, strict=True)}
    for alpha in set(alphas) - set(inner):
        known[alpha] = replace(shared, alpha=alpha).evaluate(p, q, Wanted()).value
    return p.points.new_tensor([known[alpha].item() for alpha in alphas])


def _bounded(value: Tensor, alpha: float) -> Tensor:
    """The value without the rounding that may take it outside [0, log(1/α)]."""
    return value.clamp(0, kkl_ceiling(alpha))


def _restore(result: Evaluation, x: Cloud, y: Cloud, alpha: float) -> Evaluation:
    """An evaluation on the supports, for the whole clouds. Points of weight 0 feel no pull.

    The solvers run in inference mode, which saves a sixth of a small problem's time. The copies
    made here are ordinary tensors again.
    """

    def spread(part: Tensor | None, cloud: Cloud) -> Tensor | None:
        if part is None:
            return None
        if part.shape[0] == cloud.points.shape[0]:
            return part.clone()
        held = cloud.weights > 0
        whole = part.new_zeros(len(held), *part.shape[1:])
        # A variation counts only by its distance from the mean, as the weights are normalised.
        whole[held] = part - cloud.weights[held] @ part if part.ndim == 1 else part
        return whole

    return Evaluation(_bounded(result.value, alpha), *map(spread, result[1:], (x, x, y, y)))
