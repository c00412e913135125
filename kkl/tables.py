"""Matching the columns of two tables by name: of files, and of any library's with `columns`."""

import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

from kkl.errors import InputError

Names: TypeAlias = Sequence[str] | None


def column_names(points: object) -> Names:
    """The names of a table's columns, or None for an array."""
    columns = getattr(points, "columns", None)
    return None if columns is None else [str(name) for name in columns]


def column_order(x: Names, y: Names) -> list[int] | None:
    """Where y has each column of x, or None if the columns go by position."""
    if x is None or y is None or list(x) == list(y):
        return None
    for ours, theirs in ((list(x), list(y)), (list(map(fold, x)), list(map(fold, y)))):
        if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            return [theirs.index(name) for name in ours]
    if set(ours).isdisjoint(theirs):
        return None
    raise InputError(
        f"x and y must have the same column names, each once, or none in common, got {x} and {y}. "
        "Select or rename the columns, or pass arrays to match them by position."
    )


def fold(name: str) -> str:
    """A name without the differences of case, spacing and Unicode form that do not count."""
    # An apostrophe is how a CSV file marks a name such as "=x" as text.
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("'")
