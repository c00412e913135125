"""The options that settle how a point file is read, and the refusals that name them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from kkl.errors import InputError, require_count, unknown
from kkl.numerics.memory import require_memory

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
#: A million points in a thousand dimensions.
MOST_NUMBERS = 10**9
#: In float64, as read and as stacked, with room for the reader's own buffers.
_BYTES_PER_NUMBER = 24
_COMMON_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "latin-1", "shift_jis", "gbk")
Decimal = Literal["point", "comma"]
ColumnKey = str | int


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader. A column is a name, or a position counted from 0."""

    columns: tuple[ColumnKey, ...] | ColumnKey | None = None
    ignore: tuple[ColumnKey, ...] | ColumnKey | None = None
    weights: ColumnKey | None = None
    counts: ColumnKey | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: Decimal | None = None
    skip_lines: tuple[int, ...] = ()
    encoding: str = "utf-8-sig"
    array: str | None = None

    def __post_init__(self) -> None:
        if self.weights is not None and self.counts is not None:
            raise InputError(
                f"a file has weights or counts, got weights={self.weights} and counts={self.counts}"
            )
        if self.delimiter not in (None, *DELIMITERS) and len(str(self.delimiter).encode()) != 1:
            raise unknown("delimiter", self.delimiter, [*DELIMITERS, "one ASCII character"])
        for line in self.skip_lines:
            require_count("a line in skip_lines", line)
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise unknown("encoding", self.encoding, _COMMON_ENCODINGS) from error


@dataclass(frozen=True)
class Request:
    """A file to read. On the command line its own options begin with `prefix`."""

    path: Path
    options: ReadOptions
    prefix: str = ""

    def refusal(self, cause: str, *settings: str) -> InputError:
        """An error with the file, the cause, and the options of which any one would settle it."""
        remedies = " or ".join(self.prefix + setting for setting in settings)
        return InputError(f"{self.path}: {cause}." + (f" Pass {remedies}." if settings else ""))


def require_room(path: Path, numbers: float) -> None:
    """Refuse a file of this many numbers before it is loaded, unless they fit."""
    remedy = "Save a random sample of its rows."
    if numbers > MOST_NUMBERS:
        raise InputError(
            f"{path}: a file may hold {MOST_NUMBERS:,} numbers, got about {numbers:,.0f}. {remedy}"
        )
    require_memory(_BYTES_PER_NUMBER * numbers, torch.device("cpu"), f"reading {path}", remedy)
