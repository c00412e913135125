"""Files known by their contents, and written so that none is cut short or the user's lost."""

import functools
import hashlib
import json
import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from kkl.errors import InputError

RECORD = ".kkl-files.json"

#: By path, the SHA-256 of a file, or None where there was no file. A pattern has its listing's.
Digests = dict[str, str | None]


class Folder:
    """A folder in which kkl replaces or removes only what it wrote, and nobody has edited since.

    It knows those files by their checksums, which it keeps in a hidden file among them.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._written = self._read_record()
        self._adopted: dict[str, list[str]] = {}

    @property
    def names(self) -> list[str]:
        """The files that kkl has written here. They may be gone or edited by now."""
        return list(self._written)

    def adopt(self, names: Iterable[str]) -> None:
        """Count these files as ours, as they are now."""
        for name in names:
            if Path(name).name == name and (self.path / name).is_file():
                self._adopted[name] = [checksum((self.path / name).read_bytes())]
        self._written = self._written | self._adopted

    def is_free(self, name: str) -> bool:
        """Whether writing `name` would lose nothing of the user's."""
        file = self.path / name
        if not (file.exists() or file.is_symlink()):
            return True
        return file.is_file() and checksum(file.read_bytes()) in self._written.get(name, [])

    def require_free(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.is_free(name):
                raise InputError(
                    f"{self.path / name} is not as kkl wrote it, and would be overwritten. "
                    "Move it, or choose another out=DIR"
                )

    def write(self, name: str, content: bytes) -> None:
        self.require_free([name])
        # Both versions count meanwhile, so that a kill cannot make either look like the user's.
        self._record(name, [*self._written.get(name, []), checksum(content)])
        write_atomically(self.path / name, content)
        self._record(name, [checksum(content)])

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are ours."""
        for name in [name for name in names if name in self._written]:
            if Path(name).name == name and self.is_free(name):
                (self.path / name).unlink(missing_ok=True)
            self._record(name, [])

    def _read_record(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads((self.path / RECORD).read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}

    def _record(self, name: str, checksums: list[str]) -> None:
        # Another `Folder` of this path may have written meanwhile.
        before = self._read_record()
        merged = before | self._adopted | {name: list(dict.fromkeys(checksums))}
        self._written, self._adopted = {key: sums for key, sums in merged.items() if sums}, {}
        if self._written == before:
            return
        lines = [
            f"{json.dumps(key)}: {json.dumps(sums)}" for key, sums in sorted(self._written.items())
        ]
        write_atomically(self.path / RECORD, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def checksum(content: bytes) -> str:
    # Git may check text out with Windows line ends.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def listing_digest(pattern: str) -> str:
    """Of the names that match `FOLDER/*.SUFFIX`."""
    names = sorted(file.name for file in Path(pattern).parent.glob(Path(pattern).name))
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()


def is_listing(path: str) -> bool:
    return Path(path).name.startswith("*")


def file_digest(path: str) -> str | None:
    # Unlike Path.is_file, this answers False for text that is too long to be a path.
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    status = Path(path).stat()
    return _digest_of_version(Path(path).resolve(), status.st_ctime_ns, status.st_size)


@functools.cache
def _digest_of_version(path: Path, _changed_at: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def are_unchanged(digests: Digests) -> bool:
    return all(
        (listing_digest if is_listing(path) else file_digest)(path) == digest
        for path, digest in digests.items()
    )


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
