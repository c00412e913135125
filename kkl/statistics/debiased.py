"""A minibatch loss without the bias that makes a generator shrink."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import ArrayInput, Cloud, checked_pair, normalised
from kkl.derivatives import Computation, untracked
from kkl.divergence import Divergence, Witness, require_two_samples
from kkl.errors import InputError
from kkl.evaluation import Evaluation, Wanted
from kkl.plain_function import PlainFunction, as_divergence

FEWEST_POINTS = 4
_LARGEST_BATCHED_HALF = 64
# The seed of a split sees distances to within this share of an octave.
_SEED_RESOLUTION = 1 / 8


class _Split(NamedTuple):
    """A divergence with its bandwidth fixed, and indices of shape (rounds, 2, size) of halves."""

    divergence: Divergence
    in_x: Tensor
    in_y: Tensor


@dataclass(frozen=True, init=False)
class Debiased(Divergence):
    """½ [D(x₁‖y₁) − D(x₁‖x₂) + D(y₂‖x₂) − D(y₂‖y₁)], for random halves of both batches.

    A divergence between small batches is least for a law that is narrower than the target. The
    mean of this loss and of its gradient is 0 when the laws are equal. It may be negative, and it
    tends to the mean of D both ways as the batches grow.

    The halves depend on the points alone, so a call can be repeated. They have one size, and a
    larger batch is taken in several rounds. A median bandwidth is that of both whole batches.

    Args:
        divergence: A divergence between two samples, or a function of (x, y).

    >>> import kkl
    >>> loss = Debiased(kkl.KKL(alpha=0.1, kernel=kkl.Gaussian(1.0)))
    >>> round(loss([0.0] * 4, [100.0] * 4), 6)  # far apart: log(1/α)
    2.302585
    """

    divergence: Divergence

    noisy: ClassVar[bool] = True
    reuses_target: ClassVar[bool] = False  # Its halves change with x.

    def __init__(self, divergence: Divergence | Callable[..., Tensor]) -> None:
        object.__setattr__(self, "divergence", as_divergence(divergence))
        require_two_samples(self.divergence, "Debiased")

    def resolve(self, x: Tensor, y: Tensor) -> Self:
        clouds = checked_pair(x, None, y, None)
        return replace(self, divergence=self.divergence.for_clouds(*clouds))

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        split = self._split(x, y)

        def loss(x: Tensor, y: Tensor, x_weights: Tensor, y_weights: Tensor) -> Tensor:
            return _loss(split, Arguments(x, x_weights, y, y_weights))

        return PlainFunction(loss).evaluate(x, y, wanted)

    def witness(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> Witness:
        """That of the inner divergence, as the halves would only add noise."""
        return self.divergence.witness(x, y, x_weights, y_weights)

    def parameter_probe(self, arguments: Arguments) -> Tensor | None:
        return self.divergence.parameter_probe(arguments)

    def tracked(self, compute: Computation, arguments: Arguments) -> Tensor:
        """Autograd follows each term, so it reaches whatever the inner divergence lets it."""
        splits: list[_Split] = []

        def find_splits(plain: Arguments) -> tuple[()]:
            x, y = checked_pair(*plain)
            pairs = [(x, y)] if x.points.ndim == 2 else zip(x.unbind(), y.unbind(), strict=True)
            splits.extend(self._split(p, q) for p, q in pairs)
            return ()

        untracked(find_splits, arguments)
        if len(splits) != arguments.x.shape[:-2].numel():  # `torch.vmap` has added an axis.
            self._require_no_parameters(arguments)
            return super().tracked(compute, arguments)
        if arguments.x.ndim == 2:
            return _loss(splits[0], arguments)
        return torch.stack(list(map(_loss, splits, arguments.unbind())))

    def _split(self, x: Cloud, y: Cloud) -> _Split:
        held = [cloud.weights.nonzero()[:, 0] for cloud in (x, y)]
        fewer, more = sorted(map(len, held))
        if fewer < FEWEST_POINTS:
            raise InputError(
                f"Debiased needs at least {FEWEST_POINTS} points of weight above 0 in each batch, "
                f"got {len(held[0])} and {len(held[1])}. Use larger batches."
            )
        size = fewer // 2
        rounds = round(more / (2 * size))
        rng = np.random.default_rng([_seed(cloud.support().points) for cloud in (x, y)])

        def halves(indices: Tensor) -> Tensor:
            order = np.resize(rng.permutation(len(indices)), (rounds, 2, size))  # repeats in turn
            return indices[torch.from_numpy(order)]

        return _Split(self.divergence.for_clouds(x, y), *map(halves, held))

    def _require_no_parameters(self, arguments: Arguments) -> None:
        if (
            isinstance(self.divergence, PlainFunction)
            or self.parameter_probe(arguments) is not None
        ):
            raise InputError(
                f"torch.vmap cannot map over Debiased around {self.divergence!r}, which may hold "
                "parameters. Pass a batch of shape (B, n, d)."
            )


def _loss(split: _Split, arguments: Arguments) -> Tensor:
    """Each half takes one side of D, once with each sign, so its own noise cancels."""
    x, a, y, b = arguments
    if a is None and b is None:
        return _from_terms(split, _terms(split, x, y))
    a, b = normalised(a, x), normalised(b, y)
    terms = zip(_terms(split, x, y), _terms(split, a, b), strict=True)
    return _from_terms(split, [(*points, *weights) for points, weights in terms])


def _terms(split: _Split, x: Tensor, y: Tensor) -> list[tuple[Tensor, ...]]:
    """The rows for each of the four terms, as batches with one member for each round."""
    (x1, x2), (y1, y2) = x[split.in_x].unbind(1), y[split.in_y].unbind(1)
    return [(x1, y1), (x1, x2), (y2, x2), (y2, y1)]


def _from_terms(split: _Split, terms: list[tuple[Tensor, ...]]) -> Tensor:
    if split.in_x.shape[-1] <= _LARGEST_BATCHED_HALF:
        values = split.divergence(*map(torch.cat, zip(*terms, strict=True))).view(4, -1)
    else:  # One by one, no term finds a derivative that nobody wants.
        values = torch.stack([split.divergence(*term) for term in terms])
    return (values[::2] - values[1::2]).mean()


def _seed(points: Tensor) -> int:
    """A number that differs from batch to batch, but seldom after a tiny move of the points.

    One fixed split would bias sorted batches, and a fresh one would defeat finite differences.
    One that depends on the order of the rows would bias batches with repeated points.
    """
    radii = (points - points.median(0).values).norm(dim=1).sort().values
    steps = radii.log2_().div_(_SEED_RESOLUTION).round_()
    return zlib.crc32(steps.add_(0.0).numpy(force=True).tobytes())  # −0 becomes 0
