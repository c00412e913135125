"""Calls of a target's score, ∇ log q, which is a user's function and so is checked."""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from kkl.errors import InputError, NotApplicable

Score: TypeAlias = Callable[[Tensor], Tensor]

_NOT_DIFFERENTIABLE = (
    "the gradient needs a score that torch can differentiate, got one that leaves autograd. "
    "Write it in torch operations, without detach, no_grad or NumPy"
)


def require_score(score: object) -> None:
    if not (score is None or callable(score)):
        raise InputError(f"score must be a function from points to ∇ log q, got {score!r}")


def no_score(name: str) -> NotApplicable:
    return NotApplicable(f"{name} needs the target's score, and this target has only points")


def score_at(score: Score, x: Tensor) -> Tensor:
    """The score at x, without history."""
    return _shaped(score(x), x).detach()


def differentiable_score(score: Score, x: Tensor) -> Tensor:
    """The score at x, with its history. Were that lost, a gradient would be wrong in silence."""
    if not (x.requires_grad and torch.is_grad_enabled()):
        return _shaped(score(x), x)
    try:
        scores = _shaped(score(x.clone()), x)
    except RuntimeError as error:
        score(x.detach().clone())  # A score that fails without autograd too has another fault.
        raise NotApplicable(_NOT_DIFFERENTIABLE) from error
    if not scores.requires_grad:
        raise NotApplicable(_NOT_DIFFERENTIABLE)
    return scores


def score_and_pull_back(score: Score, x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The score at x, and the product of its transposed Jacobian with one vector at each point."""
    with torch.inference_mode(False), torch.enable_grad():
        moving = x.clone().requires_grad_()
        scores = differentiable_score(score, moving)

    def pull_back(vectors: Tensor) -> Tensor:
        (product,) = torch.autograd.grad(scores, moving, vectors, allow_unused=True)
        if product is None:  # The history was only that of the score's own parameters.
            raise NotApplicable(_NOT_DIFFERENTIABLE)
        return product

    return scores.detach(), pull_back


def _shaped(result: Tensor, x: Tensor) -> Tensor:
    scores = torch.as_tensor(result).to(x)
    if scores.shape != x.shape:
        raise InputError(
            f"score must return the shape of its points, {tuple(x.shape)}, "
            f"got {tuple(scores.shape)}"
        )
    return scores
