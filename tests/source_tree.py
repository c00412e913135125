"""The project's Python files, at any depth."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("kkl", "baselines", "reproduce", "conf")


def source_files(*folders):
    # rglob does not follow the links from kkl/ to the other folders.
    files = sorted(file for folder in folders or FOLDERS for file in (ROOT / folder).rglob("*.py"))
    assert files
    return files


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "kkl" else ("kkl", *parts))
