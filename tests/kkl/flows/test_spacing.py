import math

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import ortho_group

from kkl.clouds import as_cloud
from kkl.flows.spacing import Neighbourhoods


def lengths(points, count, weights=None):
    near = Neighbourhoods(as_cloud(points, weights))
    return near.spacing(count), near.cell_radius(count)


def test_with_a_particle_for_each_point_the_spacing_is_that_of_nearest_neighbours():
    points = np.random.default_rng(0).normal(size=(98, 2))
    nearest = np.sort(KDTree(points).query(points, 2)[0][:, 1])
    assert lengths(points, 500) == pytest.approx((nearest[48], 0), abs=1e-7)


def test_a_cell_of_a_segment_has_the_radius_of_the_best_w2():
    assert lengths(np.linspace(0, 1, 5000), 100)[1] == pytest.approx(0.01 / math.sqrt(12), 0.02)


def test_the_cell_radius_follows_a_wide_mode_but_no_outlier():
    wide, tight = np.linspace(0, 1, 200), np.linspace(5, 5.01, 800)
    assert lengths(np.r_[wide, tight], 100)[1] == pytest.approx(lengths(wide, 20)[1], 0.05)
    assert lengths(np.r_[wide, 1e6], 20)[1] == pytest.approx(lengths(wide, 20)[1], 0.05)


@pytest.mark.parametrize("size", [400, 3000])
def test_the_frame_the_order_repeats_and_weightless_points_change_nothing(size):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(size, 3))
    moved = rng.permutation(points) @ ortho_group.rvs(3, random_state=rng) + 7
    padded = lengths(np.r_[moved, moved, moved + 1e-3], 40, [1] * 2 * size + [0] * size)
    assert padded == pytest.approx(lengths(points, 40), 1e-9)
