import io
import subprocess
import sys
from pathlib import Path

import pytest
from workspace import Workspace

from kkl.reproduce.cli import main
from kkl.reproduce.config.catalogue import GROUPS, options
from kkl.reproduce.terminal import say

EXAMPLE = Path(__file__).parents[2] / "docs" / "example"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("--help", "reproduce"), ("run --help", "experiment=NAME"), ("list", "three_rings")],
)
def test_help_and_list_need_no_torch(arguments, expected):
    command = [sys.executable, "-X", "importtime", "-m", "kkl.reproduce.cli", *arguments.split()]
    answer = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in answer.stderr.splitlines()}
    assert expected in answer.stdout
    assert "argparse" in imported
    assert not imported & {"torch", "pandas", "hydra", "matplotlib"}


@pytest.mark.parametrize("group", GROUPS)
def test_every_option_is_described(group):
    assert options(group)
    assert all(options(group).values())


def test_list_shows_the_users_files(capsys):
    assert main(["list", "--config-dir", str(EXAMPLE / "conf")]) == 0
    assert "The Cauchy kernel." in capsys.readouterr().out


def test_the_example_is_usable_from_another_directory(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    sweep = ["-m", "experiment=moons", "methods.sliced.divergence.directions=8,32"]
    assert main(["run", "--config-dir", str(EXAMPLE / "conf"), *sweep, "--dry-run"]) == 0
    assert "12 of 12 cells would run" in capsys.readouterr().out


def test_text_cannot_drive_the_terminal(capsys):
    say("\x1b[2J[bold]é")
    assert capsys.readouterr().out == "\\x1b[2J[bold]é\n"


def test_the_worked_example_runs_in_parallel_and_its_edits_count(tmp_path):
    user = Workspace.create(tmp_path, EXAMPLE)
    command = ["run", "experiment=three_rings", "+method=sliced", "problem=two_moons"]
    command += ["kernel=cauchy", "bandwidth=1.5", "n=30", "seeds=1", "budget.evaluations=30"]
    code, output = user.complete(*command, "jobs=2")
    assert code == 0, output

    rows = user.results("outputs/three_rings").rows
    assert set(rows["problem"]) == {"two_moons"}
    assert set(rows["kernel"].dropna()) == {"Cauchy"}
    for method in ("sliced", "kkl"):
        w2 = rows.loc[rows["method"] == method, "w2_fitted"]
        assert w2.iloc[-1] < w2.iloc[0] / 2
    assert "sliced" in (user.path / "outputs/three_rings/summary.md").read_text().lower()

    module = user.path / "my_research.py"
    module.write_text(module.read_text().replace("1 / (1 + s)", "1 / (1 + 2 * s)"))
    assert "7 of 7 cells would run" in user.complete(*command, "--dry-run")[1]


def test_a_narrow_encoding_spells_out_what_it_lacks(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", output)
    assert main(["list"]) == 0
    assert b"\\u03b1" in output.buffer.getvalue()
    assert output.errors == "strict"


def test_a_misspelt_command_gets_a_suggestion(capsys):
    assert main(["compair"]) == 2
    assert "Did you mean 'compare'?" in capsys.readouterr().err
