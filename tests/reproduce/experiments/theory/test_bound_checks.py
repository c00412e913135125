"""The experiments alpha_bound and sample_bound."""

import json
import math

import numpy as np
import pytest

import kkl
from kkl.laws import Normal
from kkl.reference_laws import Cosine, Finite
from kkl.reproduce import cli, load_rows
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.experiments.theory.alpha_bound import check_pair, search
from kkl.reproduce.experiments.theory.sample_bound import check_size, empirical
from kkl.reproduce.pairs import Pair

CIRCLE = Pair(Cosine([0.8]), Cosine([0.0]), kkl.Periodic(0.5))
LINE = Pair(Normal([0.5], 0.5), Normal([0.0], 1.5), kkl.Gaussian(1.0))
COIN = Pair(Finite([[0], [100]], [3, 1]), Finite([[0], [100]], [1, 1]), kkl.Gaussian(1.0))

OWN_PAIR = """\
# Three points.
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.reference_laws.Finite, points: [[0], [1], [3]], weights: [5, 3, 2]}
q: {_target_: kkl.reference_laws.Finite, points: [[0], [1], [3]], weights: [1, 1, 1]}
kernel: {_target_: kkl.Laplace, bandwidth: 1.0}
"""


def column(output, name):
    return [row[name] for row in output.rows]


def test_the_bound_in_alpha_holds_for_small_alpha_and_is_vacuous_for_large():
    output = check_pair(LINE, 1.0, [1e-6, 1e-4, 0.01, 0.5], bound_factor=1)
    assert column(output, "verdict") == ["holds", "holds", "holds", "vacuous"]
    assert output.rows[2]["measured"] == pytest.approx(0.23549184023603 - 0.2317432503, abs=1e-9)
    assert output.rows[0]["order"] == pytest.approx(1, abs=1e-3)
    assert all(column(output, "decreasing"))
    assert max(column(output, "measured_error")) < 1e-10


@pytest.mark.parametrize(("pair", "ratio"), [(CIRCLE, 1.8), (COIN, 1.5)])
def test_a_blend_draws_the_density_ratio_towards_one(pair, ratio):
    (row,) = check_pair(pair, 0.25, [0.01], bound_factor=1).rows
    assert 1 / row["mu"] == pytest.approx(0.75 + 0.25 * ratio)


@pytest.mark.parametrize(
    "pair",
    [Pair(LINE.q, LINE.p, LINE.kernel), Pair(COIN.p, Finite([[0]], [1]), COIN.kernel)],
    ids=["heavier tails", "wider support"],
)
def test_an_unbounded_ratio_is_named_and_gets_no_bound(pair):
    for output in (check_pair(pair, 1.0, [0.1], 1), check_size(pair, [0.1], 20, 20, 3, 0, 1)):
        (row,) = output.rows
        assert (row["verdict"], math.isnan(row["bound"])) == ("not applicable", True)
        assert "dp/dq" in row["reason"]


def test_the_search_tightens_its_best_draw_and_stores_a_case_that_can_be_rerun():
    drawn, refined = search(seed=0, draws=30, refinements=100, bound_factor=1).rows
    assert 0 < drawn["ratio"] < refined["ratio"] < 1
    case = json.loads(refined["case"])
    pair = Pair(*(Finite(case["points"], case[law]) for law in "pq"), kkl.Gaussian(1.0))
    assert check_pair(pair, 1.0, [refined["alpha"]], 1).rows[0]["ratio"] == refined["ratio"]


def test_the_bound_in_n_is_vacuous_on_the_circle_and_needs_alpha_up_to_a_half():
    small, large = check_size(CIRCLE, [0.1, 0.7], 1000, 1000, 30, 0, bound_factor=1).rows
    assert (small["verdict"], small["informative_n"] > 1e8) == ("vacuous", True)
    assert abs(small["measured"] - 0.015) < small["measured_error"]
    assert (large["verdict"], large["reason"]) == ("not applicable", "α exceeds ½")


def test_the_rate_is_measured_where_c_is_infinite():
    (row,) = check_size(LINE, [0.1], 50, 200, 5, 0, bound_factor=1).rows
    assert (row["verdict"], row["reason"]) == ("not applicable", "c is infinite")
    assert row["measured"] > 0


def test_no_bound_is_quoted_from_a_c_that_rounding_cuts_short():
    pair = Pair(Finite([[0], [1]], [1, 1e-300]), Finite([[0], [1]], [1, 1]), COIN.kernel)
    (row,) = check_size(pair, [0.1], 20, 20, 3, 0, bound_factor=1).rows
    assert math.isnan(row["bound"])
    assert "c is too large" in row["reason"]


def test_the_bound_in_n_holds_once_it_says_something():
    n = 10**12
    (row,) = check_size(COIN, [0.5], n, n, 400, 0, bound_factor=1).rows
    assert row["verdict"] == "holds"
    # The delta method, for KL(a ‖ (a + b)/2) of two coins with a = ¾ and b = ½.
    along_b = -(3 / 4 / (5 / 8) - 1 / 4 / (3 / 8)) / 2
    along_a = math.log(3 / (5 / 3)) + along_b
    assert row["spread"] == pytest.approx(
        math.sqrt((along_a**2 * 3 / 16 + along_b**2 / 4) / n), rel=0.1
    )


def test_counts_on_a_finite_set_give_the_divergence_of_the_draws_themselves():
    rng, law = np.random.default_rng(0), Finite([[0], [1], [2], [3]], [5, 3, 0, 2])
    points, weights = empirical(law, 40, rng)
    draws, y = np.repeat(points, np.rint(40 * weights).astype(int), axis=0), rng.random((9, 1))
    divergence = kkl.KKL(0.1, kkl.Gaussian(1.0))
    assert len(draws) == 40
    assert divergence(points, y, x_weights=weights) == pytest.approx(divergence(draws, y), abs=1e-8)


@pytest.mark.parametrize("name", options("pair"))
def test_every_shipped_pair_has_a_bounded_density_ratio(name):
    pair = build(load_option("pair", name))
    assert 0.01 < kkl.density_ratio_mu(pair.p, pair.q) < 1


@pytest.mark.parametrize(
    ("experiment", "settings", "false_factor", "honest_verdicts"),
    [
        ("alpha_bound", ["searches=0", "alphas=[0.001,0.9]"], 1e-3, {"holds", "vacuous"}),
        ("sample_bound", ["sizes=[100,1000]", "runs=40", "alphas=[0.1]"], 1e-9, {"vacuous"}),
    ],
)
def test_a_users_pair_runs_and_a_false_bound_fails_the_command_after_writing(
    experiment, settings, false_factor, honest_verdicts, tmp_path, monkeypatch
):
    (tmp_path / "conf/pair").mkdir(parents=True)
    (tmp_path / "conf/pair/mine.yaml").write_text(OWN_PAIR)
    monkeypatch.chdir(tmp_path)
    command = ["run", f"experiment={experiment}", "pair=mine", "jobs=1", *settings]

    assert cli.main([*command, "out=honest"]) == 0
    rows = load_rows("honest")
    assert (set(rows["pair"]), set(rows["verdict"])) == ({"mine"}, honest_verdicts)

    assert cli.main([*command, "out=wrong", f"bound_factor={false_factor}"]) != 0
    assert "violated" in set(load_rows("wrong")["verdict"])
    assert "violated" in (tmp_path / "wrong" / experiment / "summary.md").read_text()
    assert (tmp_path / "wrong" / experiment / "error.png").exists()
