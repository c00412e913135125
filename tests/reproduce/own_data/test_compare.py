import json
import math
from pathlib import Path

import numpy as np
import pytest

import kkl
from kkl.baselines import KALE, MMD, DrMMD, Energy, Sinkhorn
from kkl.reproduce.cli import main
from kkl.reproduce.own_data.samples import (
    TwoClouds,
    exchangeable_sample,
    permutation_test,
    subsample,
)

FILES = Path(__file__).parents[2] / "data" / "point_files"
ONLY_KKL = ("divergences=[kkl]", "permutations=0")


@pytest.fixture
def compare(tmp_path, capsys):
    def compare(x, y, *overrides):
        paths = [str(tmp_path / name) for name in ("a é [1].npy", "b=2.npy")]
        np.save(paths[0], x)
        np.save(paths[1], y)
        assert main(["compare", *paths, "format=json", *overrides]) == 0
        return json.loads(capsys.readouterr().out)

    return compare


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def mean_gap(pair):
    return abs(pair.x.mean() - pair.y.mean())


def test_every_value_is_the_librarys_at_one_bandwidth(compare):
    x = normal(0, 20, 2)
    y = x + np.array([3, 4])
    result = compare(x, y, "permutations=19", "alpha=0.1", "bandwidth=median")
    kernel = kkl.Gaussian(kkl.median_distance(x, y))
    expected = {
        "kkl": kkl.KKL(0.1, kernel),
        "mmd": MMD(kernel),
        "kale": KALE(kernel, 0.01),
        "drmmd": DrMMD(kernel, 0.01),
        "energy": Energy(),
        "sinkhorn": Sinkhorn(result["epsilon"]),
    }
    values = {name: divergence(x, y) for name, divergence in expected.items()}
    assert result["values"] == pytest.approx(values | {"w2": 5, "w1": 5}, rel=1e-4)
    assert result["bandwidth"] == kernel.bandwidth
    assert result["p_values"] == {"kkl": 0.05, "mmd": 0.05, "energy": 0.05}
    # The test looks its kernel up in a table, and must still see the same values.
    for name, test in result["tests"].items():
        assert test["observed"] == pytest.approx(values[name], rel=1e-7)
    assert result["files"][0]["shape"] == [20, 2]


def test_the_table_says_what_was_read(capsys):
    files = [str(FILES / name) for name in ("text_column.csv", "numbered_header.csv")]
    assert main(["compare", *files]) == 2
    assert "second.header=true" in capsys.readouterr().err
    assert main(["compare", *files, "second.header=true", "divergences=[w2]"]) == 0
    shown = capsys.readouterr().out
    assert "8 points × 2 dimensions, columns u, v; left out column 'kind'" in shown
    assert ["w2", "0", "all"] in [line.split() for line in shown.splitlines()]


def test_the_default_bandwidth_does_not_saturate_and_a_narrow_one_is_reported(compare):
    x, y = normal(0, 30, 384), normal(1, 30, 384)
    assert not compare(x, y, *ONLY_KKL)["saturated"]
    narrow = compare(x, y, *ONLY_KKL, "bandwidth=1")
    assert narrow["values"]["kkl"] == pytest.approx(math.log(100))
    assert narrow["saturated"]
    assert "saturated" in narrow["notes"][0]


def test_the_default_bandwidth_widens_where_the_median_would_saturate(compare):
    few, many = normal(0, 5, 2) + 1000, normal(1, 60, 2)
    assert compare(few, many, *ONLY_KKL, "bandwidth=median")["saturated"]
    assert not compare(few, many, *ONLY_KKL)["saturated"]


def test_subsamples_are_labelled_and_kkl_keeps_every_point_at_low_rank(compare):
    x = np.sort(normal(0, 400, 1), axis=0)
    keys = ("divergences=[kkl,w2]", "max_points=100", "test_points=30", "permutations=9")
    result = compare(x, x[::-1], *keys)
    assert result["points"] == {"kkl": [400, 400], "w2": [100, 100]}
    assert result["values"]["w2"] < 0.5  # The first 100 rows are 2.5 apart.
    assert "subsample of 30 and 30" in result["notes"][0]
    assert "subsample, which tends to score higher: w2" in result["notes"][-1]
    assert compare(x, x[::-1], *keys) == result


def test_weights_count(compare):
    weighted = [[0.0, 3], [1.0, 1]]
    result = compare(weighted, [0.0, 0, 0, 1], "first.weights=1", "divergences=[kkl,w2]", "test=[]")
    assert result["values"] == pytest.approx({"kkl": 0, "w2": 0}, abs=1e-7)


def test_an_infinite_value_is_valid_json(compare):
    result = compare([0.0], [1.0], "divergences=[kkl]", "alpha=0", "permutations=3")
    assert result["values"] == {"kkl": None}


@pytest.mark.parametrize(
    ("override", "message"),
    [("alpha=2", "alpha must be"), ("bandwidth=-1", "got -1"), ("divergences=[svgd]", "'svgd'")],
)
def test_bad_keys_get_one_message(capsys, override, message):
    assert main(["compare", str(FILES / "clean.csv"), str(FILES / "tabs.tsv"), override]) == 2
    assert message in capsys.readouterr().err


def test_p_values_hold_their_level_and_find_a_shift():
    def p_value(seed, shift):
        pair = TwoClouds(normal(2 * seed, 15, 1), normal(2 * seed + 1, 25, 1) + shift)
        return permutation_test(mean_gap, pair, 19, seed).p_value

    # Binomial(200, 0.25) has sd 6.1.
    assert 32 <= sum(p_value(seed, 0) <= 0.25 for seed in range(200)) <= 68
    assert p_value(0, 3) == 0.05
    assert (
        permutation_test(mean_gap, TwoClouds(np.ones((3, 1)), np.ones((4, 1))), 19, 0).p_value == 1
    )


def test_samples_of_a_weighted_cloud_follow_its_weights():
    points = np.linspace(0, 1, 4000)[:, None]
    pair = TwoClouds(points, points, points[:, 0], None)
    drawn = subsample(pair, 1000, seed=0)
    assert np.average(drawn.x[:, 0], weights=drawn.x_weights) == pytest.approx(2 / 3, abs=0.03)
    tested = exchangeable_sample(pair, 1000, seed=0)
    assert tested.x.mean() == pytest.approx(2 / 3, abs=0.03)
    assert len(np.unique(tested.x)) == 1000
