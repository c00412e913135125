"""The table of `kkl compare`, and the notes under it."""

from collections.abc import Iterator

from kkl.kernel_kl.divergence import KKL
from kkl.reproduce.cells import class_name
from kkl.reproduce.drawing.tables import MISSING, Table, format_number
from kkl.reproduce.own_data.comparing.comparison import Comparison
from kkl.reproduce.own_data.comparing.references import LEVEL, least_p_value
from kkl.reproduce.own_data.comparing.settings import CompareSettings, Entry
from kkl.reproduce.own_data.pool import Pool


def title(result: Comparison, settings: CompareSettings) -> str:
    kernel = class_name(settings.kernel)
    times = f"{2**result.doublings:,} × " if result.doublings else ""
    rule = f" ({times}the median distance)" if isinstance(settings.bandwidth, str) else ""
    return (
        f"A against B: {kernel} kernel, bandwidth {format_number(result.bandwidth, 4)}{rule}, "
        f"α = {format_number(settings.alpha, 6)}"
    )


def table(result: Comparison, pool: Pool) -> Table:
    """On every line, the value and its reference are one computation on the same points."""

    def points(sizes: tuple[int, int], is_whole: bool = True) -> str:
        is_all = is_whole and sizes == pool.sizes
        return "all" if is_all else "{:,} and {:,} at random".format(*sizes)

    lines = [["divergence", "value", "points", "if shuffled", "p-value"]]
    for name, value in result.values.items():
        ends = dict.fromkeys(format_number(end, 6) for end in result.bounds.get(name, [value]))
        lines.append([name, " to ".join(ends), points(result.points[name]), MISSING, MISSING])
        if (test := result.tests.get(name)) is None:
            continue
        if name not in result.if_shuffled:
            observed = format_number(test.observed, 6)
            lines.append(
                [f"{name}, as tested", observed, points(test.points, not pool.is_weighted)]
            )
        shuffled = result.if_shuffled.get(name, test.shuffled)
        lines[-1][3:] = format_number(shuffled, 3), format_number(test.p_value)
    header, *cells = (line if result.tests else line[:3] for line in lines)
    return Table(header, cells)


def notes(
    result: Comparison, settings: CompareSettings, pool: Pool, entries: dict[str, Entry]
) -> Iterator[str]:
    if result.is_saturated(settings.alpha):
        remedy = "a larger bandwidth, or bandwidth=auto" if settings.alpha else "an alpha above 0"
        yield (
            f"KKL is saturated: it is near its ceiling, log(1/α) = "
            f"{format_number(KKL(settings.alpha).ceiling)}, where near and far clouds score alike. "
            f"Try {remedy}."
        )
    yield from _test_notes(result, settings, pool)
    yield from _size_notes(result, pool)
    yield from _conventions(result, settings, entries)


def _test_notes(result: Comparison, settings: CompareSettings, pool: Pool) -> Iterator[str]:
    if result.tests:
        yield "'If shuffled' is what one law scores: the mean on the same points, dealt at random."
        least = least_p_value(result.test_points, settings.permutations)
        yield (
            f"p-values are of both directions. The least possible is about {format_number(least)}, "
            f"from {settings.permutations:,} permutations."
        )
    if apart := [name for name in result.tests if name not in result.if_shuffled]:
        truncated = ", ".join(name for name in apart if not result.tests[name].exact)
        lower = f" For {truncated} it is a truncation, which scores lower." if truncated else ""
        yield f"'As tested' is the value that the p-value is of.{lower}"
    low = [name for name, test in result.tests.items() if test.p_value <= LEVEL]
    if low and result.answer is not None and result.answer.difference is None:
        yield (
            f"Taken alone, {' and '.join(low)} would find a difference. The table's p-values do "
            "not allow for the number of tests, so they count only if you chose one beforehand."
        )
    if result.interval is not None:
        ends = " and ".join(map(format_number, (result.interval.low, result.interval.high)))
        yield f"With 95% confidence, KKL between the laws behind the files lies between {ends}."
    if pool.is_weighted and settings.permutations:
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
