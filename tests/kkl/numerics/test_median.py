"""The default bandwidth depends on the set of points that have weight, and on nothing else."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

import kkl

RNG = np.random.default_rng(0)
GRID = np.mgrid[:60, :50].reshape(2, -1).T.astype(float)
TURNS = np.linspace(0, 2 * np.pi, 1500, endpoint=False)
RING = np.column_stack([np.cos(TURNS), np.sin(TURNS)])
PAIRS = {
    "few": (RNG.normal(size=(7, 2)), RNG.normal(size=(9, 2))),
    "many": (RNG.normal(size=(3000, 3)), RNG.normal(1, 2, size=(3000, 3))),
    "high": (RNG.normal(size=(2000, 20)), RNG.normal(size=(100, 20))),
    "grid": (GRID, GRID + 0.5),
    "rings": (RING, 2 * RING),
    "counts": (RNG.poisson(9, (4000, 3)) * 1.0, RNG.poisson(12, (4000, 3)) * 1.0),
}


@pytest.mark.parametrize("name", PAIRS)
def test_order_repeats_and_weightless_points_change_nothing(name):
    x, y = PAIRS[name]
    expected = pytest.approx(kkl.median_distance(x, y), rel=1e-14)
    rng = np.random.default_rng(1)
    assert kkl.median_distance(rng.permutation(y), rng.permutation(x)) == expected
    assert kkl.median_distance(np.repeat(x, 2, axis=0), y) == expected
    assert kkl.median_distance(np.r_[x, x + 7.5], y, np.repeat([1, 0], len(x))) == expected


@pytest.mark.parametrize("name", PAIRS)
def test_it_moves_and_scales_with_the_points(name):
    x, y = PAIRS[name]
    turn = ortho_group.rvs(x.shape[1], random_state=0)
    moved = (3 * (cloud[:, None] * turn).sum(2) + 11 for cloud in (x, y))
    assert kkl.median_distance(*moved) == pytest.approx(3 * kkl.median_distance(x, y), rel=1e-12)


@pytest.mark.parametrize(("name", "error"), [("few", 1e-14), ("high", 0.01), ("rings", 0.03)])
def test_it_is_the_median_of_all_pairs_or_near_it(name, error):
    distances = pdist(np.concatenate(PAIRS[name]))
    exact = np.quantile(distances, 0.5, method="lower")
    assert kkl.median_distance(*PAIRS[name]) == pytest.approx(exact, rel=error)


def test_a_few_distinct_points_among_many_zeros_set_it():
    x = np.zeros(100_000)
    x[::2] = -0.0
    x[:20] = 1000 * np.arange(1, 21)
    assert kkl.median_distance(x, [0.0]) == kkl.median_distance(x[:21], x[:21]) == 6000
