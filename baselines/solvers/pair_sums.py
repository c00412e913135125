"""Sums Σ_j w_j k(x_i, y_j) and their gradients in x_i, over blocks of pairs that stay in cache.

A *field* holds such sums at n points: row 0 has the values, and the next d rows, if asked for,
the gradient. Memory is linear in the number of points.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeAlias

from torch import Tensor

# About 1 MB a matrix on a CPU. A GPU needs far larger pieces to hide its launches.
CPU_PAIRS = 2**17
GPU_PAIRS = 2**24


class Charges(NamedTuple):
    """The weights w of a sum, of either sign, and whether its gradient is wanted."""

    weights: Tensor
    gradient: bool = False

    def part(self, indices: slice) -> "Charges":
        return Charges(self.weights[indices], self.gradient)

    def zero_field(self, points: Tensor) -> Tensor:
        return points.new_zeros(1 + self.gradient * points.shape[1], len(points))


class Block(Protocol):
    """A symmetric function k, evaluated on all pairs of two small sets of points."""

    def at_x(self, on_y: Charges) -> Tensor:
        """The field at x of charges on y."""

    def at_y(self, on_x: Charges) -> Tensor:
        """The field at y of charges on x."""


Interaction: TypeAlias = Callable[[Tensor, Tensor], Block]


def tiles(x: Tensor, y: Tensor) -> Iterator[tuple[slice, slice]]:
    """Rows and columns that cover all pairs, in pieces of about equal size."""
    pairs = CPU_PAIRS if x.device.type == "cpu" else GPU_PAIRS
    row_slices = _slices(len(x), max(math.isqrt(pairs), pairs // len(y)))
    tallest = math.ceil(len(x) / len(row_slices))
    column_slices = _slices(len(y), pairs // tallest)
    return ((rows, columns) for rows in row_slices for columns in column_slices)


class Pairs:
    """A `Block` of any size. It evaluates k anew for each sum, unless `kept_tiles` hold it all."""

    def __init__(self, interaction: Interaction, x: Tensor, y: Tensor, kept_tiles: int = 1) -> None:
        self.interaction, self.x, self.y = interaction, x, y
        self.whole = interaction(x, y) if len(x) * len(y) <= kept_tiles * CPU_PAIRS else None

    def at_x(self, on_y: Charges) -> Tensor:
        if self.whole is not None:
            return self.whole.at_x(on_y)
        field = on_y.zero_field(self.x)
        for rows, columns, block in self._blocks():
            field[:, rows].add_(block.at_x(on_y.part(columns)))
        return field

    def at_y(self, on_x: Charges) -> Tensor:
        if self.whole is not None:
            return self.whole.at_y(on_x)
        return Pairs(self.interaction, self.y, self.x).at_x(on_x)

    def at_both(self, on_y: Charges, on_x: Charges) -> tuple[Tensor, Tensor]:
        """`at_x` and `at_y` from one evaluation of k."""
        if self.whole is not None:
            return self.whole.at_x(on_y), self.whole.at_y(on_x)
        at_x, at_y = on_y.zero_field(self.x), on_x.zero_field(self.y)
        for rows, columns, block in self._blocks():
            at_x[:, rows].add_(block.at_x(on_y.part(columns)))
            at_y[:, columns].add_(block.at_y(on_x.part(rows)))
        return at_x, at_y

    def _blocks(self) -> Iterator[tuple[slice, slice, Block]]:
        for rows, columns in tiles(self.x, self.y):
            yield rows, columns, self.interaction(self.x[rows], self.y[columns])


def own_field(interaction: Interaction, x: Tensor, charges: Charges) -> Tensor:
    """The field at x of charges on x. Each pair outside the diagonal tiles is evaluated once."""
    if len(x) ** 2 <= (CPU_PAIRS if x.device.type == "cpu" else GPU_PAIRS):
        return interaction(x, x).at_x(charges)
    first, second = _slices(len(x), math.ceil(len(x) / 2))
    on_first, on_second = charges.part(first), charges.part(second)
    at_first, at_second = Pairs(interaction, x[first], x[second]).at_both(on_second, on_first)
    field = charges.zero_field(x)
    field[:, first] = at_first + own_field(interaction, x[first], on_first)
    field[:, second] = at_second + own_field(interaction, x[second], on_second)
    return field


def _slices(count: int, longest: int) -> list[slice]:
    length = math.ceil(count / math.ceil(count / longest))
    return [slice(start, start + length) for start in range(0, count, length)]
