"""A user's own bound, and the settings that are refused before any cell runs."""

import math
import shutil
import sys

import pytest
from source_tree import ROOT

import kkl
from kkl.reproduce import cli, load_rows
from kkl.reproduce.experiments.theory.bound import Bound
from kkl.theory.covariance_pair import Estimate

FAULTY = """\
def misspelt(alpha, chi_sqared):
    return 1


def too_fast(n):
    return 1 / n
"""
TOO_MANY_NODES = """\
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.laws.Normal, mean: [0, 0, 0, 0], covariance: 1}
q: {_target_: kkl.laws.Normal, mean: [0, 0, 0, 0], covariance: 2}
kernel: {_target_: kkl.Gaussian, bandwidth: 1.0}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs/example/my_bounds.py", tmp_path)
    (tmp_path / "faulty_bounds.py").write_text(FAULTY)
    (tmp_path / "broken_bounds.py").write_text("import no_such_library\n")
    (tmp_path / "conf/pair").mkdir(parents=True)
    (tmp_path / "conf/pair/wide.yaml").write_text(TOO_MANY_NODES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda name, *words: cli.main(["run", f"experiment={name}", "jobs=1", "out=out", *words])
    for module in ("my_bounds", "faulty_bounds"):
        sys.modules.pop(module, None)


def test_the_worked_conjecture_holds_and_survives_a_search(run):
    settings = ["pair=two_points", "alphas=[1e-6,0.1]", "draws=10", "refinements=10", "draw=false"]
    assert run("alpha_bound", "bound=my_bounds.logarithmic", *settings) == 0
    rows = load_rows("out")
    assert set(rows["verdict"][:2]) == {"holds"}
    assert rows["bound"][1] == pytest.approx(math.log(1 + 0.1 * 0.25))
    assert set(rows["bound_name"]) == {"my_bounds.logarithmic"}
    assert rows["stage"].count() == 2


def test_a_false_bound_in_n_is_drawn_and_fails_the_command(run, tmp_path):
    settings = ["pair=two_points", "sizes=[1e3,999999999999999999]", "m_over_n=[10]"]
    assert run("sample_bound", "bound=faulty_bounds.too_fast", *settings) == 1
    rows = load_rows("out")
    assert set(rows["verdict"][rows["n"] > 1000]) == {"violated"}
    assert set(zip(rows["n"].tolist(), rows["m"].tolist(), strict=True)) == {
        (1000, 10_000),
        (10**18 - 1, 10**19 - 10),
    }
    assert (tmp_path / "out/sample_bound/looseness.png").exists()


def test_a_bound_without_c_applies_where_c_is_infinite(run):
    settings = ["pair=gaussian", "sizes=[1e9]", "runs=100", "draw=false"]
    assert run("sample_bound", "bound=my_bounds.root_n", *settings) == 0
    assert set(load_rows("out")["verdict"]) == {"holds"}


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("alpha_bound", "bound=my_bonds.logarithmic", "Did you mean 'my_bounds'"),
        ("alpha_bound", "bound=my_bounds.logaritmic", "Did you mean 'logarithmic'"),
        ("alpha_bound", "bound=faulty_bounds.misspelt", "Did you mean 'chi_squared'"),
        ("alpha_bound", "bound=my_bounds.root_n", "unknown argument of my_bounds.root_n: 'n'"),
        ("alpha_bound", "bound=broken_bounds.f", "No module named 'no_such_library'"),
        ("alpha_bound", "bound=logarithmic", "bound must name a function"),
        ("alpha_bound", "pair=wide", "quadrature may use 8000 nodes"),
        ("alpha_bound", "draws=1000000000000", "draws must be at most"),
        ("sample_bound", "runs=1000000000000", "runs must be at most"),
        ("sample_bound", "sizes=[1e30]", "sizes must be whole numbers"),
        ("sample_bound", "sizes=[10.5]", "sizes must be whole numbers"),
        ("sample_bound", "m_over_n=[1,100]", "must be from 1 to 1e19"),
    ],
)
def test_a_dry_run_refuses(run, capsys, name, setting, message):
    assert run(name, setting, "--dry-run") == 2
    assert message in " ".join("".join(capsys.readouterr()).split())


def test_the_errors_of_the_ingredients_reach_the_bound():
    bound = Bound(lambda c, cross_term, constant=3: constant * c - cross_term, factor=2)
    estimate = bound.estimate({"c": Estimate(5, 0.1), "cross_term": Estimate(-1, 0.01)})
    assert (estimate.value, estimate.error) == pytest.approx((32, 0.62))


@pytest.mark.parametrize("result", [None, math.nan, True, "1"])
def test_a_bound_must_return_a_number(result):
    with pytest.raises(kkl.InputError, match="must return a number"):
        Bound(lambda alpha: result)({"alpha": 0.1})
