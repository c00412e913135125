"""What `kkl compare format=json` prints."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kkl.reproduce.own_data.comparing.answer import FileAnswer
from kkl.reproduce.own_data.comparing.comparison import Comparison
from kkl.reproduce.own_data.comparing.settings import CompareSettings
from kkl.reproduce.own_data.point_files import PointFile

_LISTED_ROWS = 20


def as_data(
    result: Comparison,
    settings: CompareSettings,
    files: Sequence[PointFile],
    sentences: list[str],
    notes: list[str],
    figure: Path | None,
) -> dict[str, Any]:
    def finite(numbers: dict[str, float]) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in numbers.items()}

    return {
        "answer": {"text": " ".join(sentences), **_answer(result.answer, files)},
        "values": finite(result.values),
        "if_shuffled": finite(result.if_shuffled),
        "bounds": result.bounds,
        "interval": _interval(result),
        "p_values": {name: test.p_value for name, test in result.tests.items()},
        "saturated": result.is_saturated(settings.alpha),
        "kernel": settings.kernel["_target_"],
        "bandwidth": result.bandwidth,
        "alpha": settings.alpha,
        "regularisation": settings.regularisation,
        "epsilon": result.epsilon,
        "standardise": settings.standardise,
        "seed": settings.seed,
        "files": [
            {"path": str(f.path), "shape": f.points.shape, "columns": f.names, "notes": f.notes}
            for f in files
        ],
        "points": result.points,
        "permutations": settings.permutations,
        "test_points": result.test_points,
        "tests": {name: asdict(test) for name, test in result.tests.items()},
        "figure": figure and str(figure),
        "failures": result.failures,
        "notes": notes,
    }


def _answer(answer: FileAnswer | None, files: Sequence[PointFile]) -> dict[str, Any]:
    data = dict.fromkeys(["differ", "p_value", "bandwidth", "direction", "more_diverse", "rows"])
    if answer is None:
        return data
    data |= {"differ": answer.difference is not None, "p_value": answer.test.pvalue}
    if (found := answer.difference) is None:
        return data
    rows = {
        name: [
            {
                "row": row,
                "line": None if file.lines is None else int(file.lines[row]),
                "score": float(scores[row]),
            }
            for row in top[:_LISTED_ROWS].tolist()
        ]
        for name, file, scores, top in zip("AB", files, found.scores, found.top_rows, strict=True)
    }
    return data | {
        "bandwidth": answer.test.best.bandwidth,
        "direction": found.direction,
        "more_diverse": found.diversity.higher,
        "rows": rows,
    }


def _interval(result: Comparison) -> dict[str, Any] | None:
    if result.interval is None:
        return None
    return {key: getattr(result.interval, key) for key in ("value", "low", "high", "level")}
