"""Stored results: one folder per experiment, holding CSV, NPZ and JSON and no code."""

import hashlib
import io
import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import BaseFileLock, FileLock
from numpy.typing import NDArray

from kkl.errors import InputError
from kkl.reproduce.files import write_atomically

FORMAT_VERSION = 1
ROWS, ARRAYS, CONFIG, PROVENANCE = "rows.csv", "arrays.npz", "config.json", "provenance.json"


@dataclass(frozen=True)
class Results:
    """What one command computed for one experiment.

    Each row's `cell` names the cell that computed it; arrays are named `CELL/NAME`.
    After a sweep, `config` has the keys that all its points share, and `sweep`.
    """

    name: str
    rows: pd.DataFrame
    arrays: dict[str, NDArray[Any]]
    config: dict[str, Any]
    provenance: dict[str, Any]

    @property
    def report(self) -> str:
        """The name of the report that draws these results."""
        return str(self.provenance["report"])

    @property
    def labels(self) -> list[str]:
        """The columns that say which cell a row is from, swept keys included."""
        return [name for name in self.provenance.get("labels", []) if name in self.rows]

    def arrays_of(self, cell: str) -> dict[str, NDArray[Any]]:
        """The arrays of one cell, under the names that it gave them."""
        return {
            name.removeprefix(f"{cell}/"): array
            for name, array in self.arrays.items()
            if name.startswith(f"{cell}/")
        }

    def points(self) -> dict[str, "Results"]:
        """Each point of a sweep as if it had run alone, by its overrides: "alpha=0.1 n=60".

        Results that are no sweep have the one point "".
        """
        if "sweep" not in self.config:
            return {"": self}
        sweep = self.config["sweep"]
        own_columns = self.rows.drop(columns=sweep["columns"])
        return {
            point["label"]: replace(
                self,
                rows=own_columns.iloc[_positions(point["rows"])].reset_index(drop=True),
                config=point["config"],
            )
            for point in sweep["points"]
        }


def _positions(spans: list[list[int]]) -> list[int]:
    return [position for start, stop in spans for position in range(start, stop)]


def lock(directory: Path) -> BaseFileLock:
    """Held to write or draw the experiments in `directory`, so that two commands take turns."""
    return FileLock(directory / ".kkl.lock")


def save(results: Results, directory: Path) -> Path:
    """Write `directory/NAME`. The provenance goes last, with the other files' checksums."""
    folder = directory / results.name
    arrays = io.BytesIO()
    np.savez_compressed(arrays, allow_pickle=False, **results.arrays)
    contents = {
        ROWS: _with_whole_numbers(results.rows).to_csv(index=False, lineterminator="\n").encode(),
        ARRAYS: arrays.getvalue(),
        CONFIG: _as_json(results.config),
    }
    contents[PROVENANCE] = _as_json(
        results.provenance
        | {
            "format_version": FORMAT_VERSION,
            "text_columns": [
                name
                for name, column in results.rows.items()
                if pd.api.types.infer_dtype(column) == "string"
            ],
            "checksums": {name: _checksum(content) for name, content in contents.items()},
        }
    )
    for name, content in contents.items():
        write_atomically(folder / name, content)
    return folder


def load(folder: str | PathLike[str]) -> Results:
    """Read one experiment's folder. Nothing that its config names is imported or run."""
    folder = Path(folder)
    provenance = load_provenance(folder)
    contents = {name: _read_intact(folder, name, provenance) for name in (ROWS, ARRAYS, CONFIG)}
    rows = pd.read_csv(
        io.BytesIO(contents[ROWS]),
        dtype=dict.fromkeys(provenance["text_columns"], "str"),
        # A method called "NA" or "None" keeps its name.
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    with np.load(io.BytesIO(contents[ARRAYS]), allow_pickle=False) as arrays:
        name = folder.resolve().name
        return Results(name, rows, dict(arrays), json.loads(contents[CONFIG]), provenance)


def load_provenance(folder: Path) -> dict[str, Any]:
    try:
        provenance = json.loads((folder / PROVENANCE).read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(folder, f"{PROVENANCE} cannot be read ({error})") from error
    version = provenance.get("format_version") if isinstance(provenance, dict) else None
    if not isinstance(version, int):
        raise _damaged(folder, f"{PROVENANCE} has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the results in {folder} have format version {version}, and this kkl reads up to "
            f"version {FORMAT_VERSION}. Upgrade kkl to read them."
        )
    for key, kind in (("checksums", dict), ("text_columns", list), ("report", str)):
        if not isinstance(provenance.get(key), kind):
            raise _damaged(folder, f"{PROVENANCE} has no {key}")
    return dict(provenance)


def find(directory: str | PathLike[str]) -> list[Path]:
    """The folders of results at `directory`: itself, or those directly inside it."""
    directory = Path(directory)
    if holds_results(directory):
        return [directory]
    folders = sorted(folder for folder in directory.glob("*") if holds_results(folder))
    if not folders:
        raise InputError(f"expected stored results ({ROWS}) in or under {directory}, found none")
    return folders


def holds_results(folder: Path) -> bool:
    return (folder / ROWS).is_file() or (folder / PROVENANCE).is_file()


def load_rows(directory: str | PathLike[str]) -> pd.DataFrame:
    """The rows of one experiment's folder, or of all under `directory`, by `experiment`."""
    stored = [load(folder) for folder in find(directory)]
    frames = [results.rows.assign(experiment=results.name) for results in stored]
    return pd.concat(frames, ignore_index=True)


def _with_whole_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """A gap in a column turns its integers into floats. Write step 3 as 3, not 3.0."""
    whole = [
        name
        for name, column in rows.select_dtypes("float").items()
        if column.hasnans
        and all(value % 1 == 0 and abs(value) < 2**53 for value in column.dropna())
    ]
    return rows.astype(dict.fromkeys(whole, "Int64"))


def _read_intact(folder: Path, name: str, provenance: dict[str, Any]) -> bytes:
    if not (folder / name).is_file():
        raise _damaged(folder, f"{name} is missing")
    content = (folder / name).read_bytes()
    if _checksum(content) != provenance["checksums"].get(name):
        raise _damaged(folder, f"{name} is not the file that was written")
    return content


def _damaged(folder: Path, how: str) -> InputError:
    return InputError(
        f"the results in {folder} are damaged: {how}. Run the command that made them again; "
        "cells in the cache are reused."
    )


def _checksum(content: bytes) -> str:
    # Git may check text out with Windows line ends.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _as_json(data: object) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()
