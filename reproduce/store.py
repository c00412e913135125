"""Stored results: one folder per experiment, holding CSV, NPZ and JSON and no code."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import BaseFileLock, FileLock
from numpy.typing import NDArray

from kkl.errors import InputError
from kkl.reproduce.files import Folder, checksum
from kkl.reproduce.spreadsheets import escape_formula, unescape_formula

FORMAT_VERSION = 1
ROWS, ARRAYS, CONFIG, PROVENANCE = "rows.csv", "arrays.npz", "config.json", "provenance.json"
FILES = (ROWS, ARRAYS, CONFIG, PROVENANCE)


@dataclass(frozen=True, repr=False)
class Results:
    """What one command computed for one experiment.

    Each row's `cell` names the cell that computed it; arrays are named `CELL/NAME`.

    Attributes:
        name: The experiment's name.
        rows: A DataFrame with a row for each run and checkpoint.
        arrays: Particle snapshots and other arrays.
        config: The settings. After a sweep, those that all its points share, and `sweep`.
        provenance: The command, commit, packages, hardware and time.
    """

    name: str
    rows: pd.DataFrame
    arrays: dict[str, NDArray[Any]]
    config: dict[str, Any]
    provenance: dict[str, Any]

    def __repr__(self) -> str:
        rows, columns = self.rows.shape
        counts = {"rows": rows, "columns": columns, "arrays": len(self.arrays)}
        if failed := self.provenance.get("failed_cells"):
            counts["failed_cells"] = failed
        return f"Results({self.name!r}, {', '.join(f'{k}={v}' for k, v in counts.items())})"

    @property
    def report(self) -> str:
        """The name of the report that draws these results."""
        return str(self.provenance["report"])

    @property
    def labels(self) -> list[str]:
        """The columns that say which cell a row is from, swept keys included."""
        return [name for name in self.provenance.get("labels", []) if name in self.rows]

    def arrays_of(self, cell: str) -> dict[str, NDArray[Any]]:
        """The arrays of one cell, under the names that it gave them.

        Args:
            cell: A value of the rows' column `cell`.
        """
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


def require_replaceable(path: Path) -> Folder:
    """The folder, unless a user's file has the name of one of ours. Damaged results are ours."""
    folder = Folder(path)
    _require_known_version(path)
    is_ours = (path / PROVENANCE).is_file() and b'"text_columns"' in (
        path / PROVENANCE
    ).read_bytes()
    folder.adopt(name for name in FILES if is_ours or name in folder.names)
    folder.require_free(FILES)
    return folder


def save(results: Results, directory: Path) -> Path:
    """Write `directory/NAME`. The provenance goes last, with the other files' checksums."""
    folder = require_replaceable(directory / results.name)
    arrays = io.BytesIO()
    named: dict[str, Any] = results.arrays
    np.savez_compressed(arrays, **named)
    rows = with_texts(_with_whole_numbers(results.rows), escape_formula)
    contents = {
        ROWS: rows.to_csv(index=False, lineterminator="\n").encode(),
        ARRAYS: arrays.getvalue(),
        CONFIG: _as_json(results.config),
    }
    contents[PROVENANCE] = _as_json(
        results.provenance
        | {
            "format_version": FORMAT_VERSION,
            "formulas_escaped": True,
            "text_columns": [
                name
                for name, column in rows.items()
                if pd.api.types.infer_dtype(column) == "string"
            ],
            "checksums": {name: checksum(content) for name, content in contents.items()},
        }
    )
    for name, content in contents.items():
        folder.write(name, content)
    return folder.path


def load(folder: str | PathLike[str]) -> Results:
    """Read one experiment's folder. Nothing that its config names is imported or run.

    Args:
        folder: Such as `results/three_rings`.
    """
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
    if provenance.get("formulas_escaped"):
        rows = with_texts(rows, unescape_formula)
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
    _require_known_version(folder)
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
    """Whether it holds our results, sound or damaged. One rows.csv may well be the user's."""
    return bool(_stated_version(folder)) or sum((folder / name).is_file() for name in FILES) >= 3


def load_rows(directory: str | PathLike[str]) -> pd.DataFrame:
    """The stored rows as one DataFrame.

    Args:
        directory: One experiment's folder, or the folder above several, which adds the column
            `experiment`.
    """
    stored = [load(folder) for folder in find(directory)]
    frames = [results.rows.assign(experiment=results.name) for results in stored]
    return pd.concat(frames, ignore_index=True)


def _stated_version(folder: Path) -> int | None:
    """Also of a provenance that is cut short."""
    file = folder / PROVENANCE
    stated = re.search(rb'"format_version": (\d+)', file.read_bytes()) if file.is_file() else None
    return int(stated[1]) if stated else None


def _require_known_version(folder: Path) -> None:
    if (version := _stated_version(folder) or 0) > FORMAT_VERSION:
        raise InputError(
            f"the results in {folder} have format version {version}, and this kkl reads up to "
            f"version {FORMAT_VERSION}. Upgrade kkl to read them."
        )


def with_texts(rows: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """`rows` with `change` applied to each heading and each text."""

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, str) else value

    rows = rows.copy()
    for name, column in rows.select_dtypes(["object", "string"]).items():
        rows[name] = column.map(changed).astype(column.dtype)
    return rows.rename(columns=changed)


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
    if checksum(content) != provenance["checksums"].get(name):
        raise _damaged(folder, f"{name} is not the file that was written")
    return content


def _damaged(folder: Path, how: str) -> InputError:
    return InputError(
        f"the results in {folder} are damaged: {how}. Run the command that made them again; "
        "cells in the cache are reused."
    )


def _as_json(data: object) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()
