"""A file's contents as columns, before any is chosen as a coordinate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    name: str | None  # None where the file names no column, and "" where it omits this name.
    cells: Sequence[str] | NDArray[Any]  # As in the file.
    values: NDArray[np.float64]  # NaN where a cell is not a number.

    @property
    def key(self) -> str:
        """What a user types to choose it."""
        return self.name or str(self.position)

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position} (counted from 0)"


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: list[Column]
    notes: list[str]  # All that was left out or assumed.
    lines: Sequence[int] | None = None  # Each row's line in a text file.

    def place(self, row: int) -> str:
        if self.lines is None:
            return f"row {row} (counted from 0)"
        return f"line {self.lines[row]} (data row {row + 1})"
