"""A fingerprint of the code that a cell can reach, so that no stale result is reused."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import json
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

_not_yet_loaded: dict[str, tuple[Path, bytes]] = {}


@functools.cache
def fingerprint(targets: frozenset[str]) -> str:
    """A hash of the modules that define the dotted names `targets`, and of all they import.

    Our modules and the user's count by their text, installed packages by their list of files.
    Imports are read from the source, so those inside functions count too. Reports import
    experiments and never the reverse, so a change to a plot changes no fingerprint.
    """
    digests: dict[str, str] = {}
    waiting = [_defining_module(target) for target in targets]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _examine(name)
            waiting += imports
    found = {name: digest for name, digest in digests.items() if digest}
    return hashlib.sha256(json.dumps(found, sort_keys=True).encode()).hexdigest()


def loaded_as_fingerprinted() -> bool:
    """False once a module was edited after its fingerprint was taken and before its import."""
    for name in _not_yet_loaded.keys() & sys.modules.keys():
        path, content = _not_yet_loaded[name]
        if path.read_bytes() != content:
            return False
        del _not_yet_loaded[name]
    return True


def _defining_module(target: str) -> str:
    while "." in target and not _is_library(target) and _find(target) is None:
        target = target.rpartition(".")[0]
    return target


@functools.cache
def _examine(name: str) -> tuple[str, list[str]]:
    """A module's digest, empty if there is no such module, and the modules that it brings in."""
    top = name.partition(".")[0]
    if _is_library(name):
        return (_library_digest(top), []) if name == top else ("", [top])
    spec = _find(name)
    if spec is None or spec.origin is None:
        return "", []
    path = Path(spec.origin)
    content = path.read_bytes()
    imports = list(_imports(content, spec)) if path.suffix == ".py" else []
    stub = path.with_suffix(".pyi")
    if top != "kkl":
        imports.append(name.rpartition(".")[0] or name)
    elif stub.is_file():
        # Our packages load their public names lazily, from the list in the stub.
        imports += _imports(stub.read_bytes(), spec)
    if name not in sys.modules:
        _not_yet_loaded[name] = (path, content)
    return hashlib.sha256(content).hexdigest(), imports


def _imports(source: bytes, spec: ModuleSpec) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (spec.parent or not node.level):
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), spec.parent
            )
            # Each name is a submodule, or else something that the module defines.
            yield from (_defining_module(f"{module}.{alias.name}") for alias in node.names)


@functools.cache
def _find(name: str) -> ModuleSpec | None:
    if parent_name := name.rpartition(".")[0]:
        parent = _find(parent_name)
        if parent is None or parent.submodule_search_locations is None:
            return None
    return importlib.util.find_spec(name)


def _is_library(name: str) -> bool:
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return True
    spec = _find(top)
    installed = spec and {"site-packages", "dist-packages"} & set(Path(spec.origin or "").parts)
    return top != "kkl" and bool(installed) and top in _distributions()


def _library_digest(top: str) -> str:
    if top in sys.stdlib_module_names:
        return sys.version
    # RECORD holds a hash of each installed file, so a reinstall under one version counts.
    owners = map(importlib.metadata.distribution, sorted(set(_distributions()[top])))
    listing = "".join(f"{owner.version}{owner.read_text('RECORD')}" for owner in owners)
    return hashlib.sha256(listing.encode()).hexdigest()


_distributions = functools.cache(importlib.metadata.packages_distributions)
