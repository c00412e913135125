"""The benchmark's bookkeeping. No test here depends on how long anything takes."""

import numpy as np
import pytest

import kkl
from kkl.laws import Normal
from kkl.reproduce.contenders import CONTENDERS, Task
from kkl.reproduce.experiments.speed import race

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


def test_a_race_gives_the_ratio_and_the_error():
    ours, rival = race(TASK, "kkl", "textbook", "textbook", threads=1, seconds=0.01).rows
    assert ours["speedup"] == rival["seconds"] / ours["seconds"]
    assert ours["value_error"] < 1e-8
    assert "value_error" not in rival
