"""The whole report as one HTML page that needs no network, and as Markdown for a code host."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from kkl.reproduce.drawing.escaping import escape_markdown, one_line
from kkl.reproduce.drawing.page import Item
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.files import write_atomically
from kkl.reproduce.terminal import say

_HTML, _MARKDOWN = "index.html", "README.md"
# Only a file with this mark is overwritten: `out=.` must not cost a user their README.
_MARK = "<!-- Written by `kkl report`. Changes here are lost. -->"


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
            self.time and f"CPU time: {self.time}{' on ' * bool(machines)}{machines}.",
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


def write_index(directory: Path, sections: Sequence[Section]) -> Path:
    """Write index.html and README.md. Returns the path of the first."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters |= {"md": escape_markdown, "code": _code_span}
    paths = [_free_path(directory / name) for name in (_HTML, _MARKDOWN)]
    for name, path in zip((_HTML, _MARKDOWN), paths, strict=True):
        template = environment.get_template(f"{name}.jinja")
        text = template.render(sections=sections, mark=_MARK, html=paths[0].name)
        write_atomically(path, text.encode())
    return paths[0]


def _free_path(path: Path) -> Path:
    if not path.exists() or _MARK.encode() in path.read_bytes():
        return path
    other = _free_path(path.with_name(f"kkl-{path.name}"))
    say(f"{path} is not ours to overwrite, so the report is in {other}.", error=True)
    return other


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"
