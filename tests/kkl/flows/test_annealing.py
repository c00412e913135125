import itertools
import math

import numpy as np
import pytest
import torch

import kkl
from kkl.baselines import MMD
from kkl.driver import Run
from kkl.flows.annealing import LARGEST_RATIO
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.scoring.metrics import Metrics
from kkl.reproduce.scoring.optimal_transport import wasserstein

GRID = torch.arange(100, dtype=torch.float64)[:, None]
METHOD = kkl.Descent(MMD(kkl.Gaussian(1.0)))


def test_the_schedule_falls_from_twice_the_extent_to_twice_the_spacing():
    x = GRID + 5000
    units, ends, _ = zip(*kkl.Annealed(METHOD).stages(x, kkl.Target(GRID)), strict=True)
    assert units[0] == pytest.approx(2 * float((x - GRID.T).square().mean().sqrt()))
    assert units[-1] == pytest.approx(2.0)
    assert all(1 < high / low <= LARGEST_RATIO for high, low in itertools.pairwise(units))
    middle = units.index(pytest.approx(0.6 * float(GRID.std(correction=0))))
    assert (ends[middle - 1], ends[middle], ends[-1]) == (150, 400, math.inf)


def test_the_last_unit_is_smooth_in_the_number_of_points():
    cloud = torch.tensor(np.random.default_rng(0).uniform(size=(900, 2)))
    stages = kkl.Annealed(METHOD).stages
    units = [stages(cloud[:n], kkl.Target(cloud[:n]))[-1].unit for n in range(270, 900, 9)]
    assert np.abs(np.diff(np.log(units))).max() < 0.1


def test_particles_that_stand_for_several_points_take_only_a_few_steps_below_the_floor():
    method, target = kkl.Annealed(METHOD, 200, floor=5), kkl.Target(GRID)
    assert method.stages(GRID, target) == kkl.Annealed(METHOD, 200).stages(GRID, target)
    *_, settled, finish = method.stages(GRID[:20], target)
    assert settled[:2] == pytest.approx((5 * math.sqrt(2), 190), 0.05)
    assert (finish.unit < settled.unit, finish.most_steps) == (True, 5)
    *_, last = run = Run(method, GRID[:20], target, evaluations=1000)
    assert (run.reason, last.evaluations < 210) == ("the schedule is complete", True)


def test_order_repeats_and_weightless_points_change_no_stage():
    rng = np.random.default_rng(0)
    x, y = torch.tensor(rng.normal(size=(150, 2))), rng.normal(size=(400, 2))
    other = kkl.Target(np.r_[rng.permutation(y), y, y + 1e6], [1] * 800 + [0] * 400)
    stages = kkl.Annealed(METHOD).stages
    np.testing.assert_allclose(stages(x.repeat(2, 1), other), stages(x, kkl.Target(y)))


SOURCE, NOISE = np.random.default_rng(0).normal(size=(2, 30, 2))
TARGETS = {"tight": 3 + 0.01 * NOISE, "far": 100 + NOISE, "one point": np.ones((20, 2))}


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize(("steps", "share_left"), [(1, 0.9), (5, 0.5), (20, 0.02), (50, 0.005)])
def test_the_default_flow_gets_nearer_with_any_budget(name, steps, share_left):
    y = TARGETS[name]
    assert wasserstein(kkl.flow(SOURCE, y, steps=steps).x, y) < share_left * wasserstein(SOURCE, y)


@pytest.mark.parametrize("y", [1e8 + NOISE, 1e-6 * NOISE, np.ones((20, 2))])
def test_the_default_flow_reaches_any_target(y):
    error = wasserstein(kkl.flow(SOURCE, y, steps=250).x, y)
    assert error < (0.01 * y.std(axis=0).max() or 1e-5)


def test_large_clouds_are_not_resolved_down_to_their_spacing():
    cloud = torch.arange(100_000, dtype=torch.float64)[:, None]
    assert kkl.Annealed(METHOD).stages(cloud, kkl.Target(cloud))[-1].unit > 100


@pytest.mark.parametrize("x", [[[0.0, 0.0], [1.0, 5.0]], [[2.0, 1.0]]])
def test_a_target_of_one_point_is_reached(x):
    np.testing.assert_allclose(kkl.flow(x, [[2.0, 1.0]], steps=60).x - [2, 1], 0, atol=1e-3)


def test_each_stage_sees_the_problem_in_its_own_unit_and_all_its_evaluations_count():
    calls, seen = [], []

    def spy(x, target, seed):
        seen.append((float(target.points.max()), float(target.score(target.points)[-1])))
        for step in itertools.count():
            calls.append(step)
            yield kkl.State(step, x, 0.0, 0.0, step + 1)

    method, target = kkl.Annealed(spy, 50), kkl.Target(GRID, score=lambda x: -x)
    states = list(Run(method, GRID, target, evaluations=60))
    units = [stage.unit for stage in method.stages(GRID, target)]
    np.testing.assert_allclose(seen, [(99 / unit, -99 * unit) for unit in units])
    torch.testing.assert_close(states[-1].x, GRID)
    assert states[-1].evaluations == len(calls) == 60


def test_tight_clusters_get_their_exact_shares():
    rng = np.random.default_rng(1)
    centres = rng.normal(size=(3, 2))
    y = np.repeat(centres, [3, 7, 14], axis=0) + 0.02 * rng.normal(size=(24, 2))
    x = centres[0] + 0.1 * rng.normal(size=(24, 2))
    assert wasserstein(kkl.flow(x, y, steps=300).x, y) < 0.01


def test_annealing_fits_the_rings_where_one_bandwidth_leaves_an_error():
    rings = build(load_option("problem", "three_rings") | {"n": 60}).draw(200)
    y, w2 = rings.target.points.numpy(), Metrics(["w2"], rings).w2
    assert w2(kkl.flow(rings.source, y, steps=250).x) < 1.02 * w2(y)
    assert w2(kkl.flow(rings.source, y, kkl.KKL(), steps=250).x) > 1.02 * w2(y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": kkl.Descent(kkl.KKL())}, "numeric bandwidth"),
        ({"method": kkl.Descent(kkl.KKL(kernel=kkl.Periodic(1.0)))}, "not periodic"),
        ({"method": kkl.KKL()}, "must be a method"),
        ({"method": METHOD, "last": 0}, "last .* got 0"),
        ({"method": METHOD, "floor": -1}, "floor .* got -1"),
        ({"method": METHOD, "evaluations": 0}, "evaluations .* got 0"),
    ],
)
def test_what_cannot_be_annealed_is_refused(arguments, message):
    with pytest.raises(kkl.InputError, match=message):
        kkl.Annealed(**arguments)
