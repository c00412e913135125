"""One experiment's part of the report: drawn from its stored rows, and listed beside them."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kkl.reproduce import store
from kkl.reproduce.drawing.page import Item, Page
from kkl.reproduce.drawing.style import house_style
from kkl.reproduce.experiments.flows.report.draw import draw_summary
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.files import write_atomically
from kkl.reproduce.reports.registry import find_report

CONTENTS = "report.json"
# A larger sweep of flows gets its table alone, since each point takes seconds to draw.
_MOST_POINTS_DRAWN = 8


@dataclass(frozen=True)
class _Contents:
    checksums: dict[str, str]  # Of the results that were drawn.
    items: list[Item]


_CONTENTS = TypeAdapter(_Contents)


def draw_section(folder: Path, results: store.Results) -> list[Item]:
    """Write the figures and tables of `results`, and delete those of an earlier drawing."""
    page = Page(folder)
    with house_style():
        items = _draw_points(results, page)
    earlier = _read_contents(folder)
    stale = _files(earlier.items if earlier else []) - _files(items) - {store.ROWS}
    for path in folder.iterdir():
        if path.name in stale:
            path.unlink(missing_ok=True)
    contents = _Contents(results.provenance["checksums"], items)
    write_atomically(
        folder / CONTENTS, _CONTENTS.dump_json(contents, exclude_defaults=True) + b"\n"
    )
    return items


def drawn_section(folder: Path, results: store.Results) -> list[Item] | None:
    """The items in `folder`, if they were drawn from these very results."""
    contents = _read_contents(folder)
    is_current = contents and contents.checksums == results.provenance["checksums"]
    return contents.items if contents and is_current else None


def _draw_points(results: store.Results, page: Page) -> list[Item]:
    """Each point of a sweep is drawn as if it had run alone, so that no report can pool two."""
    draw, points = find_report(results.report), results.points()
    is_sweep = len(points) > 1
    has_overview = is_sweep and results.report == "flows"
    if has_overview:
        draw_summary(Flows(results), page)
        if len(points) > _MOST_POINTS_DRAWN:
            page.text("For the figures of one point, run it alone: its cells are in the cache.")
            return page.items
    for label, point in points.items():
        if is_sweep:
            page.begin_part(label)
        if "status" in point.rows and (point.rows["status"] == "failed").all():
            page.text(f"Every cell failed, so nothing is drawn. {store.ROWS} has the reasons.")
        else:
            draw(point, page)
    if has_overview:
        return [page.items[0], *(replace(item, main=False) for item in page.items[1:])]
    return page.items


def _read_contents(folder: Path) -> _Contents | None:
    try:
        return _CONTENTS.validate_json((folder / CONTENTS).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None  # It is written again.


def _files(items: list[Item]) -> set[str]:
    return {file for item in items for file in item.files}
