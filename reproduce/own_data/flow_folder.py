"""Where `kkl flow` writes, so that it replaces only an earlier result that it should."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from kkl.errors import InputError
from kkl.reproduce.files import Folder, file_digest
from kkl.reproduce.own_data.reading.lines import OPENERS

INPUTS = "inputs.json"
OUTPUTS = (
    INPUTS,
    "moved.csv",
    "moved.npy",
    "curve.csv",
    "curve.png",
    "curve.pdf",
    "snapshots.png",
    "snapshots.pdf",
    "animation.gif",
)


def describe_inputs(source: Path, target: Path) -> bytes:
    """The content of inputs.json. It has the files' names and checksums, and not their folders."""
    files = {"source": source, "target": target}
    record = {k: {"name": path.name, "sha256": file_digest(str(path))} for k, path in files.items()}
    return f"{json.dumps(record, indent=2)}\n".encode()


def choose_folder(out: str | None, paths: Sequence[Path], inputs: bytes) -> Folder:
    """`out`, or else the first of SOURCE_to_TARGET, SOURCE_to_TARGET_2, … with no other result."""
    if out:
        path = Path(out).expanduser()
    else:
        name = "_to_".join(map(stem, paths))
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        path = next(Path("outputs", one) for one in names if _is_for(Path("outputs", one), inputs))
    for output in (path / name for name in OUTPUTS):
        if output.exists() and any(map(output.samefile, paths)):
            raise InputError(
                f"{output} is an input, and would be overwritten. Pass another out=DIR"
            )
    folder = Folder(path)
    folder.require_free(OUTPUTS)
    return folder


def _is_for(path: Path, inputs: bytes) -> bool:
    """Whether this folder holds no result, or that of the same files."""
    if (path / INPUTS).is_file():
        return (path / INPUTS).read_bytes() == inputs
    return not path.is_file() and not any((path / name).exists() for name in OUTPUTS)


def stem(path: Path) -> str:
    """The name of a file without its endings."""
    return Path(path.stem).stem if path.suffix.lower() in OPENERS else path.stem
