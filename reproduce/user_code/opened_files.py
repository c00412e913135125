"""The files that the user's code opens, directly or through a library."""

import functools
import hashlib
import importlib.util
import inspect
import os
import site
from collections.abc import Iterable
from pathlib import Path

import kkl
from kkl.reproduce.files import Digests, file_digest


class OpenedFiles:
    """What each module has read during a command, as it was when first opened.

    Not only during one cell: a module may load a file on import, or keep it for the next cell.
    """

    def __init__(self) -> None:
        self._read_by: dict[str, set[str]] = {}
        self._digests: Digests = {}
        self._written: set[str] = set()

    def watch(self, module: str, path: Path, source: bytes) -> None:
        """Follow `module`. If it is imported late, it must still have this source."""
        self._read_by[module] = set()
        self._digests[_name(path)] = hashlib.sha256(source).hexdigest()

    def read_by(self, modules: Iterable[str]) -> Digests:
        paths = {path for module in modules for path in self._read_by.get(module, ())}
        return {path: self._digests[path] for path in sorted(paths - self._written)}

    def note(self, file: str | bytes | os.PathLike[str], flags: int) -> None:
        """Record an `open` for each followed module that is on the stack."""
        if not (readers := _calling_modules() & self._read_by.keys()):
            return
        path = Path(os.fsdecode(file)).absolute()
        if path.parent.name == "__pycache__" and path.suffix == ".pyc":
            path = Path(importlib.util.source_from_cache(path))
        if any(map(path.is_relative_to, _places_without_data())):
            return
        name = _name(path)
        if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_CREAT):
            self._written.add(name)
            return
        for reader in readers:
            self._read_by[reader].add(name)
        if name not in self._digests:
            self._digests[name] = None  # Taking the digest opens the file too.
            self._digests[name] = file_digest(name)


def _name(path: Path) -> str:
    """Relative where it can be, so that a project that is moved or copied reads its own files."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _calling_modules() -> set[str]:
    """The modules on the stack, but not a script that called the command."""
    names, frame = set(), inspect.currentframe()
    while frame and (name := frame.f_globals.get("__name__", "")) != "kkl.reproduce.cli":
        names.add(name)
        frame = frame.f_back
    return names


@functools.cache
def _places_without_data() -> list[str]:
    code = [*kkl.__path__, *kkl.baselines.__path__, *kkl.reproduce.__path__]
    libraries = [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
    return [*code, *libraries, "/proc", "/sys", "/dev"]
