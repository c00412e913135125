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
from kkl.reproduce.experiments.theory.bound import Bound
from kkl.reproduce.experiments.theory.sample_size import check_size
from kkl.reproduce.pairs import Pair

CIRCLE = Pair(Cosine([0.8]), Cosine([0.0]), kkl.Periodic(0.5))
LINE = Pair(Normal([0.5], 0.5), Normal([0.0], 1.5), kkl.Gaussian(1.0))
COIN = Pair(Finite([[0], [100]], [3, 1]), Finite([[0], [100]], [1, 1]), kkl.Gaussian(1.0))
IN_ALPHA, IN_N = Bound(kkl.alpha_bound), Bound(kkl.sample_bound)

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
    output = check_pair(LINE, 1.0, [1e-6, 1e-4, 0.01, 0.5], bound=IN_ALPHA)
    assert column(output, "verdict") == ["holds", "holds", "holds", "vacuous"]
    assert output.rows[2]["measured"] == pytest.approx(0.23549184023603 - 0.2317432503, abs=1e-9)
    assert output.rows[0]["order"] == pytest.approx(1, abs=1e-3)
    assert all(column(output, "decreasing"))
    assert max(column(output, "measured_error")) < 1e-10


@pytest.mark.parametrize(("pair", "ratio"), [(CIRCLE, 1.8), (COIN, 1.5)])
def test_a_blend_draws_the_density_ratio_towards_one(pair, ratio):
    (row,) = check_pair(pair, 0.25, [0.01], bound=IN_ALPHA).rows
    assert 1 / row["mu"] == pytest.approx(0.75 + 0.25 * ratio)


@pytest.mark.parametrize(
    "pair",
    [Pair(LINE.q, LINE.p, LINE.kernel), Pair(COIN.p, Finite([[0]], [1]), COIN.kernel)],
    ids=["heavier tails", "wider support"],
)
def test_an_unbounded_ratio_is_named_and_gets_no_bound(pair):
    for output in (
        check_pair(pair, 1.0, [0.1], IN_ALPHA),
        check_size(pair, [0.1], 20, 20, 3, 0, IN_N),
    ):
        (row,) = output.rows
        assert (row["verdict"], math.isnan(row["bound"])) == ("not applicable", True)
        assert "dp/dq" in row["reason"]


def test_the_search_tightens_its_best_draw_and_stores_a_case_that_can_be_rerun():
    drawn, refined = search(seed=0, draws=30, refinements=100, bound=IN_ALPHA).rows
    assert 0 < drawn["ratio"] < refined["ratio"] < 1
    case = json.loads(refined["case"])
    pair = Pair(*(Finite(case["points"], case[law]) for law in "pq"), kkl.Gaussian(1.0))
    assert check_pair(pair, 1.0, [refined["alpha"]], IN_ALPHA).rows[0]["ratio"] == refined["ratio"]


def test_the_bound_in_n_is_vacuous_on_the_circle_and_needs_alpha_up_to_a_half():
    small, large = check_size(CIRCLE, [0.1, 0.7], 1000, 1000, 30, 0, IN_N).rows
    assert (small["verdict"], small["informative_n"] > 1e8) == ("vacuous", True)
    assert abs(small["measured"] - 0.015) < small["measured_error"]
    assert (large["verdict"], large["reason"]) == (
        "not applicable",
        "alpha must be at most ½, got 0.7",
    )


def test_the_rate_is_measured_where_c_is_infinite():
    (row,) = check_size(LINE, [0.1], 50, 200, 5, 0, IN_N).rows
    assert (row["verdict"], row["reason"]) == ("not applicable", "c is infinite")
    assert row["measured"] > 0


def test_no_bound_is_quoted_from_a_c_that_rounding_cuts_short():
    pair = Pair(Finite([[0], [1]], [1, 1e-300]), Finite([[0], [1]], [1, 1]), COIN.kernel)
    (row,) = check_size(pair, [0.1], 20, 20, 3, 0, IN_N).rows
    assert math.isnan(row["bound"])
    assert "c is not resolved" in row["reason"]


def test_the_bound_in_n_holds_once_it_says_something():
    n = 10**12
    (row,) = check_size(COIN, [0.5], n, n, 400, 0, IN_N).rows
    assert row["verdict"] == "holds"
    # The delta method, for KL(a ‖ (a + b)/2) of two coins with a = ¾ and b = ½.
    along_b = -(3 / 4 / (5 / 8) - 1 / 4 / (3 / 8)) / 2
    along_a = math.log(3 / (5 / 3)) + along_b
    assert row["spread"] == pytest.approx(
        math.sqrt((along_a**2 * 3 / 16 + along_b**2 / 4) / n), rel=0.1
    )


def test_a_large_sample_of_a_density_is_labelled_and_follows_the_law_that_points_do():
    (points,) = check_size(LINE, [0.1], 2000, 2000, 150, 0, IN_N).rows
    (counts,) = check_size(LINE, [0.1], 10**18, 10**18, 1500, 0, IN_N).rows
    assert (points["drawn_as"], counts["drawn_as"]) == ("points", "counts on nodes")
    for row in (points, counts):
        assert abs(row["measured"] - row["predicted"]) < row["measured_error"] < row["measured"] / 4


def test_thinning_q_takes_mu_down_and_leaves_c():
    plain, thin = (check_size(COIN, [0.1], 9, 9, 2, 0, IN_N, t).rows[0] for t in (1, 0.01))
    assert thin["mu"] == pytest.approx(1 / 101 / 0.75)
    assert thin["c"] == pytest.approx(plain["c"])
    assert not Pair(COIN.p, COIN.p, COIN.kernel).can_be_thinned


def test_too_few_runs_are_undecided_and_the_number_given_decides():
    # Half as much again as the true mean error, which is 0.45/√n.
    bound = Bound(lambda n: 0.68 / math.sqrt(n))
    (few,) = check_size(COIN, [0.1], 10**6, 10**6, 10, 0, bound).rows
    assert few["verdict"] == "undecided"
    assert f"about {few['runs_needed']:.0f} would" in few["reason"]
    assert 10 < few["runs_needed"] < 200
    (more,) = check_size(COIN, [0.1], 10**6, 10**6, 3 * int(few["runs_needed"]), 0, bound).rows
    assert more["verdict"] == "holds"


@pytest.mark.parametrize("factor", [1, 1e-6])
def test_the_informative_size_is_that_of_the_bound_in_use(factor):
    (row,) = check_size(CIRCLE, [0.001], 100, 1000, 2, 0, Bound(kkl.sample_bound, factor)).rows
    n = row["informative_n"]
    bound = factor * kkl.sample_bound(n, 10 * n, 0.001, row["mu"], row["c"])
    assert bound == pytest.approx(row["largest"])


def test_the_sharp_bound_is_never_exceeded_and_is_tight_for_a_small_alpha():
    rng = np.random.default_rng(0)
    for _ in range(40):
        points, (p, q) = rng.normal(size=(4, 2)), rng.dirichlet(np.ones(4), 2)
        pair = Pair(Finite(points, p), Finite(points, q), kkl.Gaussian(1.0))
        rows = check_pair(pair, 1.0, [1e-9, 1e-3, 0.1, 0.9], IN_ALPHA).rows
        assert all(row["measured"] <= row["sharp_bound"] for row in rows)
        assert rows[1]["mu"] < 0.01 or rows[1]["sharp_bound"] < 1.1 * rows[1]["measured"]


def test_the_search_finds_a_counter_example_to_a_false_conjecture():
    # It is true of distant points whose μ is near 1, and false in general.
    false = Bound(lambda alpha, kkl: 2.5 * alpha * kkl)
    assert check_pair(COIN, 1.0, [0.01], false).rows[0]["verdict"] == "holds"
    assert search(0, 20, 20, false).rows[1]["verdict"] == "violated"


@pytest.mark.parametrize("name", options("pair"))
def test_every_shipped_pair_has_a_bounded_density_ratio(name):
    pair = build(load_option("pair", name))
    assert 0.01 < kkl.density_ratio_mu(pair.p, pair.q) <= 1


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
