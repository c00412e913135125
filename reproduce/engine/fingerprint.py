"""A fingerprint of the code that a cell can reach, so that no stale result is reused."""

import functools
import hashlib
import importlib.metadata
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import kkl
from kkl.reproduce.user_code import modules as user_modules

# Code under these names only draws, so editing a figure recomputes nothing.
DRAWING = {"drawing", "report", "reports"}


def fingerprint(targets: Iterable[str]) -> str:
    """A hash of our own code, the user's modules that `targets` lead to, and the libraries."""
    modules, libraries = user_modules.reach(targets)
    parts = [_own_code().encode(), *(_library(top).encode() for top in libraries)]
    return _hash([*parts, *(module.name.encode() + b"\0" + module.source for module in modules)])


def computing_files() -> list[Path]:
    """Our own source, less what only draws."""
    root = Path(kkl.__file__).parent
    # In a checkout the last two are links, which rglob does not follow.
    files = {
        file for name in ("", "baselines", "reproduce") for file in (root / name).rglob("*.py")
    }
    return sorted(
        file for file in files if not DRAWING & {*file.relative_to(root).with_suffix("").parts}
    )


@functools.cache
def _own_code() -> str:
    """As it was when this process first asked, which is about when it was imported."""
    parts = [sys.version.encode(), *(file.read_bytes() for file in computing_files())]
    for requirement in importlib.metadata.requires("kkl") or []:
        if not re.search("extra == .(test|lint)", requirement):
            with suppress(importlib.metadata.PackageNotFoundError):
                name = re.split(r"[^\w.-]", requirement)[0]
                parts.append(_installed(importlib.metadata.distribution(name)))
    return _hash(parts)


@functools.cache
def _library(top: str) -> str:
    return _hash(map(_installed, user_modules.distributions(top)))


def _installed(distribution: importlib.metadata.Distribution) -> bytes:
    # RECORD holds a hash of each installed file, so another build of one version counts.
    return f"{distribution.version}{distribution.read_text('RECORD')}".encode()


def _hash(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
