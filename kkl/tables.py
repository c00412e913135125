"""Matching the columns of two tables by name, for pandas and any other library with `columns`."""

from typing import TypeAlias

from kkl.errors import InputError

Names: TypeAlias = list[str] | None


def column_names(points: object) -> Names:
    """The names of a table's columns, or None for an array."""
    columns = getattr(points, "columns", None)
    return None if columns is None else [str(name) for name in columns]


def column_order(x: Names, y: Names) -> list[int] | None:
    """Where y has each column of x, or None if the columns go by position."""
    if x is None or y is None or x == y:
        return None
    if sorted(x) == sorted(y) and len(set(x)) == len(x):
        return [y.index(name) for name in x]
    if _is_unnamed(x) or _is_unnamed(y):
        return None
    raise InputError(
        f"x and y must have the same column names, each once, got {x} and {y}. Select or rename "
        "the columns, or pass arrays to match them by position."
    )


def _is_unnamed(names: list[str]) -> bool:
    """Whether these are the numbers that a table made from an array gets."""
    return names == [str(index) for index in range(len(names))]
