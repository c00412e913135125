"""PDF and LaTeX files, which git ignores under results/, and which no page links to.

A pull replaces the folder's record of checksums and leaves these files as they were, so that they
would pass for the user's. Their checksums are therefore also kept in a file that git ignores.
"""

import json
from collections.abc import Iterable

from kkl.reproduce.files import Folder, checksum, write_atomically

NOTE = ".kkl-exports.json"


def is_export(name: str) -> bool:
    return name.endswith((".pdf", ".tex"))


def adopt_exports(folder: Folder) -> set[str]:
    """Count those that were written here, and are not edited, as ours. Returns their names."""
    try:
        noted = dict(json.loads((folder.path / NOTE).read_bytes()))
    except (OSError, TypeError, ValueError):
        return set()
    present = _checksums(
        folder, (path.name for path in folder.path.iterdir() if path.name in noted)
    )
    ours = {name for name in present if present[name] == noted[name]}
    folder.adopt(ours)
    return ours


def note_exports(folder: Folder, written: Iterable[str]) -> None:
    if checksums := _checksums(folder, written):
        write_atomically(folder.path / NOTE, json.dumps(checksums, indent=2).encode())


def _checksums(folder: Folder, names: Iterable[str]) -> dict[str, str]:
    paths = (folder.path / name for name in sorted(filter(is_export, names)))
    return {path.name: checksum(path.read_bytes()) for path in paths if path.is_file()}
