"""`kkl report`: tables, figures and an index, from stored rows alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from kkl.errors import InputError
from kkl.reproduce import store
from kkl.reproduce.drawing.page import Item, Page
from kkl.reproduce.drawing.style import house_style
from kkl.reproduce.experiments.paper.report import ledger
from kkl.reproduce.reports.documents import refresh_documents
from kkl.reproduce.reports.index import Section, write_index
from kkl.reproduce.reports.registry import REPORTS
from kkl.reproduce.reports.sections import draw_section, drawn_section
from kkl.reproduce.terminal import say

_FRONT_PAGE = "three_rings"
# A new process spends about as long on imports as on drawing one experiment.
_EXPERIMENTS_PER_WORKER = 3


def report(directory: Path, only: Sequence[str] | None = None, trusted: Sequence[str] = ()) -> None:
    """Draw the experiments `only` (or all) in `directory`, and print their main tables.

    The index covers every experiment there. One that cannot be read does not stop the others.
    """
    folders = store.find(directory)
    asked_for = [folder for folder in folders if only is None or folder.name in only]
    workers = min(cpu_count(), max(len(asked_for) // _EXPERIMENTS_PER_WORKER, 1))
    outcomes = Parallel(workers)(
        delayed(_section)(one.absolute(), one in asked_for) for one in folders
    )
    stored: dict[str, store.Results] = {}
    sections, refusals = [], []
    for folder, outcome in zip(folders, outcomes, strict=True):
        if isinstance(outcome, InputError):
            if folder in asked_for:
                refusals.append(str(outcome))
            else:
                say(f"Left out of the report: {outcome}", error=True)
            continue
        results, items = outcome
        stored[results.name] = results
        link = "" if folder == directory else f"{folder.name}/"
        sections.append(Section(results.name, link, items, results.provenance))
        if folder in asked_for:
            sections[-1].print_main_tables()

    sections.sort(key=lambda section: _place(stored[section.name]))
    if not store.holds_results(directory) and (claims := _ledger(directory, stored)).items:
        sections.insert(0, claims)
        if only is None or len(only) > 1:
            claims.print_main_tables()
    if sections:
        say(f"\nReport: {write_index(directory, sections)}")
        refresh_documents(directory)
    if refusals:
        raise InputError("\n".join(refusals))


def _section(folder: Path, redraw: bool) -> tuple[store.Results, list[Item]] | InputError:
    try:
        results = store.load(folder)
        items = None if redraw else drawn_section(folder, results)
        return results, items or draw_section(folder, results)
    except InputError as error:
        return error


def _place(results: store.Results) -> tuple[bool, int, str]:
    return (results.name != _FRONT_PAGE, list(REPORTS).index(results.report), results.name)


def _ledger(directory: Path, stored: Mapping[str, store.Results]) -> Section:
    page = Page(directory)
    with house_style():
        ledger.draw(stored, page)
    return Section("ledger", "", page.items, {})
