"""`kkl.flow` with no settings, against the best W2 that Lloyd's steps find."""

import numpy as np
import ot
import pytest

import kkl
from kkl.laws import GaussianMixture, Rings
from kkl.reproduce.problems.instances import stratified_reference
from kkl.reproduce.scoring.optimal_transport import wasserstein

CORNERS = [[0, 0], [0, 1.8], [1.8, 0], [1.8, 1.8]]
LAWS = {
    "unequal far modes": GaussianMixture([11, 4, 1], [[40, 0], [0, 40], [0, 0]], 0.04),
    "two tight clusters": GaussianMixture([1, 1], [[-50, 0], [50, 0]], 0.01),
    "a wide and a tight mode": GaussianMixture([3, 1], [[0, 0], [9, 0]], [0.01, 1.0]),
    "unequal near modes": GaussianMixture([2, 3, 4, 7], CORNERS, 0.0625),
    "a blurred ring": Rings([[0, 0]], 0.3, blur=0.02),
}


def best_w2(y, n):
    x = y[len(y) // n // 2 :: len(y) // n]
    for _ in range(30):
        x = n * ot.emd([], [], ot.dist(x, y)) @ y
    return wasserstein(x, y)


@pytest.mark.parametrize("name", LAWS)
def test_it_ends_near_the_best_possible(name):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(32, 2)), stratified_reference(LAWS[name], 256, rng).points
    assert wasserstein(kkl.flow(x, y).x, y) < 1.15 * best_w2(y, 32)


def test_particles_that_start_on_one_point_do_as_well():
    y = stratified_reference(LAWS["a blurred ring"], 256, np.random.default_rng(0)).points
    assert wasserstein(kkl.flow(np.zeros((32, 2)), y).x, y) < 1.15 * best_w2(y, 32)


def test_three_more_points_than_300_make_no_difference():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(303, 1)), rng.uniform(size=(303, 1))
    for n in (300, 303):
        assert wasserstein(kkl.flow(x[:n], y[:n], steps=100).x, y[:n]) < 1 / (4 * n)  # of a gap
