"""A file's contents as columns, before any is chosen as a coordinate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkl.laws import Array


@dataclass(frozen=True, eq=False)
class SheetColumn:
    position: int
    name: str | None  # None where the file names no column, and "" where it omits this name.
    cells: NDArray[Any]  # As in the file.
    values: Array  # NaN where a cell is not a number.

    @classmethod
    def of(cls, position: int, name: str | None, cells: NDArray[Any]) -> "SheetColumn":
        """True and False count as 1 and 0, and text as the number that it spells."""
        if cells.dtype.kind in "biuf":
            return cls(position, name, cells, cells.astype(np.float64, copy=False))
        values = pd.to_numeric(pd.Series(cells).astype(str), errors="coerce")
        return cls(position, name, cells, values.to_numpy(np.float64))

    @property
    def key(self) -> str:
        """What a user types to choose it."""
        return self.name or str(self.position)

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position} (counted from 0)"


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: list[SheetColumn]
    notes: list[str]  # All that was left out or assumed.
    lines: NDArray[np.intp] | None = None  # Each row's line in a text file.

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"row {row} (counted from 0)"
        return f"line {self.lines[row]} (data row {row + 1})"
