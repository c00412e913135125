"""The user's own modules: found beside their conf/, and read afresh by every command.

Python keeps a module for the life of the process, and trusts a compiled copy whose source has the
same size and time. Either would run old code under the cache key of the new.
"""

import ast
import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from kkl.errors import InputError
from kkl.reproduce.files import Digests
from kkl.reproduce.user_code.opened_files import OpenedFiles


@dataclass(frozen=True)
class Module:
    """A module of the user's, with its source as it was before its import."""

    name: str
    path: Path
    source: bytes
    imports: tuple[str, ...]


@dataclass
class _Session:
    directories: list[str]
    modules: dict[str, Module | None] = field(default_factory=dict)
    set_aside: dict[str, ModuleType] = field(default_factory=dict)
    opened: OpenedFiles = field(default_factory=OpenedFiles)


_sessions: list[_Session] = []


@contextmanager
def importable(directories: Iterable[Path | str]) -> Iterator[None]:
    """Let a command import from `directories`, and leave the process's modules as they were."""
    if _sessions:
        yield  # A worker inside the command's own process.
        return
    session = _Session([str(Path(directory).absolute()) for directory in directories])
    before, loaded = list(sys.path), set(sys.modules)
    # They go last, so that a user's random.py cannot break our imports.
    sys.path += [entry for entry in dict.fromkeys(session.directories) if entry not in before]
    importlib.invalidate_caches()
    _sessions.append(session)
    try:
        yield
    finally:
        _sessions.pop()
        opened = {str(Path(path).absolute()) for path in session.opened.read_by(session.modules)}
        for name in sys.modules.keys() - (loaded - session.set_aside.keys()):
            # Those loaded through importlib are known only by their files.
            path = inspect.getattr_static(sys.modules[name], "__file__", None)
            if session.modules.get(name) or (path in opened and not is_library(name.split(".")[0])):
                _unload(name, Path(str(path)))
        sys.path[:] = before
        sys.modules.update(session.set_aside)


def nearby_modules() -> list[str]:
    directories = _sessions[-1].directories if _sessions else []
    return ["kkl", *{module.name for module in pkgutil.iter_modules(directories)} - {"kkl"}]


def opened_files(targets: Iterable[str]) -> Digests:
    """The files that the user's modules behind these dotted names have read during the command."""
    names = [module.name for module in reach(targets)[0]]
    return _sessions[-1].opened.read_by(names) if _sessions else {}


def prepare(target: str) -> None:
    """Make sure that importing the dotted name `target` runs the source that is on disk now."""
    if _sessions:
        reach([target])


def reach(targets: Iterable[str]) -> tuple[list[Module], list[str]]:
    """The user's modules that dotted names lead to, and the libraries that those import.

    Imports are read from the source, so those inside functions count too.
    """
    modules: dict[str, Module] = {}
    libraries, seen, waiting = set(), {"", "kkl"}, list(targets)
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top == "kkl":
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if is_library(top):
            libraries.add(top)
        elif module := _module(name):
            modules[name] = module
            waiting += module.imports
    return [modules[name] for name in sorted(modules)], sorted(libraries)


def is_library(top: str) -> bool:
    """Whether an installer put this top-level module where it is."""
    if top in sys.stdlib_module_names:
        return True
    if not (owners := distributions(top)) or (spec := _find(top)) is None:
        return False
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or [""])))
    # An editable install has a RECORD too, but its code lies elsewhere.
    return bool({"site-packages", "dist-packages"} & set(place.parts)) or any(
        owner.read_text("RECORD") and place.is_relative_to(str(owner.locate_file("")))
        for owner in owners
    )


def distributions(top: str) -> list[importlib.metadata.Distribution]:
    names = sorted(set(_distribution_names(tuple(sys.path)).get(top, [])))
    return [importlib.metadata.distribution(name) for name in names]


@functools.cache
def _distribution_names(_search_path: tuple[str, ...]) -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


def _module(name: str) -> Module | None:
    if not _sessions:
        return _read(name)
    session = _sessions[-1]
    if name not in session.modules:
        module = session.modules[name] = _read(name)
        if module:
            _listen_for_opens()
            session.opened.watch(name, module.path, module.source)
            if previous := _unload(name, module.path):
                session.set_aside[name] = previous
    return session.modules[name]


@functools.cache
def _listen_for_opens() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _sessions and not isinstance(arguments[0], int):
            _sessions[-1].opened.note(arguments[0], arguments[2])
        elif (
            event in ("os.listdir", "os.scandir")
            and _sessions
            and not isinstance(arguments[0], int)
        ):
            _sessions[-1].opened.note_listing(arguments[0] or ".")

    sys.addaudithook(hook)  # Python has no way to remove it, so it idles between commands.


def _unload(name: str, path: Path) -> ModuleType | None:
    """Make the next import of a module read its source. Returns the module, if it was loaded."""
    if name == "__main__" or path.suffix != ".py":
        return None
    with suppress(OSError):
        Path(importlib.util.cache_from_source(path)).unlink()
    return sys.modules.pop(name, None)


def _read(name: str) -> Module | None:
    spec = _find(name)
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin)
    source = path.read_bytes()
    try:
        tree = ast.parse(source if path.suffix == ".py" else b"", str(path))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return Module(name, path, source, tuple(_imports(tree, spec.parent or "")))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _find(name: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, it imports no parent package."""
    if name == "__main__":
        if (script := getattr(sys.modules[name], "__file__", None)) is None:
            raise InputError(
                "code that a config names must lie in a file, not in a notebook's cell"
            )
        return importlib.util.spec_from_file_location(name, script)
    if not (parent_name := name.rpartition(".")[0]):
        return importlib.util.find_spec(name)
    parent = _find(parent_name)
    places = parent and parent.submodule_search_locations
    # By its last name alone, since a namespace package would look its parent up in sys.modules.
    spec = PathFinder.find_spec(name.rpartition(".")[2], list(places)) if places else None
    if spec is not None:
        spec.name = name
    return spec
