"""Scores that see a cloud as a mixture: its modes' weights, means and covariances.

W₂ rewards shrinking the modes, and in many dimensions it prefers their bare centres to any sample.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kkl.laws import Array, GaussianMixture
from kkl.reproduce.problems.instances import Instance
from kkl.reproduce.scoring.optimal_transport import optimal_plan

# Modes that take more than this share of each other's mass cannot be fitted one by one.
MOST_OVERLAP = 0.01
# Above this dimension W₂ ranks a mixture's bare centres with its good samples, or ahead of them.
MOST_DIMENSIONS_FOR_W2 = 3
# A squared distance between normal laws is a difference of traces, with this relative error.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Modes:
    """A mixture of normal laws, whose modes each own the points at which they are likeliest."""

    law: GaussianMixture

    def owners(self, x: Array) -> NDArray[np.intp]:
        logs = np.array([component.log_density(x) for component in self.law.components])
        return np.asarray(np.argmax(logs + np.log(self.law.shares)[:, None], axis=0))

    def mixture_w2(self, x: Array) -> float:
        """Delon and Desolneux's distance between the law and the mixture fitted to x."""
        parts = self._parts(x).values()
        costs = np.array([self._squared_distances(part) for part in parts])
        weights = np.array([len(part) / len(x) for part in parts])
        return math.sqrt(np.vdot(optimal_plan(weights, self.law.shares, costs), costs))

    def spread(self, x: Array) -> float:
        """The modes' standard deviation over the true one, pooled over the particles."""
        parts = self._parts(x)
        ratios = [part.var(axis=0).sum() / self._variances[k] for k, part in parts.items()]
        pooled = np.average(ratios, weights=[len(part) for part in parts.values()])
        return math.sqrt(pooled) if pooled > ROUNDING**2 else 0.0

    @cached_property
    def _variances(self) -> Array:
        return np.array([np.trace(component.matrix) for component in self.law.components])

    def _parts(self, x: Array) -> dict[int, Array]:
        owners = self.owners(x)
        return {int(k): x[owners == k] for k in np.unique(owners)}

    def _squared_distances(self, part: Array) -> Array:
        """W₂² from the normal law with these points' moments to each component."""
        mean = part.mean(axis=0)
        factor = (part - mean) / math.sqrt(len(part))
        # The nuclear norm takes no root of a covariance, which is singular with few points.
        components = self.law.components
        shared = np.array([np.linalg.norm(factor @ one.factor, "nuc") for one in components])
        shifts = np.array([np.square(mean - one.centre).sum() for one in components])
        squares = shifts + np.square(factor).sum() + self._variances - 2 * shared
        return np.where(squares > ROUNDING * self._variances, squares, 0.0)


def modes_of(instance: Instance) -> Modes | None:
    """The target's modes, if it is a mixture of normal laws that hardly overlap."""
    if instance.mixture is None or instance.reference is None:
        return None
    modes, reference = Modes(instance.mixture), instance.reference
    overlap = reference.weights[modes.owners(reference.points) != reference.modes].sum()
    return modes if overlap <= MOST_OVERLAP else None


def ranking_metric(instance: Instance) -> str:
    """The metric that ranks and tunes flows on this instance."""
    is_high = instance.source.shape[1] > MOST_DIMENSIONS_FOR_W2
    return "mixture_w2" if is_high and modes_of(instance) else "w2"
