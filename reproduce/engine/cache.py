"""The cache of finished cells, keyed by everything that their numbers depend on."""

import functools
import hashlib
import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock

from kkl.errors import InputError
from kkl.reproduce.cells import Cell, Output, walk
from kkl.reproduce.engine.fingerprint import fingerprint
from kkl.reproduce.files import write_atomically

_RECORD = "__record__"


@dataclass(frozen=True)
class Call:
    """A cell without its labels, as plain data that can travel to a worker."""

    function: str
    arguments: dict[str, Any]
    alone: bool = False

    @classmethod
    def of(cls, cell: Cell, alone: bool = False) -> "Call":
        function = f"{cell.compute.__module__}.{cell.compute.__qualname__}"
        if "<" in function:
            raise InputError(f"a cell's compute must be a module-level function, got {function}")
        return cls(function, json.loads(to_json(dict(sorted(cell.arguments.items())))), alone)

    def targets(self) -> frozenset[str]:
        """The dotted names of all the code that the call starts from."""
        specs = [node for node in walk(self.arguments) if isinstance(node, dict)]
        return frozenset(
            [self.function, *(spec["_target_"] for spec in specs if "_target_" in spec)]
        )

    def input_files(self) -> dict[str, str]:
        """The SHA-256 of each file that an argument names."""
        texts = {text for text in walk(self.arguments) if isinstance(text, str)}
        # Unlike Path.is_file, this answers False for text that is too long to be a path.
        paths = [text for text in sorted(texts) if os.path.isfile(text)]  # noqa: PTH113
        return {path: _file_digest(Path(path)) for path in paths}

    def key(self) -> str:
        code = fingerprint(self.targets())
        return digest([self.function, self.arguments, self.alone, self.input_files(), code])


@dataclass(frozen=True)
class Finished:
    """A cell's output, what it cost and where it ran."""

    output: Output
    cpu_seconds: float
    wall_seconds: float
    hardware: dict[str, Any]


@dataclass(frozen=True)
class Cache:
    """One folder per cell. Its result is a single file, which appears whole or not at all."""

    root: Path

    def folder(self, key: str) -> Path:
        return self.root / "cells" / key[:2] / key[2:32]

    def log(self, key: str) -> Path:
        return self.folder(key) / "log.txt"

    def lock(self, key: str) -> BaseFileLock:
        """Held while the cell is computed. The system frees it if its holder is killed."""
        self.folder(key).mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder(key) / "lock")

    def save(self, key: str, finished: Finished) -> None:
        record = vars(finished) | {"output": finished.output.rows}
        arrays: dict[str, Any] = {_RECORD: np.bytes_(to_json(record)), **finished.output.arrays}
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        write_atomically(self.folder(key) / "result.npz", content.getvalue())

    def load(self, key: str) -> Finished | None:
        """The cell's result, or None if it is missing or fails its checksums."""
        try:
            with (self.folder(key) / "result.npz").open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            record = json.loads(arrays.pop(_RECORD).item())
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
            return None
        return Finished(**record | {"output": Output(record["output"], arrays)})


def to_json(data: object) -> str:
    """JSON, with paths as text and NumPy's and torch's numbers as plain ones."""
    return json.dumps(data, default=_plain)


def digest(data: object) -> str:
    return hashlib.sha256(to_json(data).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"a cell's arguments and rows must be JSON data, got {value!r}")


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_of_version(path.resolve(), status.st_ctime_ns, status.st_size)


@functools.cache
def _digest_of_version(path: Path, _changed_at: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
