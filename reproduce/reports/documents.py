"""Keeps a project's README and docs equal to its committed results.

A document asks for the table `results/three_rings/summary.md` with these two lines:

    <!-- table: three_rings/summary -->
    <!-- end -->
"""

import re
from pathlib import Path

from kkl.reproduce.files import write_atomically

_COMMITTED_FOLDER = "results"
# A block holds no other marker, so that a forgotten end cannot swallow the text after it.
_BLOCK = re.compile(
    r"^(<!-- table: (?P<name>[\w-][\w.-]*(?:/[\w-][\w.-]*)?) -->\n)(?:(?!<!--).)*^(<!-- end -->)",
    re.MULTILINE | re.DOTALL,
)


def refresh_documents(directory: Path) -> None:
    """Rewrite the tables in the documents beside `results`. Trial runs elsewhere change none."""
    directory = directory.resolve()
    if directory.name != _COMMITTED_FOLDER:
        return
    project = directory.parent
    for document in [*project.glob("README.md"), *sorted(project.glob("docs/**/*.md"))]:
        content = document.read_bytes()
        if b"<!-- table: " in content:
            text = document.read_text(encoding="utf-8")
            if (refreshed := with_tables(text, directory)) != text:
                write_atomically(document, refreshed.encode())


def with_tables(text: str, directory: Path) -> str:
    """`text` with each marked block set to its table in `directory`, where there is one."""

    def fill(block: re.Match[str]) -> str:
        table = directory / f"{block['name']}.md"
        if not table.is_file():
            return block[0]
        return f"{block[1]}\n{table.read_text(encoding='utf-8')}\n{block[3]}"

    return _BLOCK.sub(fill, text)
