"""The tests that are compared: ours with any divergence, and hyppo's as an outside check."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from kkl.baselines.mmd import MMD
from kkl.divergence import Divergence
from kkl.errors import NotApplicable
from kkl.kernels import Gaussian, median_distance
from kkl.laws import Array
from kkl.plain_function import as_divergence
from kkl.reproduce.cells import Row
from kkl.reproduce.experiments.power.scenarios import EXTRA
from kkl.statistics.two_sample import two_sample_test

#: The methods of the outside check.
MEDIAN_MMD, HYPPO, HYPPO_DEFAULT = "mmd_median", "hyppo", "hyppo_default"


class Tester(Protocol):
    def __call__(self, x: Array, y: Array, permutations: int, seed: int) -> Row:
        """The `pvalue`, and whatever else is known."""


@dataclass(frozen=True)
class DivergenceTest:
    """`kkl.two_sample_test` with one divergence.

    Args:
        divergence: A divergence, or a function of two tensors.
    """

    divergence: Divergence | Callable[..., Tensor]

    def __post_init__(self) -> None:
        as_divergence(self.divergence)

    def __call__(self, x: Array, y: Array, permutations: int, seed: int) -> Row:
        test = two_sample_test(x, y, self.divergence, permutations=permutations, seed=seed)
        return {
            "pvalue": test.pvalue,
            "views": len(test.views),
            "exact": all(view.exact for view in test.views),
        }


@dataclass(frozen=True)
class MedianMMD:
    """Our MMD test at the median distance alone, which is hyppo's bandwidth."""

    def __call__(self, x: Array, y: Array, permutations: int, seed: int) -> Row:
        return DivergenceTest(MMD(Gaussian(median_distance(x, y))))(x, y, permutations, seed)


@dataclass(frozen=True)
class HyppoMMD:
    """hyppo's MMD test, whose kernel is exp(−|x − y|²/2σ²) for the pooled median distance σ.

    Its statistic is a correlation. Between samples of one size it ranks the permutations as MMD
    does, so its p-value and ours estimate the same number.

    Args:
        permuted: False gives hyppo's default, a χ² approximation in place of the permutations.
    """

    permuted: bool

    def __call__(self, x: Array, y: Array, permutations: int, seed: int) -> Row:
        try:
            from hyppo import ksample
        except ImportError:
            raise NotApplicable(f"hyppo is not installed: {EXTRA}") from None
        # hyppo 0.5 drops its `random_state` on the way, and shuffles by NumPy's global generator.
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of replications is low")
                _, pvalue = ksample.MMD().test(
                    x, y, reps=permutations, auto=not self.permuted, random_state=seed
                )
        finally:
            np.random.set_state(state)  # noqa: NPY002
        return {"pvalue": float(pvalue)}
