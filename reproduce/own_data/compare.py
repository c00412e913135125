"""`kkl compare A B`: reads two files, compares them, and prints a table or JSON."""

import json
import math
from collections.abc import Iterator, Sequence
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
from kkl.reproduce.own_data.comparing import two_sample_test
from kkl.reproduce.own_data.comparing.comparison import SATURATED, Comparison, ceiling, compare
from kkl.reproduce.own_data.comparing.settings import CompareSettings, Entry, load_entries
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool
from kkl.reproduce.own_data.units import STANDARDISED, Scaling
from kkl.reproduce.terminal import say


def main(first: Path, second: Path, command: Command) -> None:
    settings = validate(CompareSettings, composition.compose("compare", command))
    entries = load_entries(settings, command)
    files = x, y = settings.read(first, second, command.keys)
    scaling = Scaling.fit(x, y)
    pool = Pool.of(*map(scaling.apply, files)) if settings.standardise else Pool.of(x, y)
    with Console(stderr=True).status("Choosing the bandwidth") as status:
        result = compare(pool, settings, entries, lambda name: status.update(Text(name)))
    notes = [
        *_saturation_notes(result, settings),
        *([STANDARDISED] if settings.standardise else scaling.drowned(x.names or y.names)),
        *_test_notes(result, settings, pool),
        *_size_notes(result, pool),
        *_conventions(result, settings, entries),
    ]
    if settings.format == "json":
        print(json.dumps(_as_data(result, settings, files, notes), indent=2, allow_nan=False))
    else:
        for name, file in zip("AB", files, strict=True):
            say(f"{name} = {file.describe()}")
        _as_table(result, pool).print(_title(result, settings))
        say("\n".join(notes))
    if result.failures:
        raise InputError("; ".join(f"{name}: {why}" for name, why in result.failures.items()))


def _is_saturated(result: Comparison, alpha: float) -> bool:
    return alpha < 1 and result.values.get("kkl", -1) >= SATURATED * ceiling(alpha)


def _title(result: Comparison, settings: CompareSettings) -> str:
    kernel = str(settings.kernel["_target_"]).rpartition(".")[2]
    times = f"{2**result.doublings:,} × " if result.doublings else ""
    rule = f" ({times}the median distance)" if isinstance(settings.bandwidth, str) else ""
    return (
        f"A against B: {kernel} kernel, bandwidth {format_number(result.bandwidth, 4)}{rule}, "
        f"α = {format_number(settings.alpha, 6)}"
    )


def _as_table(result: Comparison, pool: Pool) -> Table:
    header = ["divergence", "value", "points", "p-value", "as tested", "if shuffled"]
    lines = []
    for name, value in result.values.items():
        sizes, test = result.points[name], result.tests.get(name)
        points = "all" if sizes == pool.sizes else "{:,} and {:,} at random".format(*sizes)
        numbers = (test.p_value, test.observed, test.shuffled) if test else ()
        tested = [format_number(number, 4) for number in numbers] or [MISSING] * 3
        bounds = result.bounds.get(name, (value, value))
        ends = dict.fromkeys(format_number(bound, 6) for bound in bounds)
        lines.append([name, " to ".join(ends), points, *tested])
    # A test on all the points would repeat each value.
    shown = [0, 1, 2, 3, 5] if result.test_points == pool.sizes else range(len(header))
    header, *lines = (
        [line[k] for k in shown if k < 3 or result.tests] for line in (header, *lines)
    )
    return Table(header, lines)


def _saturation_notes(result: Comparison, settings: CompareSettings) -> Iterator[str]:
    if _is_saturated(result, settings.alpha):
        remedy = (
            "an alpha above 0" if settings.alpha == 0 else "a larger bandwidth, or bandwidth=auto"
        )
        yield (
            f"KKL is saturated: it is near its ceiling, log(1/α) = "
            f"{format_number(ceiling(settings.alpha))}, where near and far clouds score alike. "
            f"Try {remedy}."
        )


def _test_notes(result: Comparison, settings: CompareSettings, pool: Pool) -> Iterator[str]:
    if not settings.tested:
        return
    is_whole = result.test_points == pool.sizes
    points = "{:,} and {:,} points".format(*result.test_points)
    if pool.is_weighted:
        points += ", kept by their weights"
    least = two_sample_test.least_p_value(result.test_points, settings.permutations)
    if least > two_sample_test.LEVEL:
        yield (
            f"No p-values: {settings.permutations:,} permutations of {points} cannot be expected "
            f"to give one below {format_number(least)}, whatever the files hold."
        )
    elif result.tests:
        yield (
            f"p-values: {settings.permutations:,} permutations of "
            f"{'all the points' if is_whole else f'a random subsample of {points}'}, with seed "
            f"{settings.seed}. The least possible is about {format_number(least)}."
        )
        tested = "" if is_whole else "'As tested' is the value on that subsample. "
        yield f"{tested}'If shuffled' is the median over the permutations: what one law scores."
    if pool.is_weighted:
        yield "If the weights count rows, say so with counts= in place of weights=."


def _size_notes(result: Comparison, pool: Pool) -> Iterator[str]:
    if bounded := [name for name, (lower, upper) in result.bounds.items() if lower < upper]:
        yield (
            f"Between bounds that all the points prove: {', '.join(bounded)}. The upper one is "
            "the cost of a plan. max_points=null solves exactly."
        )
    if subsampled := [name for name, sizes in result.points.items() if sizes != pool.sizes]:
        yield (
            f"On a random subsample, which tends to score higher: {', '.join(subsampled)}. "
            "max_points=null uses every point."
        )


def _conventions(
    result: Comparison, settings: CompareSettings, entries: dict[str, Entry]
) -> Iterator[str]:
    conventions = {
        "mmd": "mmd is squared",
        "kale": f"kale has λ = {settings.regularisation:g}",
        "drmmd": f"drmmd has λ = {settings.regularisation:g}",
        "sinkhorn": f"sinkhorn has ε = {format_number(result.epsilon)} and is a squared length",
    }
    for name, entry in entries.items():
        if kept := ", ".join(f"{key} = {value}" for key, value in entry.kept.items()):
            conventions[name] = f"{name} keeps its own {kept}"
    if used := [text for name, text in conventions.items() if name in result.values]:
        yield f"Conventions: {'; '.join(used)}."


def _as_data(
    result: Comparison, settings: CompareSettings, files: Sequence[PointFile], notes: list[str]
) -> dict[str, Any]:
    def finite(numbers: dict[str, float]) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in numbers.items()}

    return {
        "values": finite(result.values),
        "bounds": result.bounds,
        "p_values": {name: test.p_value for name, test in result.tests.items()},
        "saturated": _is_saturated(result, settings.alpha),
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
        "tests": {name: finite(asdict(test)) for name, test in result.tests.items()},
        "failures": result.failures,
        "notes": notes,
    }
