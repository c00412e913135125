"""What a divergence's solver is asked for, and what it returns."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import Cloud


class Wanted(NamedTuple):
    """Which derivatives an evaluation must hold beside the value.

    Attributes:
        x_gradient: That in the source's points.
        x_variation: That in the source's weights.
        y_gradient: That in the target's points.
        y_variation: That in the target's weights.
    """

    x_gradient: bool = False
    x_variation: bool = False
    y_gradient: bool = False
    y_variation: bool = False


class Evaluation(NamedTuple):
    """A value and its derivatives, all float64. A wanted one is None where it does not exist.

    Attributes:
        value: A scalar.
        x_gradient: The Wasserstein gradient, of shape (n, d): the derivative in each point of the
            source over its weight.
        x_variation: The derivative in each weight of the source, up to a constant, of shape (n,).
        y_gradient: The Wasserstein gradient in the target, of shape (m, d).
        y_variation: The derivative in each weight of the target, of shape (m,).
    """

    value: Tensor
    x_gradient: Tensor | None = None
    x_variation: Tensor | None = None
    y_gradient: Tensor | None = None
    y_variation: Tensor | None = None


Evaluator: TypeAlias = Callable[[Cloud, Wanted], Evaluation]


def stacked(evaluations: Iterable[Evaluation]) -> Evaluation:
    """One evaluation for a batch. A derivative exists if it does for every member."""
    return Evaluation._make(
        None if any(part is None for part in parts) else torch.stack(parts)
        for parts in zip(*evaluations, strict=True)
    )


def averaged(evaluators: Sequence[Evaluator]) -> Evaluator:
    """The evaluator of the mean of some divergences."""

    def evaluate(x: Cloud, wanted: Wanted) -> Evaluation:
        parts = stacked(each(x, wanted) for each in evaluators)
        return Evaluation._make(None if part is None else part.mean(0) for part in parts)

    return evaluators[0] if len(evaluators) == 1 else evaluate


def in_arguments(
    evaluation: Evaluation, x: Cloud, y: Cloud, arguments: Arguments, wanted: Sequence[bool]
) -> tuple[Tensor, list[Tensor | None]]:
    """The value, and its wanted derivatives in the points and weights as the caller gave them."""
    derivatives: list[Tensor | None] = [None] * len(wanted)
    for index in compress(range(len(wanted)), wanted):
        part, given, weights = evaluation[1 + index], arguments[index], (x, x, y, y)[index].weights
        if part is None or given is None:
            continue
        if part.ndim > weights.ndim:
            derivatives[index] = weights.unsqueeze(-1) * part
        else:
            # One over the sum of the given weights, which itself may overflow.
            share = weights.amax(-1, keepdim=True) / given.amax(-1, keepdim=True)
            derivatives[index] = (part - (weights * part).sum(-1, keepdim=True)) * share
    return evaluation.value, derivatives
