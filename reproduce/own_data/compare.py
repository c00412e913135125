"""`kkl compare A B`: reads two files, compares them, and prints a table or JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from kkl.errors import InputError
from kkl.reproduce.config import composition
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.validation import validate
from kkl.reproduce.drawing.tables import MISSING, Table, format_number
from kkl.reproduce.own_data.comparison import (
    SATURATED,
    CompareSettings,
    Comparison,
    ceiling,
    compare,
)
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.samples import TwoClouds
from kkl.reproduce.terminal import say


def main(first: Path, second: Path, command: Command) -> None:
    settings = validate(CompareSettings, composition.compose("compare", command))
    files = x, y = settings.read(first, second)
    pair = TwoClouds(x.points, y.points, x.weights, y.weights)
    with Console(stderr=True).status("Choosing the bandwidth") as status:
        result = compare(pair, settings, command.user_conf, lambda name: status.update(Text(name)))
    notes = _notes(result, settings, pair)
    if settings.format == "json":
        print(json.dumps(_as_data(result, settings, files, notes), indent=2, allow_nan=False))
    else:
        for name, file in zip("AB", files, strict=True):
            say(f"{name} = {file.describe()}")
        _as_table(result, pair).print(_title(result, settings))
        say("\n".join(notes))
    if result.failures:
        raise InputError("; ".join(f"{name}: {why}" for name, why in result.failures.items()))


def _is_saturated(result: Comparison, alpha: float) -> bool:
    return alpha < 1 and result.values.get("kkl", -1) >= SATURATED * ceiling(alpha)


def _title(result: Comparison, settings: CompareSettings) -> str:
    kernel = str(settings.kernel["_target_"]).rpartition(".")[2]
    rule = ""
    if isinstance(settings.bandwidth, str):
        rule = f" ({f'{2**result.doublings:,} × ' * bool(result.doublings)}the median distance)"
    return (
        f"A against B: {kernel} kernel, bandwidth {format_number(result.bandwidth, 4)}{rule}, "
        f"α = {format_number(settings.alpha, 6)}"
    )


def _as_table(result: Comparison, pair: TwoClouds) -> Table:
    header = ["divergence", "value", "points", "p-value", "as tested", "if shuffled"]
    lines = []
    for name, value in result.values.items():
        sizes, test = result.points[name], result.tests.get(name)
        points = "all" if sizes == pair.sizes else "{:,} and {:,} at random".format(*sizes)
        numbers = (test.p_value, test.observed, test.shuffled) if test else ()
        tested = [format_number(number, 4) for number in numbers] or [MISSING] * 3
        lines.append([name, format_number(value, 6), points, *tested])
    # A test on all the points would repeat each value.
    shown = [0, 1, 2, 3, 5] if result.test_points == pair.sizes else range(len(header))
    header, *lines = (
        [line[k] for k in shown if k < 3 or result.tests] for line in (header, *lines)
    )
    return Table(header, lines)


def _notes(result: Comparison, settings: CompareSettings, pair: TwoClouds) -> list[str]:
    notes = []
    if _is_saturated(result, settings.alpha):
        remedy = (
            "an alpha above 0" if settings.alpha == 0 else "a larger bandwidth, or bandwidth=auto"
        )
        notes.append(
            f"KKL is saturated: it is near its ceiling, log(1/α) = "
            f"{format_number(ceiling(settings.alpha))}, where near and far clouds score alike. "
            f"Try {remedy}."
        )
    if result.tests:
        is_whole = result.test_points == pair.sizes
        points = "all the points" if is_whole else "a random subsample of {:,} and {:,} points"
        is_weighted = pair.x_weights is not None or pair.y_weights is not None
        notes.append(
            f"p-values: {settings.permutations:,} permutations of "
            f"{points.format(*result.test_points)}{', kept by their weights' * is_weighted}, with "
            f"seed {settings.seed}. The least possible is "
            f"{format_number(1 / (1 + settings.permutations))}."
        )
        notes.append(
            "'As tested' is the value on that subsample. " * (not is_whole)
            + "'If shuffled' is the median over the permutations: what one law scores."
        )
    if subsampled := [name for name, sizes in result.points.items() if sizes != pair.sizes]:
        notes.append(
            f"On a random subsample, which tends to score higher: {', '.join(subsampled)}. "
            "max_points=null uses every point."
        )
    conventions = {
        "mmd": "mmd is squared",
        "kale": f"kale has λ = {settings.regularisation:g}",
        "drmmd": f"drmmd has λ = {settings.regularisation:g}",
        "sinkhorn": f"sinkhorn has ε = {format_number(result.epsilon)} and is a squared length",
    }
    if used := [text for name, text in conventions.items() if name in result.values]:
        notes.append(f"Conventions: {'; '.join(used)}.")
    return notes


def _as_data(
    result: Comparison, settings: CompareSettings, files: Sequence[PointFile], notes: list[str]
) -> dict[str, Any]:
    def finite(numbers: dict[str, float]) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in numbers.items()}

    return {
        "values": finite(result.values),
        "p_values": {name: test.p_value for name, test in result.tests.items()},
        "saturated": _is_saturated(result, settings.alpha),
        "kernel": settings.kernel["_target_"],
        "bandwidth": result.bandwidth,
        "alpha": settings.alpha,
        "regularisation": settings.regularisation,
        "epsilon": result.epsilon,
        "seed": settings.seed,
        "files": [
            {"path": str(f.path), "shape": f.points.shape, "columns": f.names, "notes": f.notes}
            for f in files
        ],
        "points": result.points,
        "permutations": settings.permutations,
        "test_points": result.test_points,
        "tests": {name: finite(asdict(test)) for name, test in result.tests.items()},
        "failures": result.failures,
        "notes": notes,
    }
