from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from kkl.errors import InputError
from kkl.reproduce.cli import main
from kkl.reproduce.own_data import flow
from kkl.reproduce.own_data.point_files import read_points
from kkl.reproduce.own_data.problem import FromFiles
from kkl.reproduce.scoring.optimal_transport import wasserstein

CLEAN = Path(__file__).parents[2] / "data" / "point_files" / "clean.csv"
QUICK = ("method=energy", "steps=3")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def undrawn(monkeypatch):
    for name in ("_draw_curve", "_draw_particles"):
        monkeypatch.setattr(flow, name, lambda *_: None)


def save(name, points, header=""):
    Path(name).parent.mkdir(exist_ok=True)
    np.savetxt(name, points, header=header)
    return name


def test_the_default_flow_moves_the_points_and_draws_them():
    source = np.random.default_rng(0).normal(5, 0.3, (8, 2))
    np.savetxt("start.csv", source, delimiter=",", header="=1+1,$x^$", comments="")
    assert main(["flow", "start.csv", str(CLEAN), "steps=150"]) == 0
    folder = Path("outputs/start_to_clean")
    moved, target = read_points(folder / "moved.csv").points, read_points(CLEAN).points
    assert wasserstein(moved, target) < 0.01
    assert (folder / "moved.csv").read_text().startswith("'=1+1,$x^$\n")
    scores = pd.read_csv(folder / "curve.csv")["w2_fitted"]
    assert scores.iloc[0] == pytest.approx(wasserstein(source, target))
    assert scores.iloc[-1] == pytest.approx(wasserstein(moved, target))
    with Image.open(folder / "animation.gif") as animation:
        assert animation.n_frames > 5


def test_arrays_keep_their_digits_and_the_target_its_weights():
    np.save("x.npy", 1e6 + np.arange(4.0)[:, None] / 8)
    np.save("y.npy", [[1e6 + 0.1, 3], [1e6 + 2.1, 1]])
    assert main(["flow", "x.npy", "y.npy", "weights=1", "method=energy", "steps=200", "out=o"]) == 0
    np.testing.assert_allclose(np.load("o/moved.npy")[:, 0] - 1e6, [0.1, 0.1, 0.1, 2.1], atol=1e-3)
    assert not Path("o/animation.gif").exists()


def test_an_input_is_never_overwritten(capsys):
    Path("moved.csv").write_bytes(CLEAN.read_bytes())
    Path("link.csv").symlink_to("moved.csv")
    assert main(["flow", str(CLEAN), "link.csv", "out=."]) == 2
    assert "is an input" in capsys.readouterr().err
    assert Path("moved.csv").read_bytes() == CLEAN.read_bytes()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("steps=1000000000000", "steps must be at most"),
        ("method.evaluations=900", "within the budget"),
        ("array=a", "no effect"),
        ("method=svgd", "score"),
        ("method=[mmd,kkl]", "takes one name"),
        ("kernel=laplace", "method.divergence.kernel._target_"),
        ("bandwidth=1", "method=kkl"),
        ("step_size=1", "no step_size"),
    ],
)
def test_a_flow_that_cannot_do_as_asked_writes_nothing(capsys, override, message):
    assert main(["flow", str(CLEAN), str(CLEAN), override]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().rglob("*.*"))


def test_a_problem_from_files_holds_out_the_rows_that_score_it():
    np.save("y.npy", np.arange(100.0).reshape(50, 2))
    problem = FromFiles(str(CLEAN), "y.npy", n=5, m=20)
    drawn = problem.draw(seed=0)
    parts = [drawn.target.points.numpy(), drawn.true_sample, drawn.reference.points]
    assert list(map(len, parts)) == [20, 5, 25]
    assert len(np.unique(np.concatenate(parts), axis=0)) == 50
    np.testing.assert_array_equal(problem.draw(seed=0).source, drawn.source)
    assert FromFiles(str(CLEAN), "y.npy", n=5, m=45).draw(seed=0).reference is None
    with pytest.raises(InputError, match=r"n must be at most the rows of .*8 points.*got 9"):
        FromFiles(str(CLEAN), "y.npy", n=9)


def test_other_files_of_the_same_name_get_another_folder(undrawn):
    first, second = save("day1/a.csv", [0.5, 1.5]), save("day2/a.csv", [0.5, 1.5, 2.5])
    for source in (first, second, first, second):
        assert main(["flow", source, save("b.csv", [3.5]), *QUICK]) == 0
    sizes = {path.parent.name: len(np.loadtxt(path)) for path in Path().glob("outputs/*/moved.csv")}
    assert sizes == {"a_to_b": 2, "a_to_b_2": 3}
    assert "day1" not in Path("outputs/a_to_b/inputs.json").read_text()


def test_a_file_that_is_not_as_kkl_wrote_it_stops_the_flow_before_it_starts(undrawn, monkeypatch):
    words = ["flow", save("a.csv", [0.5]), save("b.csv", [3.5]), *QUICK]
    Path("outputs/a_to_b").mkdir(parents=True)
    Path("outputs/a_to_b/moved.csv").write_text("of an older release")
    assert main(words) == 0
    Path("outputs/a_to_b_2/curve.csv").write_text("edited")
    monkeypatch.setattr(flow, "_run", None)
    assert main(words) == main([*words, "out=outputs/a_to_b"]) == 2
    assert Path("outputs/a_to_b/moved.csv").read_text() == "of an older release"
    assert Path("outputs/a_to_b_2/curve.csv").read_text() == "edited"


def test_nothing_of_an_earlier_result_stays_beside_a_new_one():
    assert main(["flow", str(CLEAN), str(CLEAN), *QUICK, "out=o"]) == 0
    np.save("x.npy", np.arange(30.0).reshape(10, 3))
    np.save("y.npy", np.random.default_rng(0).normal(size=(10, 3)))
    assert main(["flow", "x.npy", "y.npy", *QUICK, "out=o", "max_points=4"]) == 0
    names = {path.name for path in Path("o").glob("[!.]*")}
    figures = {f"{name}.{kind}" for name in ("curve", "snapshots") for kind in ("png", "pdf")}
    assert names == {"inputs.json", "moved.npy", "curve.csv", *figures}
    end = pd.read_csv("o/curve.csv").iloc[-1]
    exact = wasserstein(np.load("o/moved.npy"), np.load("y.npy"))
    assert 0 < end["w2_fitted_lower"] <= exact <= end["w2_fitted_upper"] * (1 + 1e-12)


def test_a_standardised_flow_moves_a_narrow_column_and_keeps_the_units(undrawn, capsys):
    y = np.random.default_rng(0).normal([5e6, 20], [1e5, 1], (10, 2))
    words = ["flow", save("a.txt", y - [0, 20], "u v"), save("b.txt", y, "u v"), "out=o"]
    assert main([*words, *QUICK]) == 0
    assert "'v': drowned by column 'u'" in capsys.readouterr().out
    assert main([*words, "standardise=true", "steps=200"]) == 0
    moved = read_points("o/moved.csv").points
    np.testing.assert_allclose(np.sort(moved, axis=0), np.sort(y, axis=0), rtol=1e-3)


def test_counts_write_the_source_out(undrawn):
    counted = save("a.txt", [[0.5, 2], [1.5, 1]], "v n"), save("b.txt", [[4.5, 1e12]], "v n")
    assert main(["flow", *counted, "counts=n", *QUICK, "out=o"]) == 0
    assert read_points("o/moved.csv").points.shape == (3, 1)
    assert main(["flow", *reversed(counted), "counts=n", *QUICK, "out=o"]) == 2


def test_a_problem_from_files_keeps_points_apart_that_float32_would_merge():
    points = 5e6 + np.random.default_rng(0).random((40, 2)) / 100
    drawn = FromFiles(save("a.txt", points), "a.txt", n=10).draw(seed=0)
    for part in (drawn.source, drawn.target.points.numpy(), drawn.reference.points):
        assert np.isin(part, points).all()
