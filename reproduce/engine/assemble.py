"""Compiling an experiment's cells, from one point or a whole sweep, into its results."""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from kkl.reproduce.cells import Config
from kkl.reproduce.config.command import Override
from kkl.reproduce.engine.cache import Finished, to_json
from kkl.reproduce.engine.plan import Point
from kkl.reproduce.engine.portable import Shortener
from kkl.reproduce.engine.provenance import software
from kkl.reproduce.files import is_listing
from kkl.reproduce.store import Results, with_texts


def assemble(
    points: Sequence[Point],
    finished: Mapping[str, Finished],
    failures: Mapping[str, str],
    command: Sequence[str],
    description: str,
) -> Results:
    """`finished` and `failures` hold each cell's result or reason, by its key."""
    frames = [_rows(point, finished, failures) for point in points]
    rows, settings = (frames[0], points[0].config) if len(points) == 1 else _merge(points, frames)
    cells = [cell for point in points for cell in point.cells]
    arrays = {
        f"{cell.id}/{name}": array
        for cell in cells
        if cell.key in finished
        for name, array in finished[cell.key].output.arrays.items()
    }
    calls = {cell.key: cell.call for cell in cells}
    done = [finished[key] for key in calls if key in finished]
    labels = dict.fromkeys(name for cell in cells for name in cell.labels)
    read = [
        *(call.named_files() for call in calls.values()),
        *(cell.opened for cell in done),
    ]
    shorten = Shortener(point.config for point in points)
    provenance = {
        "command": shlex.join(shorten(command)),
        "description": description,
        "report": points[0].report,
        "scale": ",".join(dict.fromkeys(point.config["scale"] for point in points)),
        "labels": [*labels, *settings.get("sweep", {}).get("columns", [])],
        "cells": len(calls),
        "failed_cells": len(calls) - len(done),
        "cpu_seconds": round(sum(cell.cpu_seconds for cell in done), 2),
        "wall_seconds": round(sum(cell.wall_seconds for cell in done), 2),
        "hardware": list({to_json(cell.hardware): cell.hardware for cell in done}.values()),
        "input_files": {
            digest: Path(path).name
            for files in read
            for path, digest in files.items()
            if digest and not is_listing(path)
        },
    }
    rows = with_texts(rows, shorten)
    return Results(points[0].name, rows, arrays, shorten(settings), provenance | software())


def _rows(
    point: Point, finished: Mapping[str, Finished], failures: Mapping[str, str]
) -> pd.DataFrame:
    computed = pd.DataFrame(
        {**cell.labels, **row, "cell": cell.id}
        for cell in point.cells
        if cell.key in finished
        for row in finished[cell.key].output.rows
    )
    if hasattr(point.experiment, "summarise") and not computed.empty:
        computed = point.experiment.summarise(computed)
    failed = pd.DataFrame(
        {**cell.labels, "status": "failed", "reason": failures[cell.key], "cell": cell.id}
        for cell in point.cells
        if cell.key in failures
    )
    return computed if failed.empty else pd.concat([computed, failed], ignore_index=True)


def _merge(points: Sequence[Point], frames: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, Config]:
    """The rows of a sweep and its config. A row that several points share is stored once."""
    owner = pd.Series([index for index, frame in enumerate(frames) for _ in range(len(frame))])
    stacked = pd.concat(frames, ignore_index=True)
    content = pd.util.hash_pandas_object(stacked.astype(str), index=False)
    repeat = content.groupby([owner, content]).cumcount()
    position = content.groupby([content, repeat], sort=False).ngroup()
    rows = stacked[~position.duplicated()].reset_index(drop=True)

    swept = [
        column
        for column in zip(*(point.command.overrides for point in points), strict=True)
        if len({override.text for override in column}) > 1
    ]
    added = {}
    for overrides in swept:
        name, values = overrides[0].key, pd.Series(map(_cell_value, overrides))
        by_row = owner.map(values).groupby(position)
        # A row that is the same for every value, as MMD's is for every alpha, has none.
        column = by_row.first().where(by_row.nunique() < values.nunique())
        if name not in rows:
            added[name] = column
        elif not (column.isna() | (rows[name] == column)).all():
            added[f"sweep.{name}"] = column

    first = points[0].config
    shared = {k: v for k, v in first.items() if all(point.config.get(k) == v for point in points)}
    sweep = {
        "columns": list(added),
        "points": [
            {
                "label": " ".join(overrides[index].text for overrides in swept),
                "config": point.config,
                "rows": _spans(position[owner == index].tolist()),
            }
            for index, point in enumerate(points)
        ],
    }
    return rows.assign(**added), shared | {"sweep": sweep}


def _cell_value(override: Override) -> object:
    is_plain = isinstance(override.value, int | float | str)
    return override.value if is_plain else override.text.partition("=")[2]


def _spans(positions: list[int]) -> list[list[int]]:
    """[3, 4, 5, 9] as [[3, 6], [9, 10]]."""
    runs = itertools.groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0])
    return [[run[0][1], run[-1][1] + 1] for run in (list(run) for _, run in runs)]
