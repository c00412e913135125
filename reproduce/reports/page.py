"""The page that a report fills: it writes each figure and table, and remembers what it holds."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.reports.escaping import escape_latex, escape_markdown
from kkl.reproduce.reports.style import PAGE
from kkl.reproduce.reports.tables import Table, csv_text

# Files that lie in the same folder and are not the page's.
_RESERVED_NAMES = ("rows", "readme")


@dataclass(frozen=True)
class Item:
    """One entry of a page. A picture is shown from the first of its `files`."""

    kind: Literal["figure", "animation", "table", "text"]
    caption: str
    files: list[str] = field(default_factory=list)
    table: Table | None = None
    main: bool = False
    inches: float = PAGE


class Page:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.items: list[Item] = []

    def figure(self, name: str, figure: Figure, caption: str, pdf: bool = True) -> None:
        """Write NAME.png and NAME.pdf. The same figure always gives the same bytes."""
        paths = self._claim(name, ("png", "pdf") if pdf else ("png",))
        figure.savefig(paths[0], metadata={"Software": None})
        if pdf:
            figure.set_layout_engine(None)  # The layout is done, and costs as much as the drawing.
            figure.savefig(paths[1], metadata={"CreationDate": None})
        files = [path.name for path in paths]
        self.items.append(Item("figure", caption, files, inches=round(figure.get_figwidth(), 2)))

    def table(self, name: str, frame: pd.DataFrame, caption: str, main: bool = False) -> None:
        """Write NAME.csv, NAME.md and NAME.tex. A `main` table is shown in the terminal too."""
        table = Table.from_frame(frame)
        texts = {
            "csv": csv_text(frame),
            "md": f"{table.markdown()}\n{escape_markdown(caption)}\n",
            "tex": f"% {escape_latex(caption)}\n% Needs \\usepackage{{booktabs}}.\n{table.latex()}",
        }
        paths = self._claim(name, tuple(texts))
        for path, text in zip(paths, texts.values(), strict=True):
            path.write_text(text, encoding="utf-8", newline="\n")
        self.items.append(Item("table", caption, [path.name for path in paths], table, main))

    def animation(self, name: str, gif: bytes, caption: str) -> None:
        (path,) = self._claim(name, ("gif",))
        path.write_bytes(gif)
        self.items.append(Item("animation", caption, [path.name]))

    def text(self, paragraph: str) -> None:
        self.items.append(Item("text", paragraph))

    def _claim(self, name: str, suffixes: tuple[str, ...]) -> list[Path]:
        """Unused paths for `name`, which may hold a user's name for a method or a problem."""
        taken = {file.casefold() for item in self.items for file in item.files}
        stem = base = re.sub(r"[^\w.-]+", "_", name).strip("._")[:100] or "unnamed"
        copies = 1
        while stem.casefold() in _RESERVED_NAMES or f"{stem}.{suffixes[0]}".casefold() in taken:
            copies += 1
            stem = f"{base}_{copies}"
        self.folder.mkdir(parents=True, exist_ok=True)
        return [self.folder / f"{stem}.{suffix}" for suffix in suffixes]
