import os
import sys
import types
from pathlib import Path

import numpy as np
import ot  # noqa: F401 (Where it loads KeOps, that adds to sys.path.)
import pandas as pd
import pytest

import kkl
from kkl.reproduce import run
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose
from kkl.reproduce.config.words import as_value


def test_a_call_gives_the_rows_of_the_command_and_shares_its_cache(user, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", types.ModuleType("__main__"))
    monkeypatch.delenv("KEOPS_VERBOSE", raising=False)
    before = list(sys.path), dict(os.environ)
    results = run("toy", alpha=np.float64(0.25), seeds=np.int64(3), method=["with_alpha"], jobs=1)
    assert (sys.path, os.environ) == before
    assert capsys.readouterr().out == ""
    assert repr(results) == "Results('toy', rows=3, columns=9, arrays=3)"
    assert not (user.path / "outputs/toy/report.json").exists()
    assert user.run("alpha=0.25", "seeds=3", "method=with_alpha") == 0
    assert len(user.journal()) == 3
    pd.testing.assert_frame_equal(results.rows, user.results().rows)


def test_values_arrive_as_values_and_text_as_text():
    texts = ["a, b", "null", "1e3", "True", "${seed}", "\\${x", 'it\'s "é"\\', "a=[1]\n", " ", ""]
    value = {"texts": texts, "numbers": [1e-20, -1, np.inf, None, True, [], {"a": 0.1}]}
    command = Command.parse([f"+given={as_value(value, 'given')}"])
    assert compose("config", command)["given"] == value
    assert as_value((range(2), np.eye(1), Path("a b")), "given") == "[[0,1],[[1.0]],'a b']"


def test_a_sweep_with_nested_settings_and_awkward_paths(user):
    data, out = Path("1, 2 (é).txt"), user.path / "my results, new"
    data.write_text("100")
    results = run(
        "toy",
        sweep={"level": np.array([0, 10]), "kernel": ["laplace"]},
        methods={"without": {"alpha": 0}},
        data=data,
        out=out,
        jobs=1,
        **{"methods.with_alpha.alpha": 0},
    )
    assert list(results.points()) == ["level=0", "level=10"]
    assert results.rows["value"].tolist() == [100] * 4 + [110] * 4
    assert user.results(out / "toy").config == results.config


def test_better_results_are_kept(user):
    run("toy", out="kept", jobs=1)
    with pytest.raises(kkl.InputError, match="holds the results of 4 cells"):
        run("toy", out="kept", seeds=1, jobs=1)


def test_failed_cells_warn_and_a_run_of_nothing_else_raises(user):
    Path("raise-0").touch()
    with pytest.warns(RuntimeWarning, match="(?s)Failed cells: 2.*seed 0 .red.broke"):
        results = run("toy", jobs=1)
    assert "failed_cells=2" in repr(results)
    assert results.rows["status"].eq("failed").sum() == 2
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run("toy", seeds=1, jobs=1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"alhpa": 1}, "Did you mean 'alpha'"),
        ({"alpha": "0.5"}, "got '0.5'"),
        ({"methods": {"without": {"alhpa": 1}}}, "Did you mean 'alpha'"),
        ({"methods.withuot.alpha": 1}, "Did you mean 'without'"),
        ({"metods": {"without": {}}}, "Did you mean 'methods'"),
        ({"methods": {"a:1,b": 1}}, "keys of a dict in methods"),
        ({"seeds=1 ": 1}, "a key must be a name"),
        ({"kernel": kkl.Laplace()}, "kernel must hold numbers"),
        ({"sweep": {"alpha": 0.5}}, "a list of values for alpha"),
        ({"sweep": {"alpha": [1]}, "alpha": 1}, "either set or swept"),
        ({"sweep": ["alpha"]}, "sweep must be a dict"),
        ({"config_dir": "nowhere"}, "must be a folder"),
        ({"dry_run": True}, "no results to return"),
    ],
)
def test_bad_settings_raise_before_any_cell_runs(user, keywords, message):
    with pytest.raises(kkl.InputError, match=message):
        run("toy", **keywords)
    assert user.journal() == []
