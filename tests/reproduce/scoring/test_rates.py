import math

import numpy as np
import pytest

from kkl.reproduce.scoring.rates import fit_rate


def test_the_interval_covers_the_true_exponent_19_times_in_20():
    rng, n = np.random.default_rng(0), np.geomspace(100, 1e5, 5)
    rates = [fit_rate(n, 3 * n**-0.5 * rng.lognormal(0, 0.1, 5)) for _ in range(600)]
    assert np.mean([rate.low <= -0.5 <= rate.high for rate in rates]) == pytest.approx(
        0.95, abs=0.03
    )


def test_two_points_give_an_exponent_and_no_interval():
    rate = fit_rate([1, 10], [1, 100])
    assert rate.exponent == pytest.approx(2)
    assert math.isnan(rate.low)


@pytest.mark.parametrize("bad", [math.inf, math.nan, 0])
def test_a_diverged_run_is_not_fitted_around(bad):
    assert math.isnan(fit_rate([1, 2, 4, 8], [1, 0.5, bad, 0.125]).exponent)
