"""Reports of the user's own, and what every report says of overrides, through the command."""

import pandas as pd
import pytest
from source_tree import ROOT
from workspace import Workspace

from kkl.reproduce import load
from kkl.reproduce.cli import main

EXAMPLE = ROOT / "docs" / "example"
TINY = ["n=9", "seeds=1", "budget.evaluations=3", "snapshot_seeds=0", "jobs=1"]
RUN = ["run", "experiment=three_rings", "method=mmd", *TINY]
OWN = "my_report.draw"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    path = Workspace.create(tmp_path, EXAMPLE).path
    monkeypatch.chdir(path)
    return path / "outputs" / "three_rings"


def tables(folder):
    return [path.name for path in folder.glob("*.md") if path.name != "README.md"]


def test_the_manuals_report_is_drawn_and_stays(folder, capsys):
    code = (EXAMPLE / "my_report.py").read_text(encoding="utf-8").partition("\n\n")[2]
    assert code in (ROOT / "docs/use/extending.md").read_text(encoding="utf-8")
    assert main([*RUN, f"report={OWN}"]) == 0
    assert "of every run" in capsys.readouterr().out
    assert pd.read_csv(folder / "final.csv")["method"].tolist() == [
        "mmd",
        "true_sample",
        "best_possible",
    ]
    assert main(["report", "outputs"]) == 0
    assert f"--report={OWN}" in capsys.readouterr().err
    assert "three_rings/runs.png" in (folder.parent / "index.html").read_text(encoding="utf-8")


def test_a_stored_report_is_imported_only_if_the_user_names_it(folder):
    assert main([*RUN, f"report={OWN}", "draw=false"]) == 0
    module, trace = folder.parents[1] / "my_report.py", folder.parents[1] / "imported"
    module.write_bytes(module.read_bytes() + b"open('imported', 'w').close()\n")
    assert main(["report", "outputs", "--report", "another.draw"]) == 0
    assert not trace.exists()
    assert tables(folder) == ["first_rows.md"]
    assert main(["report", "outputs", "--report", OWN]) == 0
    assert trace.exists()
    assert tables(folder) == ["final.md"]


def test_an_error_in_a_report_is_located_loses_no_rows_and_stops_no_other(folder, capsys):
    module = folder.parents[1] / "my_report.py"
    module.write_bytes(module.read_bytes().replace(b'scatter(final["w2"]', b'scatter(final["w9"]'))
    assert main(["run", "experiment=mixture", "method=mmd", *TINY, "draw=false"]) == 0
    assert main([*RUN, f"report={OWN}"]) == 2
    assert "in my_report.py at line 12: KeyError: 'w9'" in capsys.readouterr().err
    assert load(folder).rows["w2"].notna().all()
    assert tables(folder) == ["first_rows.md"]
    assert (folder.parent / "mixture" / "summary.md").is_file()


@pytest.mark.parametrize(
    ("arguments", "table"),
    [
        ("experiment=three_rings", "three_rings/summary"),
        ("experiment=three_rings -m m=9,12", "three_rings/summary"),
        ("experiment=leaderboard problem=three_rings", "leaderboard/overview"),
        ("experiment=flow_scaling alpha=null problem=three_rings", "flow_scaling/summary"),
    ],
)
@pytest.mark.usefixtures("unsaved_figures")
def test_a_table_says_which_tuned_setting_was_replaced(arguments, table, folder, capsys):
    assert main(["run", *arguments.split(), "method=mmd", "bandwidth=7", *TINY]) == 0
    sentence = "Overrides replaced tuned or published settings: MMD's bandwidth (0."
    assert sentence in capsys.readouterr().out
    assert sentence in (folder.parent / f"{table}.md").read_text(encoding="utf-8")
    values = (folder.parent / f"{table}.csv").read_text(encoding="utf-8")
    assert "MMD, untuned" in values or ",bandwidth\n" in values
