"""The report's pages, as HTML that needs no network and as Markdown for a code host."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from kkl.reproduce.drawing.escaping import escape_markdown, one_line
from kkl.reproduce.drawing.page import Item, free_name, usual_name, write_beside
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.files import Folder
from kkl.reproduce.reports.answers.summary import Answers
from kkl.reproduce.reports.contents import CONTENTS, LEDGER, OWN, PAPER
from kkl.reproduce.reports.exports import is_export
from kkl.reproduce.store import ROWS

INDEX_FILES = "index.html", "README.md"
LEDGER_FILES = f"{LEDGER}.html", f"{LEDGER}.md"
_FORMATS = "html", "md"
# Release 0.1.0 kept no record of its files, and put this line in its index.
_UNRECORDED_MARK = "<!-- Written by `kkl report`. Changes here are lost. -->"
_QUESTIONS = {name: question for question, names in CONTENTS.items() for name in names}


@dataclass(frozen=True)
class Section:
    """An experiment, or the ledger, whose files and page are in `folder`."""

    name: str
    folder: Path
    items: list[Item]
    provenance: dict[str, Any]
    overrides: Sequence[str] = ()
    is_ledger: bool = False

    @property
    def question(self) -> str:
        if self.name == LEDGER:
            return PAPER if self.is_ledger else OWN
        return _QUESTIONS.get(self.name, OWN)

    @property
    def title(self) -> str:
        return self.name if self.question == OWN else CONTENTS[self.question][self.name][0]

    @property
    def shows(self) -> str:
        """One line, which warns where the title may no longer be true."""
        own = self.question == OWN
        line = self.provenance.get("description") if own else CONTENTS[self.question][self.name][1]
        changes = self.overrides and f"Run with {' '.join(self.overrides)}."
        return " ".join(str(part) for part in (line, changes) if part)

    @property
    def place(self) -> tuple[int, str]:
        return (-1 if self.question == OWN else list(_QUESTIONS).index(self.name)), self.name

    @property
    def time(self) -> str:
        """The CPU time of all its cells, whenever they ran."""
        seconds = self.provenance.get("cpu_seconds")
        if not isinstance(seconds, int | float):
            return ""
        if seconds < 100:
            return f"{format_number(seconds, digits=2)} s"
        return f"{format_number(seconds / 60, digits=2)} min"

    @property
    def origin(self) -> str:
        scale, commit = (self.provenance.get(key) for key in ("scale", "commit"))
        processors = (
            one.get("gpu") or one.get("cpu") for one in self.provenance.get("hardware", [])
        )
        machines = " and ".join(sorted(set(map(str, processors))))
        facts = [
            scale and f"Scale: {scale}.",
            self.time and f"CPU time: {self.time}{f' on {machines}' if machines else ''}.",
            commit and re.sub("([0-9a-f]{10})[0-9a-f]+", r"\1", f"Commit: {commit}."),
        ]
        return " ".join(filter(None, facts))

    def print_main_tables(self) -> None:
        title = self.name
        for item in self.items:
            if item.kind == "heading":
                title = f"{self.name}, {item.caption}"
            elif item.main and item.table:
                item.table.print(title, item.caption)


def write_page(section: Section, front: Folder | None) -> list[str]:
    """Write its two pages, which link to the front page in `front`. Returns the names they got."""
    folder = Folder(section.folder)
    adopt_unrecorded_index(folder)
    names, up = (LEDGER_FILES, "") if section.is_ledger else (INDEX_FILES, "../")
    written = []
    for kind, name, index in zip(_FORMATS, names, INDEX_FILES, strict=True):
        back = front and up + free_name(front, index)
        text = _render(f"page.{kind}", section=section, back=back)
        written.append(write_beside(folder, name, text))
    folder.remove({name for name in folder.names if usual_name(name) in names} - {*written})
    return written


def write_front(
    folder: Folder,
    pages: Sequence[tuple[Section, list[str]]],
    answers: Answers,
    tables: Sequence[Item],
) -> list[str]:
    """Write index.html and README.md above `pages`. Returns the names that they got.

    `tables` are those of `answers`. A folder of one experiment shows it in full instead.
    """
    sections = sorted((section for section, _ in pages), key=lambda section: section.place)
    experiments = [section for section in sections if not section.is_ledger]
    shared = {
        "answers": answers,
        "tables": {Path(usual_name(item.files[0])).stem: item for item in tables},
        "titles": {section.name: section.title for section in experiments},
        "ledger": next((section for section in sections if section.is_ledger), None),
        "only": experiments[0] if len(experiments) == 1 else None,
        "questions": {q: [one for one in sections if one.question == q] for q in CONTENTS},
    }
    written: list[str] = []
    for position, (kind, name) in enumerate(zip(_FORMATS, INDEX_FILES, strict=True)):
        links = {
            section.folder: (section.folder / names[position]).relative_to(folder.path).as_posix()
            for section, names in pages
        }
        by_name = {section.name: links[section.folder] for section in experiments}
        text = _render(f"front.{kind}", **shared, links=links, by_name=by_name, written=written)
        written.append(write_beside(folder, name, text))
    return written


def adopt_unrecorded_index(folder: Folder) -> None:
    """Count an index of release 0.1.0 as ours, with the tables beside it that it links to."""
    for path in (path for name in INDEX_FILES for path in folder.path.glob(f"*{name}")):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if _UNRECORDED_MARK in text and usual_name(path.name) in INDEX_FILES:
            linked = re.findall(r'(?:href="|\]\()(\w+\.(?:csv|md|tex))[")]', text)
            folder.adopt({path.name, *linked} - {*folder.names, ROWS})


def _render(template: str, **values: Any) -> bytes:
    return _environment().get_template(f"{template}.jinja").render(values).encode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters |= {"md": escape_markdown, "code": _code_span}
    environment.tests["export"] = is_export
    return environment


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"
