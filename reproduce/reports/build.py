"""`kkl report`: tables, figures and pages, from stored rows alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from kkl.errors import InputError
from kkl.reproduce import store
from kkl.reproduce.drawing.page import Page, usual_name
from kkl.reproduce.experiments.paper.report import ledger
from kkl.reproduce.files import Folder
from kkl.reproduce.reports.answers import summary
from kkl.reproduce.reports.answers.sources import overrides
from kkl.reproduce.reports.contents import LEDGER
from kkl.reproduce.reports.documents import refresh_documents
from kkl.reproduce.reports.exports import adopt_exports, note_exports
from kkl.reproduce.reports.index import (
    INDEX_FILES,
    Section,
    adopt_unrecorded_index,
    write_front,
    write_page,
)
from kkl.reproduce.reports.registry import REPORTS
from kkl.reproduce.reports.sections import Drawing, draw_section
from kkl.reproduce.terminal import say

# A new process spends about as long on imports as on drawing one experiment.
_EXPERIMENTS_PER_WORKER = 3


def report(directory: Path, only: Sequence[str] | None = None, trusted: Sequence[str] = ()) -> None:
    """Draw the experiments `only` (or all) in `directory`, and print what they show.

    That is the main tables of one experiment, and the claims and findings of several. The pages
    cover every experiment there. One that cannot be read or drawn does not stop the others.
    `trusted` names the user's own reports that the stored results may run.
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
    errors += [drawing.error for drawing in drawings.values() if drawing.error]
    sections = {
        folder: Section(one.name, folder, drawings[folder].items, one.provenance, overrides(one))
        for folder, one in stored.items()
    }
    if directory in sections:
        _show_alone(sections[directory])
    elif sections:
        by_name = {results.name: results for results in stored.values()}
        _gather(directory, by_name, list(sections.values()), [sections[one] for one in asked_for])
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


def _show_alone(section: Section) -> None:
    """`kkl report` of one experiment's folder. Its page keeps the way to a front page above."""
    above = Folder(section.folder.resolve().parent)
    has_front = any(usual_name(name) in INDEX_FILES for name in above.names)
    html, _ = write_page(section, above if has_front else None)
    section.print_main_tables()
    say(f"\nReport: {section.folder / html}")


def _gather(
    directory: Path,
    stored: Mapping[str, store.Results],
    sections: Sequence[Section],
    asked_for: Sequence[Section],
) -> None:
    """Write the answers, the ledger and every page, and delete what is left of earlier ones."""
    page, answers = Page(directory), summary.Answers.of(stored)
    adopt_unrecorded_index(page.folder)
    adopt_exports(page.folder)
    answers.draw(page)
    tables = list(page.items)
    ledger.draw(stored, page)
    note_exports(page.folder, page.files)
    if ledger_items := page.items[len(tables) :]:
        sections = [Section(LEDGER, directory, ledger_items, {}, is_ledger=True), *sections]
    pages = [(section, write_page(section, page.folder)) for section in sections]
    front = write_front(page.folder, pages, answers, tables)
    own_pages = [name for section, names in pages if section.is_ledger for name in names]
    page.folder.remove(
        name
        for name in set(page.folder.names) - {*page.files, *front, *own_pages}
        if usual_name(name) in INDEX_FILES
        or Path(usual_name(name)).stem in (*summary.TABLES, *ledger.TABLES, LEDGER)
    )
    refresh_documents(directory)

    if len(asked_for) == 1:
        asked_for[0].print_main_tables()
        html = next(names[0] for section, names in pages if section is asked_for[0])
        say(f"\nReport: {asked_for[0].folder / html}")
        return
    # A sweep over experiments asks for their tables. Any other command gets one screen if it can.
    for section in asked_for:
        if answers.is_empty or " run -m " in str(section.provenance.get("command")):
            section.print_main_tables()
    say(f"{answers.screen()}\n\nReport: {directory / front[0]}")
