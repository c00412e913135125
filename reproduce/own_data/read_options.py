"""The options that settle how a point file is read, and the refusals that name them."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kkl.errors import InputError, require_count

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
Decimal = Literal["point", "comma"]
ColumnKey = str | int


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader. A column is a name, or a position counted from 0."""

    columns: tuple[ColumnKey, ...] | ColumnKey | None = None
    ignore: tuple[ColumnKey, ...] | ColumnKey | None = None
    weights: ColumnKey | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: Decimal | None = None
    skip_lines: tuple[int, ...] = ()
    encoding: str = "utf-8-sig"
    array: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter not in (None, *DELIMITERS) and len(self.delimiter or "") != 1:
            raise InputError(
                f"delimiter must be one character or one of {', '.join(DELIMITERS)}, "
                f"got {self.delimiter!r}"
            )
        for line in self.skip_lines:
            require_count("a line in skip_lines", line)
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise InputError(
                f"encoding must be one that Python knows, such as cp1252, got {self.encoding!r}"
            ) from error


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
