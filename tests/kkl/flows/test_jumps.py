import numpy as np
import pytest
import torch

import kkl
from kkl.baselines import KALE, MMD, DrMMD, Energy, Sinkhorn
from kkl.clouds import as_cloud
from kkl.flows import jumps

RNG = np.random.default_rng(0)
KERNEL = kkl.Gaussian(1.0)
X = np.repeat([0, 40], [11, 1]) + 0.1 * RNG.normal(size=12)
Y = np.repeat([0, 40, 80], [6, 4, 2]) + 0.1 * RNG.normal(size=12)


def shares(x):
    return np.bincount(np.round(x / 40).astype(int), minlength=3).tolist()


def own_mmd(x, y):
    def mean(u, v):
        return (-(u - v.T).square() / 2).exp().mean()

    return mean(x, x) - 2 * mean(x, y)


@pytest.mark.parametrize(
    "divergence",
    [
        kkl.KKL(0.01, KERNEL),
        MMD(KERNEL),
        KALE(KERNEL, 0.1),
        DrMMD(KERNEL, 0.1),
        Energy(),
        Sinkhorn(1.0),
        own_mmd,
    ],
)
def test_any_divergence_gets_the_right_shares_where_its_steps_do_not(divergence):
    def result(jumps):
        method = kkl.Descent(divergence, kkl.FixedStep(1e-3), jumps)
        return kkl.flow(X, Y, method=method, steps=10)

    assert shares(result(None).x) == [11, 1, 0]
    assert shares(result(kkl.Jumps(width=1.0)).x) == [6, 4, 2]


def test_a_jump_that_raises_the_objective_is_not_made():
    method = kkl.Descent(lambda x, y: x.square().mean(), jumps=kkl.Jumps(width=1.0))
    result = kkl.flow(X, Y, method=method)
    assert shares(result.x) == [12, 0, 0]
    assert (np.diff(result.objective) <= 0).all()
    assert result.steps < 100


@pytest.mark.parametrize("function", [own_mmd, lambda x, y: x.square().mean()])
def test_every_search_and_every_trial_counts(function, monkeypatch):
    calls = []

    def counted(inner):
        return lambda *arguments: calls.append(inner) or inner(*arguments)

    monkeypatch.setattr(jumps, "search", counted(search := jumps.search))
    method = kkl.Descent(counted(function), jumps=kkl.Jumps(width=1.0))
    assert kkl.flow(X, Y, method=method, steps=40).evaluations == len(calls)
    assert search in calls


def test_a_heavy_point_takes_many_particles_and_a_light_one_takes_one():
    x, target = torch.full((8, 1), 50.0).double(), as_cloud([0, 9, 9.01], [6, 1, 1])
    _, sites = jumps.search(x, target, 1.0, RNG)
    assert sorted(sites.flatten().tolist()) == [0] * 6 + [9, 9.01]


def test_the_seed_decides_the_candidates_of_a_large_cloud(monkeypatch):
    monkeypatch.setattr(jumps, "CANDIDATES", 6)
    method = kkl.Descent(MMD(KERNEL), jumps=kkl.Jumps())
    first, again, other = (kkl.flow(X, Y, method=method, steps=30, seed=s).x for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_bad_settings_are_refused():
    with pytest.raises(kkl.InputError, match=r"width .* got 0"):
        kkl.Jumps(0)
    with pytest.raises(kkl.InputError, match=r"jumps .* got True"):
        kkl.Descent(MMD(), jumps=True)
