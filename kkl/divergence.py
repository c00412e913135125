"""What every divergence shares: checked input, NumPy or torch output, and autograd."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kkl.arguments import Arguments, as_arguments, like
from kkl.clouds import ArrayInput, Cloud, checked_pair, require_mass
from kkl.derivatives import Computation, constant, differentiable, existing, untracked
from kkl.errors import InputError, NotApplicable
from kkl.evaluation import Evaluation, Evaluator, Wanted, in_arguments, stacked
from kkl.refusals import SECOND_DERIVATIVE, refusal
from kkl.scores import Score, require_score

if TYPE_CHECKING:
    from kkl.objective import Objective


class Witness(NamedTuple):
    """A score for each point: higher where its sample has what the other lacks.

    Attributes:
        x: The scores of x's points, of shape (n,). Their weighted mean is 0.
        y: The scores of y's points, of shape (m,). Their weighted mean is 0.
    """

    x: Any
    y: Any


class Divergence(ABC):
    """A frozen callable `(x, y) → scalar`. A subclass needs only `evaluate`."""

    #: Whether its value is a random estimate, which a line search or an interval would misread.
    noisy: ClassVar[bool] = False
    #: Whether D(x‖y) = D(y‖x), which spares a two-sample test one direction.
    symmetric: ClassVar[bool] = False
    #: Whether a bound target is worth preparing once, with `towards`.
    reuses_target: ClassVar[bool] = True

    @property
    def ceiling(self) -> float:
        """A value that it never exceeds."""
        return math.inf

    @property
    def uses_score(self) -> bool:
        """Whether this divergence reads the target's score, which it does by `with_score`."""
        return type(self).with_score is not Divergence.with_score

    @abstractmethod
    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        """The value and the wanted derivatives, for checked clouds without autograd history.

        Args:
            x: The source: finite float64 `points`, and `weights` that sum to 1.
            y: The target, likewise.
            wanted: A flag for each derivative below.

        Returns:
            A `kkl.evaluation.Evaluation` with the `value` and at least the wanted derivatives:
            `x_gradient` in each point over its weight, `x_variation` in each weight, and
            `y_gradient` and `y_variation` likewise.
        """

    def evaluate_batch(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        """`evaluate` with a leading axis on every tensor. Override it to do all pairs at once.

        This divergence is not yet resolved: each pair has its own median bandwidth. A cloud that
        the batch shares arrives expanded.

        Args:
            x: The sources, with points of shape (B, n, d).
            y: The targets, with points of shape (B, m, d).
            wanted: The derivatives to find.

        Returns:
            The evaluations of the pairs, stacked.
        """
        pairs = zip(x.unbind(), y.unbind(), strict=True)
        return stacked(self.resolve_for(p, q).evaluate(p, q, wanted) for p, q in pairs)

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        """This divergence with every setting that depends on the points made a number.

        Args:
            x: Float64 points of shape (n, d).
            y: Float64 points of shape (m, d).

        Returns:
            A divergence that is ready for `evaluate` and `towards`.
        """
        return self

    def resolve_for(self, x: Cloud, y: Cloud) -> Self:
        """`resolve` on the points that have weight.

        Args:
            x: The source: finite float64 points, and weights that sum to 1.
            y: The target, likewise.

        Returns:
            A divergence that is ready for `evaluate` and `towards`.
        """
        return self.resolve(x.support().points, y.support().points)

    def for_clouds(self, x: Cloud, y: Cloud) -> Self:
        """`resolve_for`, except that the kernel goes on following the tensors that it holds.

        Args:
            x: The source: finite float64 points, and weights that sum to 1.
            y: The target, likewise.

        Returns:
            A divergence to call again and again, with one median bandwidth.
        """
        return self.resolve_for(x, y)

    def with_score(self, score: Score) -> "Divergence":
        """This divergence for a target whose ∇ log q is known. Override it to keep the score.

        Args:
            score: ∇ log q, as a torch function from shape (n, d) to (n, d).

        Returns:
            A divergence that holds the score, or this one if it uses none.
        """
        return self

    def towards(self, y: Cloud) -> Evaluator:
        """`evaluate` for one target. Override it to keep the target's factors or a warm start.

        Args:
            y: The target: finite float64 points, and weights that sum to 1.

        Returns:
            A function of the source and the wanted derivatives.
        """
        return lambda x, wanted: self.evaluate(x, y, wanted)

    @overload
    def __call__(
        self,
        x: Tensor,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Tensor: ...
    @overload
    def __call__(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Any: ...
    def __call__(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Any:
        """The divergence of x from y.

        Args:
            x: Points of shape (n, d), or a batch of shape (B, n, d).
            y: Points of shape (m, d), or a batch of them.
            x_weights: The weights of x, of shape (n,) or (B, n). They are normalised, and equal by
                default.
            y_weights: The weights of y, likewise.

        Returns:
            A float for arrays. For tensors, a scalar of their dtype and device, which can be
            differentiated once in the points, the weights and the kernel's parameters. With a
            leading axis on any of the four, the result has shape (B,).
        """
        given = x, y, x_weights, y_weights
        with self.grad_mode_for(*given):
            return like(self.tracked(self.compute, as_arguments(*given)), *given)

    def wasserstein_gradient(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Tensor | NDArray[np.float64]:
        """The derivative in each x_i over its weight, which must be above 0.

        Args:
            x: Points of shape (n, d), or a batch of shape (B, n, d).
            y: Points of shape (m, d), or a batch of them.
            x_weights: The weights of x, of shape (n,) or (B, n). They are normalised, and equal by
                default.
            y_weights: The weights of y, likewise.

        Returns:
            The gradient in the shape and type of x. A flow moves against it.
        """

        def gradient_at(arguments: Arguments) -> tuple[Tensor]:
            source, target = checked_pair(*arguments)
            require_mass(source)
            return (existing(self._evaluate(source, target, Wanted(x_gradient=True)).x_gradient),)

        arguments = as_arguments(x, y, x_weights, y_weights)
        zero = refusal(SECOND_DERIVATIVE, *arguments, self.parameter_probe(arguments))
        gradient = untracked(gradient_at, arguments)[0] + zero
        result: Tensor | NDArray[np.float64] = like(
            gradient.squeeze(-1) if np.ndim(x) == 1 else gradient, x
        )
        return result

    def witness(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Witness:
        """Which points of each sample the other sample lacks.

        A point's score is the rate at which the divergence of its own sample from the other
        grows as weight moves to that point. So x is scored by D(x‖y), and y by D(y‖x).

        Args:
            x: Points of shape (n, d), or a batch of them.
            y: Points of shape (m, d), or a batch of them.
            x_weights: The weights of x, of shape (n,), all above 0. They are equal by default.
            y_weights: The weights of y, of shape (m,), likewise.

        Returns:
            The scores, as arrays or as tensors without history.
        """
        require_two_samples(self, "a witness")

        def scores(p: Cloud, q: Cloud) -> Tensor:
            found = self.resolve_for(p, q).evaluate(p, q, Wanted(x_variation=True))
            if not found.value.isfinite():
                raise InputError(f"a witness needs a finite divergence, got {self!r}, which is not")
            if found.x_variation is None:
                raise NotApplicable(
                    f"a witness needs the derivative in the weights, got {self!r}, whose "
                    "`evaluate` returns no `x_variation`"
                )
            return found.x_variation - p.weights @ found.x_variation

        def of_both(p: Cloud, q: Cloud) -> Tensor:
            require_mass(p, "a witness")
            require_mass(q, "a witness", "y")
            with self.grad_mode():
                return torch.cat([scores(p, q), scores(q, p)])

        arguments = as_arguments(x, y, x_weights, y_weights)
        reason = "a witness has no derivatives"
        both = constant(of_both, arguments, reason, self.parameter_probe(arguments))
        sizes = [arguments.x.shape[-2], arguments.y.shape[-2]]
        return Witness(*(like(part, x, y, x_weights, y_weights) for part in both.split(sizes, -1)))

    def bind(
        self, y: ArrayInput, y_weights: ArrayInput | None = None, score: Score | None = None
    ) -> "Objective":
        """This divergence as a function of x alone, for repeated calls with one target.

        Args:
            y: The target's points, of shape (m, d), or a batch of them. They are copied.
            y_weights: Their weights, of shape (m,) or (B, m). They are equal by default.
            score: The target's ∇ log q as a torch function, for the divergences that use one.

        Returns:
            An objective, which keeps what it can reuse of the target.
        """
        from kkl.objective import Objective

        require_score(score)
        return Objective(self if score is None else self.with_score(score), y, y_weights)

    def tracked(self, compute: Computation, arguments: Arguments) -> Tensor:
        """The value that `compute` gives, joined to autograd.

        Args:
            compute: Gives the value and its analytic derivatives, as the method `compute` does.
            arguments: The points and weights, with their history.

        Returns:
            A float64 scalar, or a value for each pair of a batch.
        """
        return differentiable(compute, arguments)

    def parameter_probe(self, arguments: Arguments) -> Tensor | None:
        """A tensor that depends on whatever parameters a kernel may have.

        Args:
            arguments: The points and weights of a call.

        Returns:
            Some values of the kernel with their history, or None if it can hold no tensor.
        """
        return None

    def grad_mode(self) -> AbstractContextManager[object]:
        """The mode of autograd in which to evaluate."""
        return nullcontext()

    def grad_mode_for(self, *given: ArrayInput | None) -> AbstractContextManager[object]:
        """The mode for a call. Arrays give a float, so no derivative need be found.

        Args:
            *given: The points and weights as the caller gave them.

        Returns:
            A context for the whole call.
        """
        for each in given:
            if isinstance(each, Tensor):
                return nullcontext()
        return self.grad_mode()

    def _evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        with self.grad_mode():
            if x.points.ndim == 3:
                return self.evaluate_batch(x, y, wanted)
            return self.resolve_for(x, y).evaluate(x, y, wanted)

    def compute(
        self, arguments: Arguments, wanted: Sequence[bool]
    ) -> tuple[Tensor, list[Tensor | None]]:
        """Check the arguments and evaluate, outside autograd.

        Args:
            arguments: The points and weights, without history.
            wanted: For each of them, whether its derivative is needed.

        Returns:
            The value, and the derivative in each wanted argument.
        """
        x, y = checked_pair(*arguments)
        return in_arguments(self._evaluate(x, y, Wanted(*wanted)), x, y, arguments, wanted)


class TargetFirst(Divergence):
    """A divergence that always prepares its target first. A subclass needs only `towards`."""

    @abstractmethod
    def towards(self, y: Cloud) -> Evaluator: ...

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        return self.towards(y)(x, wanted)


def require_two_samples(divergence: Divergence, purpose: str) -> None:
    if divergence.uses_score:
        raise NotApplicable(
            f"{purpose} needs a divergence between two samples, got {divergence!r}, which uses "
            "the target's score"
        )
