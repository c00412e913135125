import numpy as np
import pytest

from kkl.reproduce.scoring.masses import Masses
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.scoring.transport_bounds import wasserstein_bounds

pytestmark = pytest.mark.parametrize("order", [1, 2])


def evenly(points):
    return Masses(points, np.ones(len(points)))


@pytest.mark.parametrize("most", [1, 7, 60])
@pytest.mark.parametrize("law", ["standard_normal", "standard_cauchy", "standard_exponential"])
def test_the_bounds_hold_the_distance(order, most, law):
    rng = np.random.default_rng(most)
    x = Masses(getattr(rng, law)((130, 3)), rng.random(130) ** 8)
    y = evenly(getattr(rng, law)((77, 3)).round())
    lower, upper = wasserstein_bounds(x, y, order, most)
    assert 0 < lower <= wasserstein(x.points, y.points, order, x.weights) <= upper


def test_a_shift_is_pinned_down_beside_missing_value_codes(order):
    x = np.random.default_rng(0).normal(size=(1000, 3))
    x[:5, 0] = x[5:9, 1] = 1e20
    y = x + np.array([0, 0, 0.25])
    assert wasserstein_bounds(evenly(x), evenly(y), order, 50) == pytest.approx((0.25, 0.25))


def test_equal_margins_do_not_hide_a_difference(order):
    t = np.linspace(-1, 1, 200)
    x, y = evenly(np.column_stack([t, t])), evenly(np.column_stack([t, -t]))
    assert wasserstein_bounds(x, y, order, 20).lower > 0.05
    assert wasserstein_bounds(x, x.shuffled(), order, 20) == (0, 0)
