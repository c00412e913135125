"""A permutation test of whether two samples come from one law."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from torch import Tensor

from kkl.clouds import ArrayInput, checked_pair, shaped_pair
from kkl.divergence import Divergence, require_two_samples
from kkl.errors import InputError, require_count
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.divergence import KKL
from kkl.plain_function import as_divergence
from kkl.statistics.pvalues import Floats, adjusted_pvalues, is_same, standardised
from kkl.statistics.split_values import split_values
from kkl.statistics.splits import Draws, Splits, draw_splits

Direction: TypeAlias = Literal["x", "y", "both"]
Tested: TypeAlias = Divergence | Callable[..., Tensor]

#: The multiples of the pooled median distance at which a "median" bandwidth is tried.
LADDER = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0, 2.0)


@dataclass(frozen=True)
class View:
    """One divergence in one direction, as a two-sample test saw it.

    Attributes:
        divergence: The divergence with its bandwidth as a number, ready for `witness`.
        bandwidth: That of its kernel, or None if it has no kernel or several bandwidths.
        direction: "x" for D(x‖y), which sees what x has and y lacks, "y" for D(y‖x), and "both"
            for a symmetric divergence.
        value: The divergence between the samples, or a lower bound on it if `exact` is False.
        null_mean: Its mean over the permutations.
        null_sd: Its standard deviation over the permutations.
        score: (value − null_mean)/null_sd.
        pvalue: The p-value of this view, adjusted for the search over all the views.
        exact: False if the value and its permutations are those of a truncation.
    """

    divergence: Divergence
    bandwidth: float | None
    direction: Direction
    value: float
    null_mean: float
    null_sd: float
    score: float
    pvalue: float
    exact: bool

    def __repr__(self) -> str:
        function = getattr(self.divergence, "function", self.divergence)
        name = getattr(function, "__name__", type(function).__name__)
        pair = {"x": "x‖y", "y": "y‖x", "both": "x, y"}[self.direction]
        bandwidth = "" if self.bandwidth is None else f", bandwidth={self.bandwidth:.3g}"
        return (
            f"View({name}({pair}){bandwidth}, value={self.value:.3g}, score={self.score:.3g}, "
            f"pvalue={self.pvalue:.3g}, exact={self.exact})"
        )


@dataclass(frozen=True)
class TwoSampleTest:
    """The result of `two_sample_test`.

    Attributes:
        statistic: The highest score of any view.
        pvalue: The share of the splits, the observed one included, that score at least as high.
        best: The view with the highest score.
        views: Every view, by divergence, then by bandwidth, then by direction.
    """

    statistic: float
    pvalue: float
    best: View
    views: tuple[View, ...]

    def __repr__(self) -> str:
        return (
            f"TwoSampleTest(statistic={self.statistic:.3g}, pvalue={self.pvalue:.3g}, "
            f"best={self.best!r})"
        )


def two_sample_test(
    x: ArrayInput,
    y: ArrayInput,
    divergence: Tested | Sequence[Tested] | None = None,
    *,
    permutations: int = 199,
    seed: int = 0,
) -> TwoSampleTest:
    """Test whether the rows of x and y are independent draws from one law.

    Each divergence is computed in both directions, for the samples and for random splits of
    their pooled points. The statistic is the highest standardised value. If the laws are equal,
    the chance that `pvalue` ≤ t is at most t, for any sizes and with ties too.

    Args:
        x: Points of shape (n, d).
        y: Points of shape (m, d).
        divergence: A divergence, a function of two tensors, or a list of those. The default is
            `KKL()`. A bandwidth of "median" is tried at 1/16, 1/8, 1/4, 1/2, 1 and 2 times the
            median distance, and any other as it is.
        permutations: The number of random splits. No p-value is below 1/(permutations + 1).
        seed: Chooses the splits. The order of the rows and of the two samples does not.

    Returns:
        The statistic and its p-value, with every view that was tried and the best of them.

    >>> x = np.linspace(0, 1, 40)
    >>> two_sample_test(x, x / 2).pvalue
    0.005
    """
    require_count("permutations", permutations)
    require_count("seed", seed, least=0)
    divergences = _checked(divergence)
    x, y = (points.detach() for points in shaped_pair(x, y))
    checked_pair(x, None, y, None)
    draws = draw_splits(x, y, int(permutations), int(seed))
    rungs = [rung for given in divergences for rung in _rungs(given, draws.splits)]
    found = [view for rung in rungs for view in _views(rung, draws)]
    pvalues = adjusted_pvalues(np.stack([scores for _, scores in found])).tolist()
    views = tuple(replace(view, pvalue=p) for (view, _), p in zip(found, pvalues, strict=True))
    best = max(views, key=lambda view: view.score)
    return TwoSampleTest(best.score, best.pvalue, best, views)


def _checked(given: Tested | Sequence[Tested] | None) -> list[Divergence]:
    if given is None:
        return [KKL()]
    listed: Sequence[Any] = (
        given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    )
    if not listed:
        raise InputError(f"a list of divergences must hold at least one, got {given!r}")
    divergences = [as_divergence(each) for each in listed]
    for divergence in divergences:
        require_two_samples(divergence, "a two-sample test")
    return divergences


def _rungs(divergence: Divergence, splits: Splits) -> list[Divergence]:
    """The divergence resolved on the pool, at each bandwidth that it asks for."""
    pooled = splits.points.repeat_interleave(splits.totals.long(), dim=0)
    halves = pooled[::2], pooled[1::2]
    if not (
        isinstance(divergence, KernelDivergence) and isinstance(divergence.kernel.bandwidth, str)
    ):
        return [divergence.resolve(*halves)]
    median = divergence.kernel.resolve(*halves).sigma
    kernels = (divergence.kernel.with_bandwidth(step * median) for step in LADDER)
    return [divergence.with_kernel(kernel).resolve(*halves) for kernel in kernels]


def _views(divergence: Divergence, draws: Draws) -> Iterator[tuple[View, Floats]]:
    """Each direction's view, as yet without its p-value, and its score under each draw."""
    splits, places, x_first = draws
    forward, backward, exact, rounding = split_values(divergence, splits)
    rows = [row.numpy(force=True)[places] for row in (forward, backward) if row is not None]
    groups: list[dict[Direction, Floats]]
    if len(rows) == 1 or is_same(rows[0], rows[1], rounding):
        groups = [{"both": rows[0]}]
    else:
        of_x, of_y = rows if x_first else rows[::-1]
        # Between samples of one size, both directions have the same law under permutations.
        alike = splits.sizes[0] == splits.sizes[1]
        groups = [{"x": of_x, "y": of_y}] if alike else [{"x": of_x}, {"y": of_y}]
    bandwidth = _bandwidth(divergence)
    for group in groups:
        scores, mean, sd = standardised(np.stack(list(group.values())), rounding)
        for (direction, values), own in zip(group.items(), scores, strict=True):
            value, score = float(values[0]), float(own[0])
            yield View(divergence, bandwidth, direction, value, mean, sd, score, 1.0, exact), own


def _bandwidth(divergence: Divergence) -> float | None:
    if not isinstance(divergence, KernelDivergence):
        return None
    return None if isinstance(divergence.kernel.bandwidth, tuple) else divergence.kernel.sigma
