from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from kkl.errors import InputError
from kkl.reproduce.cli import main
from kkl.reproduce.own_data.point_files import read_points
from kkl.reproduce.own_data.problem import FromFiles
from kkl.reproduce.scoring.optimal_transport import wasserstein

CLEAN = Path(__file__).parents[2] / "data" / "point_files" / "clean.csv"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    [("method=svgd", "score"), ("bandwidth=1", "method=kkl"), ("step_size=1", "no step_size")],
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
        FromFiles(str(CLEAN), "y.npy", n=9).draw(seed=0)
