"""Stored results give the tables that are committed, and those of the first release still draw."""

import re
import shutil

import pandas as pd
import pytest
from site_links import links
from source_tree import ROOT

from kkl.reproduce import store
from kkl.reproduce.reports.build import report
from kkl.reproduce.reports.documents import with_tables
from kkl.reproduce.reports.exports import NOTE, is_export
from kkl.reproduce.reports.index import INDEX_FILES
from kkl.reproduce.reports.sections import draw_section

RESULTS = ROOT / "results"
VERSION_1 = ROOT / "tests" / "data" / "results_version_1"

pytestmark = pytest.mark.usefixtures("unsaved_figures")


def kept_by_git(folder):
    return {path.name for path in folder.glob("[!.]*.*") if not is_export(path.name)}


def assert_same_drawing(folder, committed, but=()):
    assert kept_by_git(folder) == kept_by_git(committed) - set(but)
    for table in folder.glob("*.tex"):
        assert "{[}U+" not in table.read_text(encoding="utf-8"), f"LaTeX cannot set {table.name}"
    for name in kept_by_git(folder):
        if name.endswith(".csv"):
            # Another processor may round the last digit of a fit otherwise.
            ours, theirs = (
                pd.read_csv(one / name, low_memory=False) for one in (folder, committed)
            )
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=0, obj=name)
        elif name.endswith((".md", ".html")):
            ours, theirs = ((one / name).read_text(encoding="utf-8") for one in (folder, committed))
            assert ours == theirs, name


@pytest.mark.parametrize("committed", store.find(RESULTS), ids=lambda folder: folder.name)
def test_a_committed_report_comes_out_as_it_is(committed, tmp_path):
    assert not draw_section(tmp_path, store.load(committed)).error
    for name in store.FILES:
        shutil.copy(committed / name, tmp_path)
    assert_same_drawing(tmp_path, committed, but=INDEX_FILES)


def test_a_fresh_clones_pages_have_no_dead_link_and_come_out_as_they_are(tmp_path, capsys):
    ignored = shutil.ignore_patterns("*.pdf", "*.tex", NOTE)
    clone = shutil.copytree(RESULTS, tmp_path / "clone", ignore=ignored)
    pages = [*clone.rglob("*.html"), *clone.rglob("*.md")]
    assert [link for page in pages for link in links(page) if not link.is_file()] == []
    report(clone, only=[])
    assert_same_drawing(clone, RESULTS)
    for page in clone.glob("*/index.html"):
        assert page.read_bytes() == (RESULTS / page.relative_to(clone)).read_bytes()
    assert "not run" not in set(pd.read_csv(clone / "claims.csv")["verdict"])
    assert "Your own experiments" not in (clone / "README.md").read_text(encoding="utf-8")
    screen = capsys.readouterr().out.strip().splitlines()
    assert len(screen) <= 40
    assert max(map(len, screen[:-1])) <= 100


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name
)
def test_the_manuals_tables_are_the_committed_ones(page):
    text = page.read_text(encoding="utf-8")
    names = re.findall(r"^<!-- table: (\S+) -->$", text, re.M)
    assert len(names) == text.count("\n<!-- end -->")
    assert [name for name in names if not (RESULTS / f"{name}.md").is_file()] == []
    assert with_tables(text, RESULTS) == text


def test_results_of_the_first_release_are_redrawn_in_place(tmp_path):
    copy = shutil.copytree(VERSION_1, tmp_path / "copy", ignore=shutil.ignore_patterns("toy"))
    stale = [copy / "verdicts.md", copy / "heart_to_spiral" / "summary.md"]
    for path in stale:
        path.write_text("As it was drawn then")
    report(copy)
    assert list(copy.rglob("kkl-*")) == []
    assert all(path.read_text(encoding="utf-8").startswith("| ") for path in stale)
    assert len(store.find(copy)) == 5
    assert "[From a heart to a spiral](" in (copy / "README.md").read_text(encoding="utf-8")
    # Each of them was made with overrides.
    assert set(pd.read_csv(copy / "claims.csv")["verdict"]) == {"not run"}
    assert all(list(folder.glob("*.tex")) for folder in store.find(copy))
    now, then = (pd.read_csv(one / "heart_to_spiral" / "summary.csv") for one in (copy, VERSION_1))
    scores = then.columns.drop("rank")  # One seed supports no rank.
    pd.testing.assert_frame_equal(now[scores], then[scores])
