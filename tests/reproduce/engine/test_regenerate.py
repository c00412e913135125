"""`kkl reproduce --all`: stages, early storing, failures and the log."""

import json
import signal

import pandas as pd
import pytest
from workspace import finish, wait_until

from kkl.reproduce.cli import main
from kkl.reproduce.config import tuned
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.engine import destination, progress
from kkl.reproduce.engine.plan import load_experiment

ALL = ["reproduce", "--all", "out=results", "replace=true", "jobs=1"]


def add_experiment(user, name, text):
    (user.path / f"conf/experiment/{name}.yaml").write_text(text)


@pytest.fixture
def stages(user):
    """`longer` has the cells of `toy`, and those of seed 2."""
    add_experiment(user, "longer", "defaults: [toy, _self_]\nseeds: 3\n")
    return "stages=[[toy,longer],[timed]]"


def test_an_experiment_is_stored_while_the_next_runs_and_a_killed_run_resumes(user, stages):
    (user.path / "wait-2").touch()
    with user.start(*ALL, stages, "draw=false") as process:
        wait_until((user.path / "results/toy/provenance.json").exists)
        wait_until(lambda: len(user.journal()) == 5)
        process.send_signal(signal.SIGKILL)
        finish(process)
    assert not (user.path / "results/longer").exists()
    (user.path / "wait-2").unlink()
    assert main([*ALL, stages, "draw=false"]) == 0
    assert [seed for seed, _ in user.journal()[5:]] == [2, 2, 0, 0, 1, 1]
    assert user.results("results/timed").provenance["command"] == "kkl run experiment=timed"


def test_a_failed_cell_stops_nothing_and_fails_the_command_at_its_end(user, stages, capsys):
    (user.path / "raise-2").touch()
    assert main([*ALL, stages]) == 1
    assert "longer method=without" in capsys.readouterr().err
    assert user.results("results/longer").provenance["failed_cells"] == 2
    assert (user.path / "results/timed/first_rows.csv").exists()


def test_rows_that_cannot_be_compiled_stop_no_other_experiment(user, stages, capsys):
    with (user.path / "toy_experiment.py").open("a") as module:
        module.write("\n\nclass Broken(Toy):\n    summarise = None\n")
    add_experiment(user, "longer", "defaults: [toy, _self_]\n_target_: toy_experiment.Broken\n")
    assert main([*ALL, stages, "draw=false"]) == 1
    assert "longer is not stored: TypeError" in capsys.readouterr().err
    assert len(user.results("results/timed").rows) == 4


def test_a_part_can_be_left_for_later_and_the_log_follows_both_runs(
    user, stages, monkeypatch, capsys
):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    assert main([*ALL, stages, "skip=[timed]", "draw=false"]) == 0
    assert not (user.path / "results/timed").exists()
    assert "6 cells done, 0 to do" in capsys.readouterr().err
    assert main([*ALL, stages, "experiments=[timed]"]) == 0
    assert len(user.journal()) == 10
    assert (user.path / "results/toy/first_rows.csv").exists()
    log = (user.path / ".kkl-cache/progress.log").read_text()
    assert "0 cells done, 6 to do, of which 4 in toy" in log
    assert "results/timed: 4 rows" in log


def test_a_later_stage_runs_with_the_settings_that_an_earlier_one_tuned(user, monkeypatch):
    table = user.path / "conf/tuned.csv"
    table.write_text('problem,method,version,setting\nsmall,mmd,v,"{""bandwidth"": 99}"\n')
    monkeypatch.setitem(tuned.TABLES, "search", table)
    monkeypatch.setattr(destination, "BUILT_IN", user.path / "conf")
    add_experiment(
        user,
        "search",
        "defaults: [/problem@problems.small: few_particles, /method@methods.mmd: mmd, _self_]\n"
        "_target_: kkl.reproduce.Tuning\nsettings: 2\nseeds: [1000]\nbudget: {evaluations: 3}\n"
        "search: {mmd: {grids: [{bandwidth: [1.0, 2.0]}]}}\n",
    )
    add_experiment(user, "later", "defaults: [toy, _self_]\nlevel: ${tuned:small,mmd,bandwidth}\n")
    command = [*ALL, "stages=[[search],[later]]", "draw=false"]
    assert main([*command, "out=trial"]) == 0
    assert user.results("trial/later").config["level"] == 99
    assert main(command) == 0
    (chosen,) = user.results("results/search").rows.query("chosen")["setting"]
    assert pd.read_csv(table)["setting"].tolist() == [chosen]
    assert user.results("results/later").config["level"] == json.loads(chosen)["bandwidth"]


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("skip=[timd]", "Did you mean 'timed'?"),
        ("experiments=[]", "at least one experiment"),
        ("seeds=1", "unknown key 'seeds'"),
        ("stages=[[toy],[tyo]]", "Did you mean 'toy'?"),
    ],
)
def test_bad_input_is_refused_before_any_cell_runs(user, stages, capsys, override, expected):
    assert main([*ALL, stages, override]) == 2
    assert expected in capsys.readouterr().err
    assert user.journal() == []


def test_the_first_stage_tunes_and_reads_no_tuned_setting(monkeypatch):
    first, *_, last = compose("results", Command())["stages"]
    assert set(tuned.TABLES) <= set(first)
    assert last == ["speed"]
    monkeypatch.setattr(tuned, "TABLES", {})
    for name in first:
        assert not hasattr(load_experiment(name, ["scale=paper"]), "tuned")
