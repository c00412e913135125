"""The columns' units: one scaling for both files, and the columns that are drowned without it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kkl.laws import Array
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.reading.coordinates import some

# A column this many times narrower than another adds under 0.1% to a squared distance.
_DROWNED = 32
STANDARDISED = "Lengths are in standard deviations of each column, over the rows of both files."


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column's median and standard deviation over the rows of both files."""

    centre: Array
    spread: Array

    @classmethod
    def fit(cls, x: PointFile, y: PointFile) -> Self:
        weights = np.concatenate([_rows(x), _rows(y)])
        points, weights = np.concatenate([x.points, y.points])[weights > 0], weights[weights > 0]
        # A mean would follow a missing-value code, and cost the other rows their digits.
        centre, width = np.median(points, axis=0), np.ptp(points, axis=0)
        # Now a constant column is exactly 0, and no square can overflow.
        points -= centre
        points /= np.where(width > 0, width, 1)
        points -= weights @ points / weights.sum()
        variance = weights @ np.square(points, out=points) / weights.sum()
        return cls(centre, width * np.sqrt(variance))

    def apply(self, file: PointFile) -> PointFile:
        return replace(file, points=(file.points - self.centre) / self._unit)

    def undo(self, points: Array) -> Array:
        return points * self._unit + self.centre

    def drowned(self, names: tuple[str, ...] | None) -> list[str]:
        """A note on the columns that vary, but too little beside another to be seen."""
        labels = (
            [repr(name) for name in names] if names else list(map(str, range(len(self.spread))))
        )
        narrow = np.flatnonzero((self.spread > 0) & (_DROWNED * self.spread < self.spread.max()))
        if len(narrow) == 0:
            return []
        listed, widest = some([labels[k] for k in narrow]), labels[self.spread.argmax()]
        return [
            f"{'Column' if len(narrow) == 1 else 'Columns'} {listed}: drowned by column {widest}, "
            f"which varies at least {self.spread.max() / self.spread[narrow].max():,.0f} times as "
            "much, so a difference there goes unseen. standardise=true gives all one scale."
        ]

    @property
    def _unit(self) -> Array:
        return np.where(self.spread > 0, self.spread, 1)


def _rows(file: PointFile) -> Array:
    """How many rows each point stands for. Weights share out the file's own number of rows."""
    if file.weights is None:
        return np.ones(len(file.points))
    if file.counted:
        return file.weights
    shares = file.weights / file.weights.max()
    rows: Array = shares * (np.count_nonzero(shares) / shares.sum())
    return rows
