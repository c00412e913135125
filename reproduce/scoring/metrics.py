"""Scores of a cloud of particles against a problem's target."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import ot
import torch
from scipy.spatial import KDTree

from kkl.baselines import Energy
from kkl.errors import InputError, unknown
from kkl.laws import Array
from kkl.reproduce.problems.instances import Instance, Reference
from kkl.reproduce.scoring.mixtures import Modes, modes_of
from kkl.reproduce.scoring.optimal_transport import MOST_PAIRS, wasserstein
from kkl.reproduce.seeds import generator

SLICES = 32
STRAY_QUANTILE = 0.99
_TO_REFERENCE = "measured to an independent reference sample of the target"
_TO_TARGET = "measured to the points that the flow saw"

Measure = TypeVar("Measure", bound=Callable[..., float])


@dataclass(frozen=True)
class Metric:
    """What reports say of a metric. Lower is better for all but `mode_spread`.

    Args:
        fitted: it is measured to the points that the flow saw, as in the paper, and so rewards
            memorising them. The others are measured to the reference, and are NaN without one.
        exact_transport: it solves a transport problem, whose size is limited.
        of_modes: it is NaN unless the target is a mixture.
    """

    label: str
    meaning: str
    fitted: bool = False
    exact_transport: bool = False
    of_modes: bool = False

    def __call__(self, measure: Measure) -> Measure:
        METRICS[measure.__name__] = self
        return measure


METRICS: dict[str, Metric] = {}


class Metrics:
    """The chosen metrics for one instance.

    A new metric is one more method here. Of those in a run, the first here ranks the methods,
    unless the rows name another in `ranked_by`.
    """

    def __init__(self, names: Sequence[str], instance: Instance) -> None:
        require_metrics(names)
        self.names = names
        self.instance = instance
        self.y = instance.target.points.numpy(force=True)
        self.y_weights = instance.target.weights.numpy(force=True)

    def __call__(self, x: Array) -> dict[str, float]:
        has_reference = self.instance.reference is not None
        return {
            name: getattr(self, name)(x) if has_reference or METRICS[name].fitted else math.nan
            for name in self.names
        }

    @Metric("W₂", _TO_REFERENCE, exact_transport=True)
    def w2(self, x: Array) -> float:
        return wasserstein(x, self._reference.points, 2, y_weights=self._reference.weights)

    @Metric("fitted W₂", _TO_TARGET, fitted=True, exact_transport=True)
    def w2_fitted(self, x: Array) -> float:
        return wasserstein(x, self.y, 2, y_weights=self.y_weights)

    @Metric("sliced W₂", "a lower bound on W₂ to the points that the flow saw", fitted=True)
    def sliced_w2_fitted(self, x: Array) -> float:
        """The root mean square of W2 between projections on 32 fixed directions.

        It is often far below W2, and costs only a sort per direction.
        """
        squares = [
            ot.wasserstein_1d(x @ direction, self.y @ direction, v_weights=self.y_weights, p=2)
            for direction in self._directions
        ]
        return math.sqrt(np.mean(squares))

    @Metric("energy distance", _TO_REFERENCE)
    def energy(self, x: Array) -> float:
        """2 E|x − y| − E|x − x′| − E|y − y′|."""
        return self._energy(x)

    @Metric("W₁", _TO_REFERENCE, exact_transport=True)
    def w1(self, x: Array) -> float:
        return wasserstein(x, self._reference.points, 1, y_weights=self._reference.weights)

    @Metric("fitted W₁", _TO_TARGET, fitted=True, exact_transport=True)
    def w1_fitted(self, x: Array) -> float:
        return wasserstein(x, self.y, 1, y_weights=self.y_weights)

    @Metric(
        "mixture W₂",
        "the distance between a mixture of normal laws and the one fitted to the particles",
        of_modes=True,
    )
    def mixture_w2(self, x: Array) -> float:
        return self._modes.mixture_w2(x) if self._modes else math.nan

    @Metric("stray share", "the share of particles that are far from every reference point")
    def stray_share(self, x: Array) -> float:
        """Far is the distance within which 99% of the reference has a point of a true sample."""
        return float(np.mean(self._tree.query(x)[0] > self._resolution))

    @Metric(
        "mode weight error",
        "the total variation between a mixture's weights and the particles' shares of its modes",
        of_modes=True,
    )
    def mode_weight_error(self, x: Array) -> float:
        """A particle belongs to the mode of its nearest reference point. NaN for one mode."""
        modes = self._reference.modes
        shares = np.bincount(modes, self._reference.weights)
        if len(shares) == 1:
            return math.nan
        found = np.bincount(modes[self._tree.query(x)[1]], minlength=len(shares)) / len(x)
        # Exact shares score 0, not the rounding error of a sum of weights.
        return round(float(np.abs(found - shares).sum() / 2), 12)

    @Metric("mode spread", "the modes' standard deviation over the true one", of_modes=True)
    def mode_spread(self, x: Array) -> float:
        return self._modes.spread(x) if self._modes else math.nan

    @cached_property
    def _modes(self) -> Modes | None:
        return modes_of(self.instance)

    @property
    def _reference(self) -> Reference:
        assert self.instance.reference is not None
        return self.instance.reference

    @cached_property
    def _energy(self) -> Callable[[Array], float]:
        objective = Energy().bind(self._reference.points, self._reference.weights)
        return lambda x: objective.value_and_gradient(torch.as_tensor(x))[0]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._reference.points)

    @cached_property
    def _resolution(self) -> float:
        gaps = KDTree(self.instance.true_sample).query(self._reference.points)[0]
        return float(np.quantile(gaps, STRAY_QUANTILE))

    @cached_property
    def _directions(self) -> Array:
        directions = generator(0, "slices").standard_normal((SLICES, self.y.shape[1]))
        unit: Array = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        return unit


def require_metrics(names: Sequence[str]) -> None:
    for name in names:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)


def require_affordable(names: Sequence[str], n: int, m: int, reference: int) -> None:
    """Refuse a metric that is out of reach for n particles, m target and `reference` points."""
    for name in names:
        others = m if METRICS[name].fitted else reference
        if METRICS[name].exact_transport and n * others > MOST_PAIRS:
            raise InputError(
                f"the metric {name} is exact, and limited to {MOST_PAIRS:,} pairs of points, got "
                f"{n:,} × {others:,}. Use fewer points, or metrics=[sliced_w2_fitted]"
            )
