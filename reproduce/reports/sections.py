"""One experiment's part of the report: drawn from its stored rows, and listed beside them."""

import copy
import shlex
import traceback
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kkl.reproduce import store
from kkl.reproduce.config.objects import locate
from kkl.reproduce.drawing.page import Item, Page, usual_name, write_beside
from kkl.reproduce.drawing.style import house_style
from kkl.reproduce.experiments.flows.report.caveats import replaced_sentence
from kkl.reproduce.experiments.flows.report.draw import draw_summary
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.files import Folder
from kkl.reproduce.reports import rows
from kkl.reproduce.reports.exports import adopt_exports, note_exports
from kkl.reproduce.reports.registry import REPORTS, Report, find_report
from kkl.reproduce.terminal import say

CONTENTS = "report.json"
# A larger sweep of flows gets its table alone, since each point takes seconds to draw.
_MOST_POINTS_DRAWN = 8


@dataclass(frozen=True)
class _Contents:
    checksums: dict[str, str]  # Of the results that were drawn.
    items: list[Item]


_CONTENTS = TypeAdapter(_Contents)


@dataclass(frozen=True)
class Drawing:
    """`error` says why the report failed. Its items are then the plain rows."""

    items: list[Item]
    error: str = ""


def draw_section(
    path: Path, results: store.Results, trusted: Collection[str] = (), keep_current: bool = False
) -> Drawing:
    """Write the figures and tables of `results`, and delete those of an earlier drawing.

    With `keep_current`, a drawing of these very results stays as it is. So it does if their
    report is neither built in nor `trusted`: stored results never import anything unasked.
    """
    page, name = Page(path), results.report
    earlier = _read_contents(page.folder)
    may_run = name in REPORTS or name in trusted
    is_current = earlier.checksums == results.provenance["checksums"]
    if not may_run and not (is_current and keep_current):
        say(
            f"{path} names the report {name}, which is not built in and was not run. If you "
            f"trust it, run `kkl report` with {shlex.quote(f'--report={name}')}",
            error=True,
        )
    if is_current and (keep_current or not may_run):
        return Drawing(earlier.items)

    stale = {file for item in earlier.items for file in item.files} | adopt_exports(page.folder)
    error = _run_report(results, page) if may_run else ""
    stale |= page.files
    if error or not may_run:
        page.clear()
        page.text(f"The report {name} {'failed' if error else 'was not run'}. Here are the rows.")
        rows.draw(results, page)
    contents = _Contents(results.provenance["checksums"], page.items)
    listing = _CONTENTS.dump_json(contents, exclude_defaults=True) + b"\n"
    current = {*page.files, *store.FILES, write_beside(page.folder, CONTENTS, listing)}
    stale |= {file for file in page.folder.names if usual_name(file) == CONTENTS}
    page.folder.remove(stale - current)
    note_exports(page.folder, page.files)
    return Drawing(page.items, error)


def _run_report(results: store.Results, page: Page) -> str:
    """Fill `page`. Returns what went wrong, if anything."""
    name = results.report
    try:
        draw = find_report(name) if name in REPORTS else locate(name)
        with house_style():
            # The ledger reads the same rows afterwards, whatever a report does to them.
            _draw_points(draw, copy.deepcopy(results), page)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = next((one for one in frames if Path(one.filename) != Path(__file__)), frames[-1])
        return (
            f"the report {name} failed on {results.name}, in {Path(place.filename).name} at line "
            f"{place.lineno}: {type(error).__name__}: {error}. The rows are stored, and "
            "`kkl report` draws them again."
        )
    return ""


def _draw_points(draw: Report, results: store.Results, page: Page) -> None:
    """Each point of a sweep is drawn as if it had run alone, so that no report can pool two."""
    points = results.points()
    is_sweep = len(points) > 1
    has_overview = is_sweep and results.report == "flows"
    if has_overview:
        page.caveat = replaced_sentence(results.rows)
        draw_summary(Flows(results), page)
        if len(points) > _MOST_POINTS_DRAWN:
            page.text("For the figures of one point, run it alone: its cells are in the cache.")
            return
    for label, point in points.items():
        page.caveat = replaced_sentence(point.rows)
        if is_sweep:
            page.begin_part(label)
        if "status" in point.rows and (point.rows["status"] == "failed").all():
            page.text(f"Every cell failed, so nothing is drawn. {store.ROWS} has the reasons.")
        else:
            draw(point, page)
    if has_overview:
        page.items[1:] = [replace(item, main=False) for item in page.items[1:]]


def _read_contents(folder: Folder) -> _Contents:
    """What was last drawn in `folder`. The files of a drawing without a record become ours."""
    recorded = [name for name in folder.names if usual_name(name) == CONTENTS]
    try:
        name = next(filter(folder.is_free, recorded), CONTENTS)
        contents = _CONTENTS.validate_json((folder.path / name).read_bytes())
    except (OSError, ValidationError):
        return _Contents({}, [])
    if not recorded:
        listed = {file for item in contents.items for file in item.files}
        folder.adopt({CONTENTS, *listed} - {*folder.names, *store.FILES})
    return contents
