import re
import shutil
from dataclasses import replace

import matplotlib
import pandas as pd
import pytest
from site_links import links
from stored_flows import run, stored

from kkl.reproduce import store
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.reports import exports
from kkl.reproduce.reports.build import report
from kkl.reproduce.reports.documents import refresh_documents

NAME = r"_<b>$\x$ & co"
ALL_FAILED = stored(run("kkl", 0, None, "failed"))
PLAIN = replace(
    ALL_FAILED, rows=pd.DataFrame({"cell": ["a"], "x": [1]}), provenance={"report": "rows"}
)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    directory = tmp_path_factory.mktemp("drawn")
    runs = [run(method, seed, 0.1 + seed / 7) for method in ("kkl", NAME) for seed in range(3)]
    store.save(stored(*runs, name="toy é#1", particles=True), directory)
    report(directory)
    return directory


def test_the_pages_link_what_git_keeps_and_need_no_network(drawn):
    shown = {path for path in drawn.rglob("*") if path.suffix in (".png", ".gif", ".csv")}
    assert len(shown) == 7
    for page in (*drawn.rglob("index.html"), *drawn.rglob("README.md")):
        text = page.read_text(encoding="utf-8")
        assert shown <= links(page)
        assert all(link.is_file() and link.suffix not in (".pdf", ".tex") for link in links(page))
        assert "kkl run" in text
        assert "CPU time: 1.5 s" in text
        assert "<b>" not in text


def test_several_experiments_get_a_page_each_under_their_questions(tmp_path, capsys):
    hostile = {"report": "rows", "description": NAME, "command": f"kkl run 'n={NAME}'"}
    for name in ("kernel_limit", "published", "<b>[é](x)"):
        store.save(replace(PLAIN, name=name, provenance=hostile), tmp_path)
    report(tmp_path)
    assert capsys.readouterr().out.count("The first 1 of the 1 rows") == 3
    for name in ("index.html", "README.md"):
        text, pages = (tmp_path / name).read_text(encoding="utf-8"), set(tmp_path.glob(f"*/{name}"))
        assert links(tmp_path / name) - {tmp_path / "index.html"} == pages
        assert [tmp_path / name in links(page) for page in pages] == [True] * 3
        in_order = "Which divergence.*KKL between KL and MMD.*Run with n=.*Your own.*published"
        assert re.search(in_order, text, re.S)
        text += "".join(page.read_text(encoding="utf-8") for page in pages)
        assert "<b>" not in re.sub("(?m)^`kkl run.*`$", "", text)
    before = contents(tmp_path)
    report(tmp_path / "published")
    assert contents(tmp_path) == before
    assert capsys.readouterr().out.endswith(f"Report: {tmp_path / 'published' / 'index.html'}\n")


def test_a_pull_that_leaves_ignored_files_behind_makes_none_the_users(tmp_path):
    clone, upstream = tmp_path / "clone", tmp_path / "upstream"
    for directory, value in ((clone, 1), (upstream, 2)):
        store.save(replace(PLAIN, rows=PLAIN.rows.assign(x=value)), directory)
        report(directory)
    ignored = shutil.ignore_patterns("*.tex", exports.NOTE)
    shutil.copytree(upstream, clone, ignore=ignored, dirs_exist_ok=True)
    assert contents(clone) != contents(upstream)
    report(clone)
    assert contents(clone) == contents(upstream)


def test_pdfs_have_no_type_3_fonts(drawn):
    pdfs = [path.read_bytes() for path in drawn.rglob("*.pdf")]
    assert len(pdfs) == 2
    assert all(b"/Type3" not in pdf and b"/FontFile2" in pdf for pdf in pdfs)


def test_drawing_again_gives_the_same_bytes_and_keeps_the_callers_settings(drawn, tmp_path):
    again = shutil.copytree(drawn, tmp_path / "again")
    with matplotlib.rc_context({"font.size": 30, "pdf.fonttype": 3}):
        before = dict(matplotlib.rcParams.copy())
        report(again)
        assert dict(matplotlib.rcParams.copy()) == before
    assert contents(again) == contents(drawn)


def test_figures_of_earlier_results_go_and_other_files_stay(drawn, tmp_path):
    again = shutil.copytree(drawn, tmp_path / "again")
    folder = store.save(replace(ALL_FAILED, name="toy é#1"), again)
    (folder / "mine.png").write_bytes(b"")
    report(again, only=[])
    assert [path.name for path in folder.glob("*.png")] == ["mine.png"]
    assert "Every cell failed" in (again / "index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "index.html",
        "toy/README.md",
        "toy/first_rows.csv",
        "toy/first_rows.tex",
        "toy/report.json",
    ],
)
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_file_stays_and_ours_goes_beside_it(name, is_edited, tmp_path, capsys):
    store.save(PLAIN, tmp_path)
    if is_edited:
        report(tmp_path)
    mine = tmp_path / name
    ours = mine.with_name(f"kkl-{mine.name}")
    mine.write_text("Mine")
    for _ in range(2):
        report(tmp_path)
        assert mine.read_text() == "Mine"
        assert list(tmp_path.rglob("kkl-*")) == [ours]
        assert f"so ours is {ours.name}" in capsys.readouterr().err
    mine.unlink()
    report(tmp_path)
    assert mine.exists()
    assert not ours.exists()


def test_the_ledger_goes_with_its_experiments_but_for_a_table_that_was_edited(tmp_path):
    (tmp_path / "ledger.csv").write_text("Mine")
    folder = store.save(replace(PLAIN, name="rings_as_published"), tmp_path)
    store.save(PLAIN, tmp_path)
    report(tmp_path)
    assert "(kkl-ledger.csv)" in (tmp_path / "published.md").read_text(encoding="utf-8")
    (tmp_path / "verdicts.md").write_text("Edited")
    shutil.rmtree(folder)
    report(tmp_path)
    left = {path.name for path in tmp_path.glob("[!.]*.*")}
    assert left == {"README.md", "index.html", "ledger.csv", "verdicts.md"}


def test_names_become_files_of_their_own_inside_the_folder(tmp_path):
    page = Page(tmp_path)
    for name in ("rows", "../a", "a", "A"):
        page.table(name, pd.DataFrame({"x": [1]}), "")
    names = {path.name for path in tmp_path.glob("*.csv")}
    assert names == {"rows_2.csv", "a.csv", "a_2.csv", "A_3.csv"}


def test_documents_follow_the_committed_results_alone(tmp_path):
    unclosed = "<!-- table: toy/t -->\nkept\n"
    (tmp_path / "README.md").write_text(
        f"{unclosed}<!-- table: toy/t -->\nold\n<!-- end -->\nend\n"
    )
    for folder, value in (("results", 7), ("outputs", 8)):
        Page(tmp_path / folder / "toy").table("t", pd.DataFrame({"x": [value]}), "Caption.")
        refresh_documents(tmp_path / folder)
    table = "| x |\n| --: |\n| 7 |\n\nCaption.\n"
    expected = f"{unclosed}<!-- table: toy/t -->\n\n{table}\n<!-- end -->\nend\n"
    assert (tmp_path / "README.md").read_text() == expected
