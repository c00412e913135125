"""`kkl run` and `kkl reproduce`, serially: the cache, failures, sweeps and where results go."""

import json
import platform

import joblib
import pandas as pd
import pytest
import torch

from kkl.reproduce.cli import main
from kkl.reproduce.engine.plan import load_experiment


def test_a_run_stores_rows_arrays_config_and_provenance(user, capsys):
    assert main(["run", "experiment=toy", "level=2", "jobs=1", f"out={user.path}/é (1)"]) == 0
    results = user.results("é (1)/toy")
    assert results.rows[["method", "seed", "runs"]].to_numpy().tolist() == [
        [method, seed, 2] for seed in (0, 1) for method in ("with_alpha", "without")
    ]
    for row in results.rows.itertuples():
        assert results.arrays_of(row.cell)["draw"].tolist() == [row.value] * 3
    assert results.config["methods"]["with_alpha"]["alpha"] == 0.5
    assert results.provenance["command"] == "kkl run experiment=toy level=2"
    assert results.provenance["packages"]["torch"] == torch.__version__
    stored = json.dumps([results.provenance, results.config], ensure_ascii=False)
    assert str(user.path.parent) not in stored
    assert f'"{platform.node()}"' not in stored
    assert "with_alpha" in capsys.readouterr().out


def test_only_new_cells_are_computed(user, capsys):
    user.run()
    first = user.results().rows.set_index("cell")["value"]
    user.run()
    user.run("method=[without,with_alpha]")
    assert len(user.journal()) == 4
    capsys.readouterr()
    user.run("seeds=3", "+method=third", "--dry-run")
    assert "5 of 9 cells would run" in capsys.readouterr().out
    assert len(user.journal()) == 4
    user.run("seeds=3", "+method=third")
    assert len(user.journal()) == 9
    assert user.results().rows.set_index("cell")["value"][first.index].equals(first)


def test_a_dry_run_writes_nothing(user):
    user.run("--dry-run")
    assert not {"outputs", ".kkl-cache"} & {path.name for path in user.path.iterdir()}


def test_a_changed_input_file_is_not_answered_from_the_cache(user):
    values = []
    for offset in ("10", "200"):
        (user.path / "offset.txt").write_text(offset)
        user.run("data=offset.txt")
        values.append(user.results().rows["value"])
    assert (values[1] - values[0]).tolist() == pytest.approx([190] * 4)
    assert list(user.results().provenance["input_files"].values()) == ["offset.txt"]


def test_an_input_file_that_changes_during_the_run_fails_its_cells(user, capsys):
    (user.path / "journal.txt").touch()
    (user.path / "conf/method/third.yaml").write_text(
        "_target_: toy_experiment.Method\nkernel: journal.txt\n"
    )
    assert user.run("method=third", "seeds=1") == 1
    assert "changed after the command began" in capsys.readouterr().err


def flip_a_late_bit(content):
    """In the zip file's directory, which its own checksums leave out."""
    at = content.rindex(b"PK\x01\x02") + 46
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[::-1], flip_a_late_bit]
)
def test_a_damaged_cell_is_computed_again(user, damage):
    user.run()
    rows = user.results().rows
    cell = next((user.path / ".kkl-cache").rglob("result.npz"))
    cell.write_bytes(damage(cell.read_bytes()))
    assert user.run() == 0
    assert len(user.journal()) == 5
    pd.testing.assert_frame_equal(user.results().rows, rows)


def test_failures_are_all_listed_and_retried_and_stop_no_other_cell(user, capsys):
    (user.path / "raise-0").touch()
    assert user.run() == 1
    message = capsys.readouterr().err
    assert message.count("ZeroDivisionError: seed 0 [red]broke") == 2
    logs = [line.removeprefix("    log: ") for line in message.splitlines() if "log: " in line]
    assert ["Traceback" in (user.path / log).read_text() for log in logs] == [True, True]
    rows = user.results().rows
    assert rows.loc[rows["status"] == "failed", "seed"].tolist() == [0, 0]
    assert rows["value"].count() == 2

    (user.path / "raise-0").unlink()
    assert user.run() == 0
    assert [seed for seed, _ in user.journal()[4:]] == [0, 0]


def test_a_violated_verdict_fails_the_command_after_the_rows_are_stored(user):
    assert user.run("level=-1") == 1
    assert len(user.results().rows) == 4


def test_a_sweep_tells_its_points_apart_and_stores_shared_cells_once(user):
    assert user.run("-m", "alpha=0.1,0.2", "level=0,5") == 0
    sweep = user.results()
    assert len(user.journal()) == len(sweep.rows) == 12
    assert not sweep.rows.duplicated(sweep.labels).any()
    assert set(sweep.rows["level"]) == {0, 5}
    assert sweep.rows.loc[sweep.rows["method"] == "without", "alpha"].isna().all()
    assert "level" not in sweep.config
    assert len(sweep.points()) == 4

    user.run("alpha=0.2", "level=5")
    point, alone = sweep.points()["alpha=0.2 level=5"], user.results()
    pd.testing.assert_frame_equal(point.rows, alone.rows)
    assert point.config == alone.config


def test_swept_methods_share_one_table(user):
    user.run("-m", "method=third,without")
    assert list(user.results().points()) == [""]
    assert set(user.results().rows["method"]) == {"third", "without"}


def test_only_an_unchanged_paper_run_writes_to_results(user, capsys):
    user.run("scale=paper")
    committed = (user.path / "results/toy/rows.csv").read_bytes()
    assert user.run() == user.run("scale=paper", "level=1") == 0
    assert user.run("out=results") == 2
    assert "paper's scale" in capsys.readouterr().err
    assert (user.path / "results/toy/rows.csv").read_bytes() == committed
    assert user.run("scale=paper", "level=1", "out=results") == 0
    assert user.results("results/toy").config["level"] == 1


def test_earlier_tables_never_stay_beside_new_rows(user):
    main(["run", "experiment=toy", "jobs=1"])
    user.run("method=third")
    assert "without" not in (user.path / "outputs/toy/first_rows.csv").read_text()


def test_reproduce_gives_timed_cells_all_threads_and_repeats_nothing(user):
    command = ["reproduce", "experiments=[timed,toy]", "jobs=1", "draw=false"]
    assert main(command) == main(command) == 0
    assert len(user.journal()) == 8
    assert set(user.results().rows["threads"]) == {1}
    assert set(user.results("outputs/timed").rows["threads"]) == {joblib.cpu_count()}
    assert torch.get_num_threads() == 1


def test_the_device_reaches_the_cells():
    cells = load_experiment("three_rings", ["device=cuda", "true_sample=false"]).cells()
    assert {cell.arguments["device"] for cell in cells} == {"cuda"}


def test_another_kernel_keeps_a_numeric_bandwidth(user):
    user.run("kernel=periodic", "+method=third", "~method=without")
    methods = user.results().config["methods"]
    assert {name: method["kernel"] for name, method in methods.items()} == {
        "with_alpha": {"_target_": "kkl.Periodic", "bandwidth": 2},
        "third": {"_target_": "kkl.Periodic", "bandwidth": 1},
    }


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("alpha=abc", "alpha: Input should be a valid number, got 'abc'"),
        ("seeds=true", "seeds: Input should be a valid integer, got True"),
        ("seeds=0", "at least one cell"),
        ("alhpa=1", "Did you mean 'alpha'?"),
        ("+alhpa=1", "Did you mean 'alpha'?"),
        ("methods.without.kernel.bandwith=1", "Did you mean 'methods.without.kernel.bandwidth'?"),
        ("+methods.without.kernel.bandwith=1", "Did you mean 'bandwidth'?"),
        ("methods.without.kernel.bandwidth=-1", "got -1"),
        ("methods.without._target_=nowhere.Method", "unknown module 'nowhere'"),
        ("methods.without._target_=toy_experimnet.Method", "Did you mean 'toy_experiment'?"),
        ("methods.without.kernel._target_=kkl.Gausian", "Did you mean 'Gaussian'?"),
        ("mehtod=third", "Did you mean 'method'?"),
        ("~method=third", "unknown method 'third'"),
        ("report=flwos", "Did you mean 'flows'?"),
        ("hydra.lancher.n_jobs=1", "Did you mean 'hydra.launcher.KEY'?"),
        ("--dryrun", "Did you mean '--dry-run'?"),
        ("level=range(1,1000000000)", "a sweep must have 1 to 10,000 values"),
        ("+methods.withuot.alpha=1", "Did you mean 'without'?"),
        ("method=kll", "third, trace, with_alpha, without"),
        ("kernel=box", "gaussian"),
        ("experiment=tyo", "Did you mean 'toy'?"),
        ("scale=huge", "paper, quick"),
        ("scale=[quick,paper]", "takes one name"),
        ("hydra/launcher=ray", "submitit_slurm"),
        ("device=cdua", "Did you mean 'cuda'?"),
        ("device=cuda:99", "needs that GPU"),
        ("jobs=0", "got 0"),
        ("alpha=0.1,0.2", "Add -m"),
        ("data=é.txt", "quote"),
        ("out=baselines.py", "baselines.py"),
        ("methods=null", "write method=[a,b]"),
        ("~scale", "needs the key scale"),
        ("_target_=toy_experiment.Method", "must have a method `cells`"),
    ],
)
def test_bad_input_gets_one_line_before_any_cell_runs(user, capsys, override, expected):
    assert user.run(override) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert expected in message
    assert user.journal() == []


def test_a_sweep_has_one_report(user, capsys):
    assert user.run("-m", "report=rows,flows") == 2
    assert "one report" in capsys.readouterr().err


def test_another_kernel_keeps_what_is_typed_into_one_methods(user):
    assert user.run("kernel=periodic", "+methods.without.kernel.period=3") == 2
    assert user.run("kernel=periodic", "methods.without.kernel._target_=kkl.Laplace") == 0
    methods = user.results().config["methods"]
    assert methods["without"]["kernel"] == {"_target_": "kkl.Laplace", "bandwidth": 3}
    assert methods["with_alpha"]["kernel"]["_target_"] == "kkl.Periodic"


def test_a_value_that_a_file_leaves_open_comes_from_the_command(user, capsys):
    file = user.path / "conf/experiment/toy.yaml"
    file.write_text(file.read_text().replace("alpha: 0.5", "alpha: ???"))
    assert user.run() == 2
    assert "Add alpha=VALUE" in capsys.readouterr().err
    assert user.run("alpha=0.25", "method=with_alpha") == 0
    assert set(user.results().rows["alpha"]) == {0.25}


def test_a_bad_last_point_stops_the_sweep_before_its_first(user):
    assert user.run("-m", "methods.without.kernel.bandwidth=1,-1") == 2
    assert user.journal() == []


def test_a_file_with_one_of_our_names_is_not_ignored(user, capsys):
    (user.path / "conf/method/third.yaml").rename(user.path / "conf/method/mmd.yaml")
    assert user.run() == 0
    assert user.run("method=mmd") == 2
    assert "Rename your file" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        b"kernel: {\n",
        "# méthode\na: 1\n".encode("latin-1"),
        b"defaults: [third]\n",
        b"defaults: 3\n",
        b"defaults: [{}]\n",
        b"- 1\n",
        b"1\n",
    ],
)
def test_broken_yaml_is_named(user, capsys, content):
    (user.path / "conf/method/third.yaml").write_bytes(content)
    assert user.run("method=third") == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "third" in message


def test_a_syntax_error_in_a_late_import_is_named(user, capsys):
    (user.path / "late.py").write_text("def (:\n")
    with (user.path / "toy_experiment.py").open("a") as module:
        module.write("\n\ndef later():\n    import late\n")
    assert user.run() == 2
    assert "late.py" in capsys.readouterr().err
