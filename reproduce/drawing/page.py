"""The page that a report fills: it writes each figure and table, and remembers what it holds."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from kkl.reproduce.drawing.escaping import escape_markdown
from kkl.reproduce.drawing.latex import escape_latex
from kkl.reproduce.drawing.tables import Table, csv_text
from kkl.reproduce.files import Folder
from kkl.reproduce.store import ROWS
from kkl.reproduce.terminal import say

# Files that lie in the same folder and are not the page's.
_RESERVED_FILES = {ROWS, "readme.md"}
_SCREEN_DPI = 130
_BESIDE = "kkl-"


@dataclass(frozen=True)
class Item:
    """One entry of a page. A picture is shown from the first of its `files`."""

    kind: Literal["figure", "animation", "table", "text", "heading"]
    caption: str
    files: list[str] = field(default_factory=list)
    table: Table | None = None
    main: bool = False
    pixels: int = 0  # A figure's width on a screen, so that all figures' text has one size.


class Page:
    """What a report `draw(results, page)` fills with figures, tables and text.

    Args:
        folder: Where the files go. A file of the user's there is never replaced.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = Folder(folder)
        self.items: list[Item] = []
        self.caveat = ""  # It ends the caption of every table, since each is also read alone.
        self._part = ""

    @property
    def files(self) -> set[str]:
        return {file for item in self.items for file in item.files}

    def clear(self) -> None:
        """Start again. The files stay."""
        self.items, self._part = [], ""

    def begin_part(self, title: str) -> None:
        """Put `title` over what follows, and into its files' names."""
        self._part = title
        self.items.append(Item("heading", title))

    def figure(self, name: str, figure: Figure, caption: str, pdf: bool = True) -> None:
        """Write NAME.png and NAME.pdf. The same figure always gives the same bytes.

        Args:
            name: Any text, which is made a safe and unique file name.
            figure: A matplotlib figure.
            caption: The text below it.
            pdf: False leaves out the PDF.
        """
        contents = {"png": _png(figure)}
        if pdf:
            figure.set_layout_engine(None)  # The layout is done, and costs as much as the drawing.
            contents["pdf"] = _pdf(figure)
        pixels = round(_SCREEN_DPI * figure.get_figwidth())
        self.items.append(Item("figure", caption, self._write(name, contents), pixels=pixels))

    def table(self, name: str, frame: pd.DataFrame, caption: str, main: bool = False) -> None:
        """Write NAME.csv, NAME.md and NAME.tex.

        Args:
            name: Any text, which is made a safe and unique file name.
            frame: The table.
            caption: The text below it.
            main: True shows it in the terminal too.
        """
        table, caption = Table.from_frame(frame), f"{caption} {self.caveat}".strip()
        texts = {
            "csv": csv_text(frame),
            "md": f"{table.markdown()}\n{escape_markdown(caption)}\n",
            "tex": f"% {escape_latex(caption)}\n% Use booktabs and graphicx.\n{table.latex()}",
        }
        files = self._write(name, {suffix: text.encode() for suffix, text in texts.items()})
        self.items.append(Item("table", caption, files, table, main))

    def animation(self, name: str, gif: bytes, caption: str) -> None:
        """Write NAME.gif."""
        self.items.append(Item("animation", caption, self._write(name, {"gif": gif})))

    def text(self, paragraph: str) -> None:
        """Add a paragraph to the page.

        Args:
            paragraph: Plain text.
        """
        self.items.append(Item("text", paragraph))

    def _write(self, name: str, contents: dict[str, bytes]) -> list[str]:
        taken = {usual_name(file.casefold()) for file in self.files} | _RESERVED_FILES
        base = re.sub(r"[^\w.-]+", "_", f"{name} {self._part}").strip("._")[:100] or "unnamed"
        stem, copies = base, 1
        while any(usual_name(f"{stem}.{suffix}".casefold()) in taken for suffix in contents):
            copies += 1
            stem = f"{base}_{copies}"
        return [write_beside(self.folder, f"{stem}.{end}", data) for end, data in contents.items()]


def write_beside(folder: Folder, name: str, content: bytes) -> str:
    """Write `name`, or kkl-NAME if the user has a file of that name. Returns the name written."""
    free = free_name(folder, name)
    folder.write(free, content)
    if free != name:
        say(f"{folder.path / name} is not as kkl wrote it, so ours is {free}.", error=True)
    return free


def free_name(folder: Folder, name: str) -> str:
    """The name that `write_beside` would use."""
    while not folder.is_free(name):
        name = _BESIDE + name
    return name


def usual_name(name: str) -> str:
    """The name that `write_beside` was asked for."""
    return re.sub(f"^({_BESIDE})+", "", name)


def _png(figure: Figure) -> bytes:
    """With a palette of 256 colours, which looks the same and takes a third of the bytes."""
    raw, content = io.BytesIO(), io.BytesIO()
    figure.savefig(raw, format="png", pil_kwargs={"compress_level": 0})
    indexed = Image.open(raw).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT)
    indexed.save(content, "PNG", dpi=(figure.dpi, figure.dpi))
    return content.getvalue()


def _pdf(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()
