"""The cache of finished cells, keyed by everything that their numbers depend on."""

import hashlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock

from kkl.errors import InputError
from kkl.reproduce.cells import Cell, Output, specs_in, walk
from kkl.reproduce.engine.fingerprint import fingerprint
from kkl.reproduce.files import Digests, are_unchanged, file_digest, write_atomically

_RECORD, _ARRAY = "record", "array_"
_CHECKSUM_BYTES = 32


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
        return frozenset([self.function, *(spec["_target_"] for spec in specs_in(self.arguments))])

    def named_files(self) -> Digests:
        """The files that an argument names."""
        texts = sorted({text for text in walk(self.arguments) if isinstance(text, str)})
        return {text: digest for text in texts if (digest := file_digest(text))}

    def key(self) -> str:
        files, code = self.named_files(), fingerprint(self.targets())
        return digest([self.function, self.arguments, self.alone, files, code])


@dataclass(frozen=True)
class Finished:
    """A cell's output, what it cost, where it ran, and the files that the user's code opened."""

    output: Output
    cpu_seconds: float
    wall_seconds: float
    hardware: dict[str, Any]
    opened: Digests


@dataclass(frozen=True)
class Cache:
    """One folder per cell. Its result is a single file, which appears whole or not at all."""

    root: Path

    @property
    def progress_log(self) -> Path:
        return self.root / "progress.log"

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
        arrays: dict[str, Any] = {_RECORD: np.bytes_(to_json(record))}
        for name, array in finished.output.arrays.items():
            if np.asarray(array).dtype.hasobject:
                raise InputError(f"a cell's arrays must hold numbers, got objects in {name!r}")
            arrays[_ARRAY + name] = array
        archive = io.BytesIO()
        np.savez(archive, **arrays)
        # A zip file's own checksums leave out its directory.
        content = archive.getvalue()
        write_atomically(
            self.folder(key) / "result.npz", content + hashlib.sha256(content).digest()
        )

    def load(self, key: str) -> Finished | None:
        """The cell's result, or None if it is missing, damaged, or from files that have changed."""
        try:
            stored = (self.folder(key) / "result.npz").read_bytes()
        except FileNotFoundError:
            return None
        content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return None
        archive = dict(np.load(io.BytesIO(content), allow_pickle=False))
        record = json.loads(archive.pop(_RECORD).item())
        if not are_unchanged(record["opened"]):
            return None
        arrays = {name.removeprefix(_ARRAY): array for name, array in archive.items()}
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
