"""The lines of a text file, compressed or not, with those that hold no point set aside."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kkl.reproduce.own_data.reading.layout import Layout
from kkl.reproduce.own_data.reading.options import Request, require_room

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_EMPTY = r'[\s,;|"]*$'
# A spreadsheet's #N/A is a missing value, and #red a label.
_NO_POINT = re.compile(rf"\s*#+(\s|$|[-+.\d])|{_EMPTY}")
_HEAD_LINES, _BLOCK, _LONGEST_LINE = 100, 2**18, 2**24
# Beyond this size, text that was compressed by more than this factor is taken for a bomb.
_HARMLESS_BYTES, _MOST_COMPRESSION = 2**26, 200
_POINT, _HEADER, _ASKED, _ABOVE, _COMMENT, _BLANK = range(6)


def open_file(request: Request, mode: str = "rt") -> Any:
    opener = OPENERS.get(request.path.suffix.lower(), open)
    return opener(request.path, mode, encoding=request.options.encoding if mode == "rt" else None)


def read_head(request: Request) -> tuple[dict[int, str], dict[int, str]]:
    """By number, the first lines that may hold a title, a header or a point, and the comments."""
    head, comments, size = {}, {}, unpacked_size(request)
    with open_file(request) as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), start=1):
            if "\0" in line:
                raise UnicodeError
            if len(line) == _LONGEST_LINE:
                raise request.refusal(f"line {number} is longer than {_LONGEST_LINE:,} characters")
            if number in request.options.skip_lines:
                continue
            if not _NO_POINT.match(line):
                head[number] = line
            elif "#" in line:
                comments[number] = line
            if len(head) == _HEAD_LINES:
                break
    text = "".join(head.values())
    cells = sum(1 for _ in re.finditer(r"[^\s,;|]+", text[-_BLOCK:]))
    require_room(request.path, size * cells / max(1, len(text[-_BLOCK:])))
    return head, comments


def unpacked_size(request: Request) -> int:
    packed = request.path.stat().st_size
    if request.path.suffix.lower() not in OPENERS:
        return packed
    size = 0
    with open_file(request, "rb") as file:
        while block := file.read(_BLOCK):
            size += len(block)
            if size > max(_HARMLESS_BYTES, _MOST_COMPRESSION * packed):
                raise request.refusal(
                    f"unpacks to more than {_MOST_COMPRESSION} times its {packed:,} bytes. "
                    "If that is as it should be, unpack it first"
                )
    return size


class PointLines(io.TextIOBase):
    """What pandas reads: the file with the other lines emptied, so that all keep their numbers."""

    def __init__(self, file: io.TextIOBase, request: Request, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._asked = request.options.skip_lines
        # Among word vectors, "#" is a word.
        self._no_point = _NO_POINT if layout.words is None else re.compile(_EMPTY)
        self._kinds = bytearray()

    def read(self, size: int | None = -1, /) -> str:
        lines, first = self._file.readlines(_BLOCK), len(self._kinds) + 1
        kinds = dict.fromkeys(range(min(len(lines), self._layout.start - first)), _ABOVE)
        for k in compress(count(), map(self._no_point.match, lines)):
            kinds[k] = _COMMENT if "#" in lines[k] else _BLANK
        kinds[(self._layout.header_line or 0) - first] = _HEADER
        kinds |= {line - first: _ASKED for line in self._asked}
        self._kinds += bytes(len(lines))
        for k, kind in kinds.items():
            if 0 <= k < len(lines):
                lines[k], self._kinds[first - 1 + k] = "\n", kind
        return "".join(lines)

    def numbers(self, kind: int = _POINT) -> NDArray[np.intp]:
        return np.flatnonzero(np.frombuffer(self._kinds, dtype=np.uint8) == kind) + 1

    def __len__(self) -> int:
        return len(self._kinds)

    def notes(self, is_header_asked: bool) -> Iterator[str]:
        points, blank = self.numbers(), self.numbers(_BLANK)
        skipped = {
            "as asked": self.numbers(_ASKED),
            "as the header, as asked": self.numbers(_HEADER) if is_header_asked else blank[:0],
            "above the data": self.numbers(_ABOVE),
            "as a comment": self.numbers(_COMMENT),
            "as empty": blank[(points[0] < blank) & (blank < points[-1])],
        }
        for why, numbers in skipped.items():
            listed = ", ".join(map(str, numbers[:5]))
            if len(numbers) > 5:
                yield f"skipped {len(numbers):,} lines ({listed}, …) {why}"
            elif listed:
                yield f"skipped {'line' if len(numbers) == 1 else 'lines'} {listed} {why}"
