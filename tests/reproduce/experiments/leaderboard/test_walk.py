import math

import pytest

from kkl.errors import InputError
from kkl.reproduce.experiments.leaderboard.search import Search
from kkl.reproduce.experiments.leaderboard.walk import Walk

PLANE = Search(({"a": (1.0,), "b": (1.0,)},), {"a": 2, "b": 10})


def walked(search, score, seeds=(0,), most=40):
    walk = Walk(search, score, seeds, most)
    walk.run(search.starts(1.0))
    return walk


def bowl(a, b):
    return lambda s, seed: 1 + math.log(s["a"] / a) ** 2 + math.log(s["b"] / b) ** 2


def test_a_walk_leaves_its_start_and_ends_flanked_on_every_side():
    walk = walked(PLANE, bowl(32, 0.001))
    tried = [(trial.setting["a"], trial.setting["b"]) for trial in walk.trials]
    assert (walk.best.setting, walk.edge()) == ({"a": 32, "b": 0.001}, "")
    assert {(16, 0.001), (64, 0.001), (32, 0.01), (32, 0.0001)} <= set(tried)
    assert len(set(tried)) == len(tried) < 16


def test_a_plateau_keeps_the_start_and_costs_one_run_for_each_neighbour():
    walk = walked(PLANE, lambda setting, seed: 1 - 0.001 * setting["a"], seeds=(0, 1, 2))
    assert (walk.best.setting, walk.edge()) == ({"a": 1, "b": 1}, "")
    assert [len(trial.scores) for trial in walk.trials] == [3, 1, 1, 1, 1]


def test_the_cap_is_kept_and_reported():
    walk = walked(PLANE, lambda setting, seed: 1 / setting["a"], most=5)
    assert (len(walk.trials), walk.edge()) == (5, "a (cap), b (cap)")


@pytest.mark.parametrize(
    ("start", "power", "best"), [(0.01, -9, pytest.approx(0.99, abs=0.011)), (8, 1, 1)]
)
def test_a_natural_limit_is_kept_and_reported(start, power, best):
    search = Search(({"a": (start,)},), {"a": 4}, limits={"a": 1} if start < 1 else {})
    walk = walked(search, lambda setting, seed: setting["a"] ** power)
    assert (walk.best.setting["a"], walk.edge()) == (best, "a (limit)")
    assert all(trial.setting["a"] < 1 for trial in walk.trials) or isinstance(start, int)


@pytest.mark.parametrize(("best", "edge"), [(32, ""), (128, "a (grid)")])
def test_a_grid_without_factors_is_tried_as_it_stands(best, edge):
    walk = walked(Search(({"a": (8, 32, 128), "b": (1,)},)), bowl(best, 1))
    assert (len(walk.trials), walk.best.setting["a"], walk.edge()) == (3, best, edge)


def test_a_setting_must_finish_on_every_seed_and_lead_in_the_mean():
    scores = {"steady": [0.4, 0.3], "diverges": [0.01, math.inf], "lucky": [0.1, 0.9]}
    for order in (list(scores), list(scores)[::-1]):
        walk = walked(Search(({"a": order},)), lambda s, seed: scores[s["a"]][seed], (0, 1))
        assert walk.best.setting == {"a": "steady"}
    assert walked(PLANE, lambda setting, seed: math.inf).best is None


def test_a_setting_that_mends_the_leaders_one_bad_seed_takes_the_lead():
    scores = {"fragile": [1.0, 9.0], "sound": [1.1, 1.1]}
    walk = walked(Search(({"a": list(scores)},)), lambda s, seed: scores[s["a"]][seed], (0, 1))
    assert walk.best.setting == {"a": "sound"}


def test_a_grid_with_a_poor_start_still_gets_its_walk():
    def score(setting, seed):
        return 2 if "b" in setting else 1 + math.log(setting["a"] / 64) ** 2

    walk = walked(Search(({"b": (1.0,)}, {"a": (1.0,)}), {"a": 2, "b": 2}), score)
    assert (walk.best.setting, walk.edge()) == ({"a": 64}, "")


def test_lengths_follow_the_problems_extent():
    search = Search(({"a": (1, "median"), "b": (2,), "c": (3,)},), lengths={"a": 1, "b": 2})
    assert search.starts(10.0) == [[{"a": a, "b": 200, "c": 3} for a in (10, "median")]]


def test_a_factor_that_would_not_move_is_refused():
    with pytest.raises(InputError, match=r"factors.a must be from 1.2 to 1000, got 1"):
        Search(({"a": (1,)},), {"a": 1})
