"""`kkl report`: tables, figures and an index, from stored rows alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from kkl.errors import InputError
from kkl.reproduce import store
from kkl.reproduce.drawing.page import Page, usual_name
from kkl.reproduce.experiments.paper.report import ledger
from kkl.reproduce.reports.documents import refresh_documents
from kkl.reproduce.reports.index import INDEX_FILES, Section, adopt_unrecorded_index, write_index
from kkl.reproduce.reports.registry import REPORTS
from kkl.reproduce.reports.sections import Drawing, draw_section
from kkl.reproduce.terminal import say

_FRONT_PAGE = "three_rings"
# A new process spends about as long on imports as on drawing one experiment.
_EXPERIMENTS_PER_WORKER = 3


def report(directory: Path, only: Sequence[str] | None = None, trusted: Sequence[str] = ()) -> None:
    """Draw the experiments `only` (or all) in `directory`, and print their main tables.

    The index covers every experiment there. One that cannot be read or drawn does not stop the
    others. `trusted` names the user's own reports that the stored results may run.
    """
    stored: dict[Path, store.Results] = {}
    errors = []
    for folder in store.find(directory):
        try:
            stored[folder] = store.load(folder)
        except InputError as error:
            if only is None or folder.name in only:
                errors.append(str(error))
            else:
                say(f"Left out of the report: {error}", error=True)
    asked_for = [folder for folder in stored if only is None or folder.name in only]
    drawings = _draw_all(stored, asked_for, trusted)
    sections = []
    for folder, results in sorted(stored.items(), key=lambda entry: _place(entry[1])):
        link = "" if folder == directory else f"{folder.name}/"
        sections.append(Section(results.name, link, drawings[folder].items, results.provenance))
        if folder in asked_for:
            sections[-1].print_main_tables()
    errors += [drawing.error for drawing in drawings.values() if drawing.error]
    if sections:
        by_name = {results.name: results for results in stored.values()}
        _gather(directory, by_name, sections, print_ledger=only is None or len(only) > 1)
    if errors:
        raise InputError("\n".join(errors))


def _draw_all(
    stored: Mapping[Path, store.Results], asked_for: Sequence[Path], trusted: Sequence[str]
) -> dict[Path, Drawing]:
    # Only this process can import the user's modules.
    shared = [folder for folder in asked_for if stored[folder].report in REPORTS]
    workers = min(cpu_count(), max(len(shared) // _EXPERIMENTS_PER_WORKER, 1))
    drawn = Parallel(workers)(delayed(draw_section)(one.absolute(), stored[one]) for one in shared)
    return dict(zip(shared, drawn, strict=True)) | {
        folder: draw_section(folder, results, trusted, keep_current=folder not in asked_for)
        for folder, results in stored.items()
        if folder not in shared
    }


def _place(results: store.Results) -> tuple[bool, int, str]:
    rank = list(REPORTS).index(results.report) if results.report in REPORTS else len(REPORTS)
    return (results.name != _FRONT_PAGE, rank, results.name)


def _gather(
    directory: Path,
    stored: Mapping[str, store.Results],
    sections: list[Section],
    print_ledger: bool,
) -> None:
    """Write the ledger and the index, and delete what is left of earlier ones."""
    page = Page(directory)
    adopt_unrecorded_index(page.folder)
    has_ledger = not store.holds_results(directory)
    if has_ledger:
        ledger.draw(stored, page)
    if page.items:
        sections = [Section("ledger", "", page.items, {}), *sections]
        if print_ledger:
            sections[0].print_main_tables()
    index = write_index(page.folder, sections)
    page.folder.remove(
        name
        for name in set(page.folder.names) - {*page.files, *index}
        if usual_name(name) in INDEX_FILES
        or (has_ledger and Path(usual_name(name)).stem in ledger.TABLES)
    )
    say(f"\nReport: {directory / index[0]}")
    refresh_documents(directory)
