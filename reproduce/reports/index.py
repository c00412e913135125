"""The whole report as one HTML page that needs no network, and as Markdown for a code host."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from kkl.reproduce.drawing.escaping import escape_markdown, one_line
from kkl.reproduce.drawing.page import Item, usual_name, write_beside
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.files import Folder
from kkl.reproduce.store import ROWS

INDEX_FILES = _HTML, _MARKDOWN = "index.html", "README.md"
# Release 0.1.0 kept no record of its files, and put this line in its index.
_UNRECORDED_MARK = "<!-- Written by `kkl report`. Changes here are lost. -->"


@dataclass(frozen=True)
class Section:
    """An experiment, or the ledger. `link` leads from the index to the folder of its files."""

    name: str
    link: str
    items: list[Item]
    provenance: dict[str, Any]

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


def write_index(folder: Folder, sections: Sequence[Section]) -> list[str]:
    """Write index.html and README.md. Returns the names that they got."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters |= {"md": escape_markdown, "code": _code_span}
    names: list[str] = []
    for name in INDEX_FILES:
        text = environment.get_template(f"{name}.jinja").render(sections=sections, written=names)
        names.append(write_beside(folder, name, text.encode()))
    return names


def adopt_unrecorded_index(folder: Folder) -> None:
    """Count an index of release 0.1.0 as ours, with the tables beside it that it links to."""
    for path in (path for name in INDEX_FILES for path in folder.path.glob(f"*{name}")):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if _UNRECORDED_MARK in text and usual_name(path.name) in INDEX_FILES:
            linked = re.findall(r'(?:href="|\]\()(\w+\.(?:csv|md|tex))[")]', text)
            folder.adopt({path.name, *linked} - {*folder.names, ROWS})


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"
