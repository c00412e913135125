"""Results without the paths of the machine that made them, so that they can be shared."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from kkl.reproduce.cells import walk

# The folders of an absolute path inside a sentence, such as an error message.
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=,])(?:/|[A-Za-z]:\\+)(?:[^\s'"/\\]+(?:/|\\+))+""")


class Shortener:
    """Writes a path from the working directory or, outside it, by the end that tells it apart.

    Args:
        data: JSON data that holds the paths which the user gave.
    """

    def __init__(self, data: Iterable[Any]) -> None:
        texts = {text for text in walk(list(data)) if isinstance(text, str)}
        paths = {text: PurePath(text) for text in texts if PurePath(text).is_absolute()}
        self._short = {text: _shortest(path, paths.values()) for text, path in paths.items()}
        # Inside a sentence, nothing else tells where a folder with a space in its name ends.
        self._short |= {f"{known}{os.sep}": "" for known in (Path.cwd(), Path.home()) if known.name}

    def __call__(self, data: Any) -> Any:
        """`data` with every text in it shortened."""
        if isinstance(data, Mapping):
            return {key: self(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self(item) for item in data]
        if not isinstance(data, str) or not {"/", "\\"} & set(data):
            return data
        for text in sorted(self._short, key=len, reverse=True):
            data = data.replace(text, self._short[text])
        return _FOLDERS.sub("", data)


def _shortest(path: PurePath, others: Iterable[PurePath]) -> str:
    if path.is_relative_to(Path.cwd()) and Path.cwd().name:
        return path.relative_to(Path.cwd()).as_posix()
    rivals = [other.parts for other in others if other != path]
    ends = (path.parts[-count:] for count in range(1, len(path.parts)))
    distinct = (end for end in ends if all(parts[-len(end) :] != end for parts in rivals))
    return "/".join(next(distinct, path.parts[1:] or path.parts))
