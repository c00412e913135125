import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kkl.errors import InputError
from kkl.reproduce import load_rows, store
from kkl.reproduce.cli import main

# Written by the first release. It must open for ever: never regenerate it.
VERSION_1 = Path(__file__).parents[1] / "data" / "results_version_1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(VERSION_1 / "toy", tmp_path / "toy")


def test_version_1_opens(folder):
    results = store.load(folder)
    assert results.provenance["format_version"] == 1
    point = results.points()["alpha=0.2"]
    (row,) = point.rows[point.rows["method"] == "with_alpha"].itertuples()
    assert row.value == 0.2 * 0.1257302210933933
    assert point.arrays_of(row.cell)["draw"].tolist() == [row.value] * 3
    assert main(["report", str(folder)]) == 0


def test_rows_come_back_as_they_were(folder):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "method": ["NA", "None", "nan", 'é, "quoted"\nand broken'],
            "name": ["1e3", "007", "1", "2"],
            "step": [1, 2, np.nan, 4],
            "value": rng.normal(size=4) * [1e-300, 1, 1e300, np.inf],
        }
    )
    store.save(replace(store.load(folder), rows=rows), folder.parent)
    pd.testing.assert_frame_equal(store.load(folder).rows, rows, check_exact=True)


def test_one_call_loads_every_experiment(folder):
    shutil.copytree(folder, folder.with_name("other"))
    assert load_rows(folder.parent)["experiment"].tolist() == ["other"] * 3 + ["toy"] * 3
    assert len(load_rows(str(folder))) == 3
    with pytest.raises(InputError, match="found none"):
        load_rows(folder / "nowhere")


@pytest.mark.parametrize("name", [store.ROWS, store.ARRAYS, store.CONFIG, store.PROVENANCE])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_damage_is_named(folder, name, is_deleted):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    if is_deleted:
        (folder / name).unlink()
    with pytest.raises(InputError, match=f"damaged: {name}"):
        load_rows(folder)


def test_a_newer_format_asks_for_an_upgrade(folder, capsys):
    (folder / store.PROVENANCE).write_text(json.dumps({"format_version": 99}))
    assert main(["report", str(folder)]) == 2
    assert "version 99" in capsys.readouterr().err


def test_windows_line_ends_are_no_damage(folder):
    rows = store.load(folder).rows
    (folder / store.ROWS).write_bytes((folder / store.ROWS).read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(store.load(folder).rows, rows)


def test_a_report_runs_nothing_that_a_stored_config_names(folder):
    marker = folder / "ran"
    config = {"_target_": "os.mkdir", "path": str(marker), "note": "${oc.env:NO_SUCH_NAME}"}
    store.save(replace(store.load(folder), config=config), folder.parent)
    assert main(["report", str(folder)]) == 0
    assert not marker.exists()


def test_text_is_no_formula_in_the_file_and_comes_back_as_it_was(folder):
    rows = pd.DataFrame({"method": ["=1+1", "'=1+1", "-x", "-1"], "@size": [-1.5, 2, 3, 4]})
    store.save(replace(store.load(folder), rows=rows), folder.parent)
    written = pd.read_csv(folder / store.ROWS)
    assert [*written.columns, *written["method"]] == [
        "method",
        "'@size",
        "'=1+1",
        "''=1+1",
        "'-x",
        "-1",
    ]
    pd.testing.assert_frame_equal(store.load(folder).rows, rows)
