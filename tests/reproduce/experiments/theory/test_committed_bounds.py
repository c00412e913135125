"""What docs/findings/bounds.md says of the committed rows is true of them, and they are today's."""

import pandas as pd
import pytest
from source_tree import ROOT

from kkl.reproduce import load
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute


@pytest.fixture(scope="module")
def in_n():
    return load(ROOT / "results/sample_bound").rows


@pytest.fixture(scope="module")
def in_alpha():
    return load(ROOT / "results/alpha_bound").rows


def test_every_pair_with_a_finite_c_holds_at_each_alpha(in_n):
    finite = in_n[in_n["c"] < float("inf")]
    assert finite["pair"].nunique() == 5
    assert finite["verdict"].eq("holds").groupby([finite["pair"], finite["alpha"]]).any().all()
    informative = finite["n"] > finite["informative_n"]
    assert finite["verdict"].tolist() == informative.map({True: "holds", False: "vacuous"}).tolist()


def test_the_error_follows_the_exact_law_with_runs_enough_to_show_it(in_n):
    large = in_n[in_n["n"] >= 10**6]
    assert {"gaussian", "circle_equal"} <= set(large["pair"])
    assert (large["measured"] / large["predicted"]).between(0.9, 1.1).all()
    assert (large["standard_error"] / large["predicted"] < 0.02).all()
    assert (large["floor"] / large["measured"] < 0.05).all()


def test_the_rate_is_one_over_n_for_equal_laws_and_its_root_otherwise(in_n):
    curves = in_n.dropna(subset="rate")
    expected = curves["pair"].eq("circle_equal").map({True: -1, False: -0.5})
    assert curves["rate"].tolist() == pytest.approx(expected.tolist(), abs=0.01)


def test_the_error_grows_with_a_small_mu_no_faster_than_derived(in_n):
    alpha, mu = in_n["alpha"], in_n["mu"]
    assert mu.min() < 1e-3
    assert (in_n["variance_q"] <= (1 - alpha) / (alpha + (1 - alpha) * mu)).all()


def test_the_sharp_bound_is_never_exceeded_and_is_within_a_tenth(in_alpha):
    excess = in_alpha["sharp_bound"] / in_alpha["measured"]
    assert (excess >= 1).all()
    assert excess[(in_alpha["alpha"] <= 1e-3) & (in_alpha["mu"] > 0.01)].max() < 1.1
    assert set(in_alpha["verdict"]) == {"holds", "vacuous"}


@pytest.mark.parametrize(
    ("name", "labels", "columns"),
    [
        ("alpha_bound", {"pair": "gaussian_far", "blend": 1}, ["sharp_bound"]),
        ("sample_bound", {"pair": "two_points", "thinning": 0.01}, ["predicted", "informative_n"]),
    ],
)
def test_small_values_are_the_committed_ones_to_a_relative_tolerance(name, labels, columns):
    cells = load_experiment(name, ["scale=paper"]).cells()
    cell = next(cell for cell in cells if labels.items() <= cell.labels.items())
    fresh, rows = pd.DataFrame(compute(cell).rows), load(ROOT / "results" / name).rows
    committed = rows[(rows[list(labels)] == pd.Series(labels)).all(axis=1)]
    for column in ("bound", *columns):
        assert fresh[column].tolist() == pytest.approx(committed[column].tolist(), rel=1e-6, abs=0)
    # Another processor may round a probability differently, and so draw other counts.
    difference = (fresh["measured"] - committed["measured"].to_numpy()).abs()
    assert (difference < 2 * fresh["measured_error"]).all()


@pytest.mark.parametrize("name", ["alpha_bound", "sample_bound"])
def test_the_quick_scale_reaches_holds(name):
    cell = next(cell for cell in load_experiment(name).cells() if "circle" in cell.labels["pair"])
    assert "holds" in {row["verdict"] for row in compute(cell).rows}
