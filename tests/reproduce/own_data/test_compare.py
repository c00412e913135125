import math
from pathlib import Path

import numpy as np
import pytest

import kkl
from kkl.baselines import KALE, MMD, DrMMD, Energy, Sinkhorn
from kkl.reproduce.cli import main
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool

FILES = Path(__file__).parents[2] / "data" / "point_files"
ONLY_KKL = ("divergences=[kkl]", "permutations=0")


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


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
    for name in ("mmd", "energy"):
        assert result["tests"][name]["observed"] == pytest.approx(values[name], rel=1e-7)
    assert result["files"][0]["shape"] == [20, 2]


def test_the_table_says_what_was_read(capsys):
    files = [str(FILES / name) for name in ("text_column.csv", "numbered_header.csv")]
    assert main(["compare", *files]) == 2
    assert "second.header=true" in capsys.readouterr().err
    assert main(["compare", *files, "second.header=true", "divergences=[w2]", "draw=false"]) == 0
    shown = capsys.readouterr().out
    assert "8 points × 2 dimensions, columns u, v; left out column 'kind'" in " ".join(
        shown.split()
    )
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
    x, y = np.sort(normal(0, 400, 1), axis=0), np.sort(normal(1, 400, 1), axis=0)[::-1]
    keys = ("divergences=[kkl,drmmd]", "max_points=100", "test_points=30", "permutations=19")
    result = compare(x, y, *keys)
    assert result["points"] == {"kkl": [400, 400], "drmmd": [100, 100]}
    assert result["values"]["drmmd"] < 0.5  # The first 100 rows are 2.5 apart.
    assert "30 and 30 rows drawn at random" in result["answer"]["text"]
    assert "subsample, which tends to score higher: drmmd" in result["notes"][-2]
    assert compare(x[::-1], y, *keys) == result


def test_weights_count(compare):
    weighted = [[0.0, 3], [1.0, 1]]
    result = compare(weighted, [0.0, 0, 0, 1], "first.weights=1", "divergences=[kkl,w2]", "test=[]")
    assert result["values"] == pytest.approx({"kkl": 0, "w2": 0}, abs=1e-7)


def test_an_infinite_value_is_valid_json(compare):
    result = compare(normal(0, 9), normal(1, 9), "divergences=[kkl]", "alpha=0", "permutations=19")
    assert (result["values"], result["p_values"]) == ({"kkl": None}, {})


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("alpha=2", "alpha must be"),
        ("bandwidth=-1", "got -1"),
        ("divergences=[svgd]", "'svgd'"),
        ("divergences=[w22]", "Did you mean 'w2'"),
        ("test=[kkl,mdd]", "Did you mean 'mmd'"),
        ("kernel.bandwidth=[1,2]", "kernel.bandwidth must be a finite number"),
        ("format=jsno", "Did you mean 'json'"),
        ("divergences=[kkl] epsilon=1", "epsilon= would have no effect"),
        ("divergences=[w2,energy] permutations=0 bandwidth=1", "bandwidth= would have no effect"),
        ("divergences=[mmd] alpha=0.1", "alpha= would have no effect"),
        ("test_points=9 permutations=0", "test_points= would have no effect"),
        ("out=figures draw=false", "out= would have no effect"),
        ("divergences=[kkl] test=[mmd]", "divergences leaves it out"),
        ("test=[mmd] permutations=0", "permutations is 0"),
        ("second.array=a", "no effect"),
        ("skip_lines=[99]", "among its 9 lines"),
        ("permutations=1000000000000", "at most 1,000,000"),
    ],
)
def test_bad_keys_get_one_message(capsys, override, message):
    assert (
        main(["compare", str(FILES / "clean.csv"), str(FILES / "tabs.tsv"), *override.split()]) == 2
    )
    assert message in capsys.readouterr().err


def test_samples_of_a_weighted_cloud_follow_its_weights():
    points = np.linspace(0, 1, 4000)[:, None]
    files = (PointFile(Path(), points + k, w, None, ()) for k, w in enumerate([points[:, 0], None]))
    pair = Pool.of(*files)
    drawn = pair.sample(1000, seed=0)
    assert np.average(drawn.x[:, 0], weights=drawn.x_weights) == pytest.approx(2 / 3, abs=0.03)
    tested = pair.points[pair.draw(1000, seed=0).x]
    assert tested.mean() == pytest.approx(2 / 3, abs=0.03)
    assert len(np.unique(tested)) == 1000


def test_above_the_exact_size_equal_files_give_zero_and_different_ones_never_do(compare):
    x = normal(0, 5000, 2)
    keys = ("max_points=50", "permutations=0")
    same = compare(x, np.random.default_rng(1).permutation(x), *keys)
    assert same["values"] == pytest.approx(dict.fromkeys(same["values"], 0), abs=1e-10)
    assert same["bounds"] == {"w2": [0, 0], "w1": [0, 0]}
    y = x.copy()
    y[0, 0] += 1000
    moved = compare(x, y, *keys)
    assert min(moved["values"].values()) > 1e-8
    assert moved["bounds"]["w1"] == pytest.approx([0.2, 0.2])
    lower, upper = moved["bounds"]["w2"]
    assert 14 < lower < upper == moved["values"]["w2"] <= 1000 / math.sqrt(5000)


def test_counts_give_the_result_of_the_rows_written_out(compare):
    x, y = np.array([[0.5, 900], [1.5, 100]]), np.array([[1.5, 900], [0.5, 100], [7, 0]])
    keys = ("permutations=19", "test_points=30")
    counted = compare(x, y, "counts=1", *keys)
    rows = compare(*(np.repeat(z[:, 0], z[:, 1].astype(int)) for z in (x, y)), *keys)
    assert counted["answer"]["rows"]["B"][0]["row"] == rows["answer"]["rows"]["B"][0]["row"] == 0
    assert counted["answer"]["p_value"] == rows["answer"]["p_value"]
    unlike = {"files": None, "answer": None}
    assert counted | unlike == rows | unlike
    assert counted["p_values"]["kkl"] == 0.05
    many = compare(x * [1, 1e9], y * [1, 1e9], "counts=1", *keys)
    assert many["values"] == pytest.approx(rows["values"])
    assert many["points"]["w2"] == [10**12, 10**12]
    weighted = compare(x, y, "weights=1", *keys)
    assert weighted["p_values"] == {}
    assert "counts=" in " ".join(weighted["notes"])


@pytest.mark.parametrize(
    ("n", "m", "permutations", "is_tested"),
    [(3, 3, 199, False), (1, 10, 199, False), (30, 30, 18, False), (4, 4, 199, True)],
)
def test_no_p_value_is_given_that_had_no_chance(compare, n, m, permutations, is_tested):
    keys = ("divergences=[energy]", f"permutations={permutations}")
    result = compare(normal(0, n), normal(1, m) + 100, *keys)
    assert bool(result["p_values"]) == is_tested
    assert (result["answer"]["differ"] is None) != is_tested
    assert ("cannot be tested" in result["answer"]["text"]) != is_tested


def test_a_drowned_column_is_named_and_standardising_finds_it(compare):
    x, y = normal(0, 40, 3) * [1e5, 1, 0], normal(1, 40, 3) * [1e5, 1, 0] + [0, 20, 0]
    keys = ("divergences=[mmd]", "permutations=19")
    assert compare(x, y, *keys)["notes"][0].startswith("Column 1: drowned by column 0")
    result, spread = compare(x, y, *keys, "standardise=true"), np.vstack([x, y])[:, :2].std(axis=0)
    assert result["values"]["mmd"] == pytest.approx(MMD()(x[:, :2] / spread, y[:, :2] / spread))
    assert result["p_values"] == {"mmd": 0.05}


def test_standardising_beside_a_missing_value_code_keeps_the_other_rows_apart(compare):
    x, y = [0, 1, 1e20], [3, 4, 1e20]
    distance = compare(x, y, "divergences=[w1]", "standardise=true")["values"]["w1"]
    assert distance * np.std(x + y) == pytest.approx(2)


def test_heavy_tails_get_a_subsample_for_kkl(compare):
    x, y = normal(0, 3000, 2), normal(1, 3000, 2)
    x[::4] *= 300
    assert compare(x, y, *ONLY_KKL, "max_points=100")["points"] == {"kkl": [100, 100]}


def test_a_users_divergence_keeps_its_values_unless_the_command_sets_them(
    compare, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("own_gap.py").write_text(
        "def gap(x, y, alpha, epsilon):\n    return alpha * (y.mean() - x.mean()) + epsilon\n"
    )
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/gap.yaml").write_text(
        "divergence: {_target_: own_gap.gap, _partial_: true, alpha: 2.0, epsilon: 25}"
    )
    x, y = [0.0, 0, 3], [4.0]  # The function takes no weights, so it gets the repeated row.
    assert compare(x, y, "divergences=[gap]")["values"] == {"gap": 31}
    assert compare(x, y, "divergences=[gap]", "epsilon=1")["values"] == {"gap": 7}


def test_a_users_kernel_stands_and_follows_a_bandwidth_that_is_typed(
    compare, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("conf/method").mkdir(parents=True)
    Path("conf/method/rough.yaml").write_text(
        "divergence: {_target_: kkl.baselines.MMD, kernel: {_target_: kkl.Laplace, bandwidth: 3}}"
    )
    x, y = normal(0, 9, 2), normal(1, 9, 2)
    for keys, kernel in [
        ((), kkl.Laplace(3)),
        (("bandwidth=2",), kkl.Laplace(2)),
        (("kernel=gaussian",), kkl.Gaussian(3)),
    ]:
        values = compare(x, y, "divergences=[rough]", *keys)["values"]
        assert values == pytest.approx({"rough": MMD(kernel)(x, y)})
