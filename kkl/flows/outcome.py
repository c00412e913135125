"""What `kkl.flow` returns. pandas and matplotlib load only when a table or figure is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kkl.tables import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Flow:
    """The outcome of `kkl.flow`. Its clouds are tensors if the source was one, or else arrays.

    Attributes:
        x: The moved particles, in the source's shape.
        objective: Its value at every step from 0. An annealed one jumps between stages.
        path: The particles at `path_steps`, of shape (at most `snapshots`, n, d).
        path_steps: The steps that `path` holds.
        steps: The number of steps taken.
        evaluations: The number of gradients evaluated.
        reason: Why the flow stopped.
        source: The particles at the start.
        y: The target's points, of shape (m, d).
        y_weights: Their weights, which add up to 1.
        names: The source's column names if it was a table, or else None.
    """

    x: Any
    objective: NDArray[np.float64]
    path: Any
    path_steps: NDArray[np.int64]
    steps: int
    evaluations: int
    reason: str
    source: Any
    y: Any
    y_weights: Any
    names: Names

    def __repr__(self) -> str:
        return (
            f"Flow(shape={tuple(self.x.shape)}, steps={self.steps}, "
            f"objective={self.objective[-1]:.4g}, reason={self.reason!r})"
        )

    def to_frame(self) -> "DataFrame":
        """The course of the flow as a table.

        Returns:
            A DataFrame with a row for each step from 0, and the columns `step` and `objective`.
        """
        import pandas as pd

        return pd.DataFrame({"step": range(len(self.objective)), "objective": self.objective})

    def plot(self, axes: "Sequence[Axes] | None" = None) -> "Figure":
        """Draw the target, the start and the moved particles, and beside them the objective.

        Points on a line are drawn as histograms. Beyond two dimensions they are projected on
        the first two principal axes of the source and the target.

        Args:
            axes: Two matplotlib axes to draw on. By default a new figure is made, without pyplot.

        Returns:
            The figure, which a notebook shows and `savefig` writes.
        """
        from kkl.flows.drawing import plot_flow

        return plot_flow(self, axes)
