"""The project's Python files, at any depth."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("kkl", "baselines", "reproduce", "conf")


def source_files(*folders):
    # rglob does not follow the links from kkl/ to the other folders.
    files = sorted(file for folder in folders or FOLDERS for file in (ROOT / folder).rglob("*.py"))
    assert files
    return files


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "kkl" else ("kkl", *parts))
