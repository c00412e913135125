"""The answer of `kkl compare`, in plain sentences."""

from collections.abc import Iterator, Sequence

from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.own_data.comparing.answer import Difference, FileAnswer
from kkl.reproduce.own_data.comparing.comparison import Comparison
from kkl.reproduce.own_data.comparing.references import least_p_value
from kkl.reproduce.own_data.comparing.settings import CompareSettings
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool

LISTED_ROWS = 5


def answer_sentences(
    result: Comparison, settings: CompareSettings, files: Sequence[PointFile], pool: Pool
) -> list[str]:
    answer, permutations = result.answer, settings.permutations
    least = least_p_value(result.test_points, permutations)
    if answer is None:
        if not permutations:
            return ["The files were not tested, as permutations is 0."]
        if "the test" in result.failures:
            return [f"The files could not be tested: {result.failures['the test']}"]
        return [
            f"The files cannot be tested: {permutations:,} permutations of "
            f"{_tested_rows(result.test_points, pool)} cannot be expected to give a p-value below "
            f"{format_number(least)}, whatever the files hold."
        ]
    p, rows = format_number(answer.test.pvalue), _tested_rows(result.test_points, pool)
    if answer.difference is None:
        return [
            f"No difference was found between A and B (p = {p}, from {rows}).",
            f"One may still be too small to see. KKL was tried both ways, at {_span(answer)}.",
        ]
    return [
        f"A and B differ (p = {p}, from {rows}).",
        _scale(answer, result, settings),
        _direction(answer.difference),
        *_rows(answer.difference, files),
    ]


def _tested_rows(sizes: tuple[int, int], pool: Pool) -> str:
    counts = "{:,} and {:,} rows".format(*sizes)
    if pool.is_weighted:
        return f"{counts} drawn by their weights"
    return f"all {counts}" if sizes == pool.sizes else f"{counts} drawn at random"


def listed_sides(difference: Difference) -> list[int]:
    """The files whose rows show the difference. The other's scores would be noise."""
    return {"A": [0], "B": [1], "both": [0, 1]}[difference.direction]


def _span(answer: FileAnswer) -> str:
    bandwidths = sorted({view.bandwidth for view in answer.test.views if view.bandwidth})
    low, high = format_number(bandwidths[0]), format_number(bandwidths[-1])
    return f"the bandwidth {low}" if len(bandwidths) == 1 else f"bandwidths from {low} to {high}"


def _scale(answer: FileAnswer, result: Comparison, settings: CompareSettings) -> str:
    if not isinstance(settings.bandwidth, str):
        return f"Scale: only {_span(answer)} was tried. bandwidth=median tries several."
    assert answer.test.best.bandwidth is not None
    return (
        f"Scale: it is clearest at the bandwidth {format_number(answer.test.best.bandwidth)}. "
        "The median distance between points is "
        f"{format_number(result.bandwidth / 2**result.doublings)}."
    )


def _direction(difference: Difference) -> str:
    other, diversity, parts = {"A": "B", "B": "A"}, difference.diversity, []
    if (fuller := difference.direction) != "both":
        parts.append(f"{fuller} has points where {other[fuller]} has fewer or none.")
    if diversity.higher is not None:
        less, more = map(format_number, sorted([diversity.a, diversity.b]))
        parts.append(
            f"{diversity.higher} is more diverse than {other[diversity.higher]} (Vendi scores of "
            f"{more} and {less}, from {diversity.points:,} rows of each)."
        )
    neither = "neither stands out. Each file has more points than the other somewhere."
    return f"Direction: {' '.join(parts) or neither}"


def _rows(difference: Difference, files: Sequence[PointFile]) -> Iterator[str]:
    for side in listed_sides(difference):
        rows, lines = difference.top_rows[side][:LISTED_ROWS], files[side].lines
        numbers = ", ".join(map(str, rows if lines is None else lines[rows]))
        if not len(rows):
            yield f"All the rows of {'AB'[side]} show it equally."
        elif lines is None:
            yield f"Rows of {'AB'[side]} that show it most, counted from 0: {numbers}."
        else:
            yield f"Lines of {'AB'[side]} that show it most: {numbers}."
