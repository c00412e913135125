"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import shlex
import shutil

import pytest
from source_tree import ROOT, module_name, source_files

from kkl.reproduce.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Commands that need the results of an earlier one.
NEEDS_MORE = re.compile("^kkl report|tuned=")
every_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)


@every_page
def test_examples(page, tmp_path, monkeypatch):
    """Python runs as it stands, and so do commands, except that experiments are only planned."""
    text = page.read_text(encoding="utf-8")
    if "](../example" in text:
        shutil.copytree(ROOT / "docs" / "example", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {}
    for language, code in re.findall(r"^```(python|bash|sh)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if words[:1] == ["kkl"] and not NEEDS_MORE.search(line):
                planned = ["--dry-run"] * (words[1] in ("run", "reproduce"))
                assert main([*words[1:], *planned]) == 0, line


@every_page
def test_links(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            slugs = [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{path}#{anchor}"


@pytest.mark.parametrize(
    "file",
    [file for file in source_files() if ">>>" in file.read_text(encoding="utf-8")],
    ids=module_name,
)
def test_docstrings(file):
    outcome = doctest.testmod(importlib.import_module(module_name(file)))
    assert outcome.attempted > 0
    assert outcome.failed == 0
