import json
import re
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import kkl
from kkl.reproduce.cli import main
from kkl.reproduce.own_data.comparing import references
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool
from kkl.reproduce.scoring.optimal_transport import wasserstein

QUICK = ("divergences=[mmd]", "permutations=19")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def with_a_mode(count, extra):
    """Two samples, of which the first has a further mode in its last rows."""
    x, y = normal(0, count, 2), normal(1, count, 2)
    x[-extra:] = x[-extra:] / 4 + [5, 0]
    return x, y


@pytest.mark.parametrize("wide", ["A", "B"])
def test_a_shrunken_sample_is_found_in_either_order(compare, wide):
    x, y = normal(0, 60, 20), 0.7 * normal(1, 60, 20)
    result = compare(*(x, y)[:: 1 if wide == "A" else -1], "divergences=[kkl]", "permutations=19")
    answer = result["answer"]
    assert answer["p_value"] == result["p_values"]["kkl"] == 0.05
    assert answer["more_diverse"] == wide
    assert answer["direction"] in (wide, "both")
    radii = np.linalg.norm(x, axis=1)
    assert radii[answer["rows"][wide][0]["row"]] > np.quantile(radii, 0.8)


def test_the_answer_and_the_scores_are_the_librarys(compare):
    x, y = with_a_mode(50, 15)
    answer = compare(y, x, *QUICK)["answer"]
    test = kkl.two_sample_test(y, x, permutations=19)
    assert (answer["p_value"], answer["bandwidth"]) == (test.pvalue, test.best.bandwidth)
    assert answer["direction"] == "B"
    scores, top = test.best.divergence.witness(y, x).y, answer["rows"]["B"][:10]
    assert [one["row"] for one in top] == np.argsort(-scores)[:10].tolist()
    assert top[0]["score"] == pytest.approx(scores.max(), rel=1e-5)


@pytest.mark.parametrize(("alpha", "count"), [(0.01, 1), (0.5, 2)])
def test_the_table_does_not_repeat_the_answers_test(compare, monkeypatch, alpha, count):
    spy = Mock(wraps=kkl.two_sample_test)
    monkeypatch.setattr(references, "two_sample_test", spy)
    x, y = normal(0, 15, 2), normal(1, 15, 2)
    result = compare(x, y, "divergences=[kkl]", "permutations=39", "bandwidth=1", f"alpha={alpha}")
    alone = kkl.two_sample_test(x, y, kkl.KKL(alpha, kkl.Gaussian(1.0)), permutations=39)
    assert result["p_values"]["kkl"] == alone.pvalue
    assert result["tests"]["kkl"]["observed"] == pytest.approx(alone.views[0].value)
    assert spy.call_count == count


def test_a_large_file_is_tested_and_scored_whole(compare):
    result = compare(*with_a_mode(3000, 30), *QUICK, "bandwidth=1", "max_points=100")
    assert result["test_points"] == result["points"]["mmd"] == [3000, 3000]
    assert min(one["row"] for one in result["answer"]["rows"]["A"]) >= 2970


def test_lines_are_those_of_the_file_despite_comments_repeats_and_empty_counts(capsys):
    x, y = with_a_mode(40, 3)
    counts = [0, *[1] * 36, 5, 5, 5]
    x[0] = 50
    lines = [f"{u},{v},{count}" for (u, v), count in zip(x, counts, strict=True)]
    lines[20:20] = ["", "# second day"]
    Path("a.csv").write_text("\n".join(["My survey", "u,v,n", *lines, lines[-1]]))
    np.savetxt("b.csv", y[:, ::-1], header="v u")
    assert main(["compare", "a.csv", "b.csv", "first.counts=n", "draw=false", *QUICK]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("A and B differ")
    listed = re.search(r"Lines of A that show it most: (\d+), (\d+), (\d+)", shown).groups()
    assert sorted(listed) == ["42", "43", "44"]
    assert max(map(len, shown.splitlines())) <= 100


def test_a_test_that_finds_nothing_claims_nothing(compare):
    answer = compare(normal(0, 30, 2), normal(1, 30, 2), *QUICK)["answer"]
    assert answer["differ"] is False
    assert answer["text"].startswith("No difference was found")
    assert answer["rows"] is answer["bandwidth"] is answer["direction"] is None


def test_a_reference_is_of_the_values_own_points(compare, capsys):
    x, y = normal(0, 40, 30), normal(1, 40, 30)
    keys = ("divergences=[kkl,w2]", "test=[kkl,w2]", "permutations=19")
    result = compare(x, y, *keys)
    rng, pooled = np.random.default_rng(2), np.concatenate([x, y])
    splits = [np.split(rng.permutation(pooled), 2) for _ in range(30)]
    for name, value in (
        ("kkl", kkl.KKL(0.01, kkl.Gaussian(result["bandwidth"]))),
        ("w2", wasserstein),
    ):
        values = [value(*split) for split in splits]
        # Means of 19 and 30 shuffles differ by 0.3 standard deviations.
        assert result["if_shuffled"][name] == pytest.approx(np.mean(values), abs=np.std(values))
    assert result["tests"]["kkl"]["shuffled"] < 0.8 * result["values"]["kkl"]
    assert compare(x, y, *keys, "test_points=10")["if_shuffled"] == {}
    assert main(["compare", "a é [1].npy", "b=2.npy", *keys, "test_points=10", "draw=false"]) == 0
    shown = capsys.readouterr().out
    assert re.search(
        r"\nw2 +[\d.]+ +all +– +–\nw2, as tested +[\d.]+ +10 and 10 at random +\d", shown
    )


def test_the_interval_holds_the_true_value_or_is_left_out(compare):
    keys = ("divergences=[kkl]", "permutations=19", "bandwidth=1")
    interval = compare(normal(0, 200) + 1, normal(1, 200), *keys)["interval"]
    truth = kkl.KKL(0.01, kkl.Gaussian(1.0))(normal(2, 50_000) + 1, normal(3, 50_000))
    assert 0 < interval["low"] < truth < interval["high"]
    assert compare(normal(0, 30, 50), normal(1, 30, 50), *keys)["interval"] is None


def test_a_test_of_weighted_rows_holds_its_level():
    def p_value(seed):
        x, y = 1.5 * normal(2 * seed, 60, 1), normal(2 * seed + 1, 30, 1)
        weights = np.exp(x[:, 0] ** 2 * (1 / 4.5 - 1 / 2))
        pool = Pool.of(
            PointFile(Path(), x, weights, None, ()), PointFile(Path(), y, None, None, ())
        )
        rows = (pool.points[own] for own in pool.draw(100, seed))
        return kkl.two_sample_test(*rows, kkl.baselines.Energy(), permutations=19).pvalue

    # Binomial(200, 0.25) has sd 6.1.
    assert 32 <= sum(p_value(seed) <= 0.25 for seed in range(200)) <= 68


def test_the_figure_spares_a_users_file_and_json_stays_pure(compare, capsys):
    assert compare(*with_a_mode(30, 15), *QUICK)["figure"] is None
    assert not Path("outputs").exists()
    Path("comparison.png").write_text("mine")
    assert main(["compare", "a é [1].npy", "b=2.npy", *QUICK, "format=json", "out=."]) == 0
    figure = json.loads(capsys.readouterr().out)["figure"]
    assert Path(figure).read_bytes().startswith(b"\x89PNG")
    assert Path("comparison.png").read_text() == "mine"


def test_a_folder_that_cannot_be_written_costs_only_the_figure(capsys, unsaved_figures):
    np.save("a.npy", normal(0, 9))
    Path("outputs").touch()
    words = ["compare", "a.npy", "a.npy", "divergences=[w2]", "permutations=0"]
    assert main(words) == 0
    assert "No figure" in capsys.readouterr().err
    assert main([*words, "out=outputs"]) == 2
    assert "w2" in capsys.readouterr().out
