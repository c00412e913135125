"""Scores of a cloud of particles against a problem's target."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import ot
import torch
from scipy.spatial import KDTree

from kkl.baselines import Energy
from kkl.errors import InputError
from kkl.laws import Array
from kkl.reproduce.problems.instances import Instance, Reference
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.seeds import generator

Metric = Callable[[Array], float]

SLICES = 32
STRAY_QUANTILE = 0.99


class Metrics:
    """The chosen metrics for one instance. Each is a method below, and lower is better for all.

    A name ending in `_fitted` is measured to the points that the flow saw, as in the paper, and
    rewards memorising them. The others are measured to the independent reference, and are NaN
    where the instance has none.
    """

    FITTED = ("w2_fitted", "w1_fitted", "sliced_w2_fitted")
    NAMES = ("w2", "w1", "energy", "stray_share", "mode_weight_error", *FITTED)

    def __init__(self, names: Sequence[str], instance: Instance) -> None:
        require_metrics(names)
        self.names = names
        self.instance = instance
        self.y = instance.target.points.numpy(force=True)
        self.y_weights = instance.target.weights.numpy(force=True)

    def __call__(self, x: Array) -> dict[str, float]:
        known = self.FITTED if self.instance.reference is None else self.NAMES
        return {name: getattr(self, name)(x) if name in known else math.nan for name in self.names}

    def w2(self, x: Array) -> float:
        return wasserstein(x, self._reference.points, 2, y_weights=self._reference.weights)

    def w1(self, x: Array) -> float:
        return wasserstein(x, self._reference.points, 1, y_weights=self._reference.weights)

    def w2_fitted(self, x: Array) -> float:
        return wasserstein(x, self.y, 2, y_weights=self.y_weights)

    def w1_fitted(self, x: Array) -> float:
        return wasserstein(x, self.y, 1, y_weights=self.y_weights)

    def sliced_w2_fitted(self, x: Array) -> float:
        """The root mean square of W2 between projections on 32 fixed directions.

        It is a lower bound on W2, often far below it, that costs only a sort per direction.
        """
        squares = [
            ot.wasserstein_1d(x @ direction, self.y @ direction, v_weights=self.y_weights, p=2)
            for direction in self._directions
        ]
        return math.sqrt(np.mean(squares))

    def energy(self, x: Array) -> float:
        """The energy distance 2 E|x − y| − E|x − x′| − E|y − y′|."""
        return self._energy(x)

    def stray_share(self, x: Array) -> float:
        """The share of particles that are far from every reference point.

        Far means beyond the resolution of n points: the distance within which 99% of the
        reference has a point of a true sample.
        """
        return float(np.mean(self._tree.query(x)[0] > self._resolution))

    def mode_weight_error(self, x: Array) -> float:
        """The total variation between the components' shares and the particles' shares of them.

        A particle belongs to the component of its nearest reference point. NaN without components.
        """
        modes = self._reference.modes
        shares = np.bincount(modes, self._reference.weights)
        if len(shares) == 1:
            return math.nan
        found = np.bincount(modes[self._tree.query(x)[1]], minlength=len(shares)) / len(x)
        # Exact shares score 0, not the rounding error of a sum of weights.
        return round(float(np.abs(found - shares).sum() / 2), 12)

    @property
    def _reference(self) -> Reference:
        assert self.instance.reference is not None
        return self.instance.reference

    @cached_property
    def _energy(self) -> Metric:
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
        if name not in Metrics.NAMES:
            raise InputError(f"a metric must be one of {', '.join(Metrics.NAMES)}, got {name!r}")
