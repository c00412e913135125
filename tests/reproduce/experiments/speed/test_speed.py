"""The benchmark's bookkeeping. No test here depends on how long anything takes."""

import numpy as np
import pytest

import kkl
from kkl.laws import Normal
from kkl.reproduce import load_rows
from kkl.reproduce.cli import main
from kkl.reproduce.experiments.speed.contenders import CONTENDERS, Task

TASK = Task(Normal([0, 0], 1.0), Normal([1, 0], 1.0), 12, 15, kkl.Gaussian(0.5), [0.1, 0.5], "cpu")


@pytest.mark.parametrize(
    ("ours", "rival"),
    [
        ("kkl", "textbook"),
        ("kkl_step", "kkl_shuffled"),
        ("kkl_path", "textbook_path"),
        ("mmd", "geomloss_mmd"),
        ("energy", "geomloss_energy"),
    ],
)
def test_rivals_compute_the_same_thing(ours, rival):
    for mine, theirs in zip(CONTENDERS[ours](TASK)(), CONTENDERS[rival](TASK)(), strict=True):
        if mine is not None:
            # GeomLoss's energy distance puts 1e-4 on the diagonal.
            np.testing.assert_allclose(mine, theirs, atol=1e-4 if ours == "energy" else 1e-9)


def test_the_command_gives_the_ratio_the_error_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    overrides = ["run=[full_rank]", "cases.full_rank.n=20", "seconds=0.01", "jobs=2"]
    assert main(["run", "experiment=speed", *overrides]) == 0
    ours, rival = load_rows("outputs/speed").to_dict("records")
    assert ours["speedup"] == pytest.approx(rival["seconds"] / ours["seconds"])
    assert ours["value_error"] < 1e-8
    assert (tmp_path / "outputs/speed/ratios.png").exists()
