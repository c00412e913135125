"""The files that the user's code opens, directly or through a library."""

import functools
import hashlib
import importlib.util
import inspect
import os
import site
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path

import kkl
from kkl.reproduce.files import Digests, file_digest, listing_digest


class OpenedFiles:
    """What each module has read during a command, as it was when first opened.

    Not only during one cell: a module may load a file on import, or keep it for the next cell.
    """

    def __init__(self) -> None:
        self._read_by: dict[str, set[str]] = {}
        self._digests: Digests = {}
        self._written: set[str] = set()
        self._listed: set[Path] = set()

    def watch(self, module: str, path: Path, source: bytes) -> None:
        """Follow `module`. If it is imported late, it must still have this source."""
        self._read_by[module] = set()
        self._digests[_name(path)] = hashlib.sha256(source).hexdigest()

    def read_by(self, modules: Iterable[str]) -> Digests:
        paths = {path for module in modules for path in self._read_by.get(module, ())}
        return {path: self._digests[path] for path in sorted(paths - self._written)}

    def note(self, file: str | bytes | os.PathLike[str], flags: int) -> None:
        """Record an `open` for each followed module that is on the stack."""
        if not (readers := self._read_by.keys() & _calling_modules()):
            return
        path = Path(os.fsdecode(file)).absolute()
        if path.parent.name == "__pycache__" and path.suffix == ".pyc":
            path = Path(importlib.util.source_from_cache(path))
        if any(map(path.is_relative_to, _places_without_data())):
            return
        name, siblings = _name(path), _name(path.parent / f"*{path.suffix}")
        if flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_CREAT):
            self._written |= {name, siblings}
            return
        self._record(readers, name, file_digest)
        if path.parent in self._listed and path.suffix:
            self._record(readers, siblings, listing_digest)

    def note_listing(self, folder: str | bytes | os.PathLike[str]) -> None:
        """A module that lists a folder and reads a file there may want every file of that kind."""
        callers = takewhile(lambda name: name not in self._read_by, stack := _calling_modules())
        # Python lists folders too, in search of modules and their metadata.
        if self._read_by.keys() & stack and not any("importlib" in name for name in callers):
            self._listed.add(Path(os.fsdecode(folder)).absolute())

    def _record(self, readers: set[str], name: str, digest: Callable[[str], str | None]) -> None:
        for reader in readers:
            self._read_by[reader].add(name)
        if name not in self._digests:
            self._digests[name] = None  # Taking the digest opens the file too.
            self._digests[name] = digest(name)


def _name(path: Path) -> str:
    """Relative where it can be, so that a project that is moved or copied reads its own files."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _calling_modules() -> list[str]:
    """The modules on the stack from the innermost, but not a script that called the command."""
    names, frame = [], inspect.currentframe()
    while frame and (name := frame.f_globals.get("__name__", "")) != "kkl.reproduce.cli":
        names.append(name)
        frame = frame.f_back
    return names


@functools.cache
def _places_without_data() -> list[str]:
    code = [*kkl.__path__, *kkl.baselines.__path__, *kkl.reproduce.__path__]
    libraries = [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
    return [*code, *libraries, "/proc", "/sys", "/dev"]
