import numpy as np
import pytest

from kkl.errors import InputError
from kkl.reproduce.problems.published import RandomGaussians


def test_the_runs_of_a_draw_share_their_laws_but_not_their_points():
    first, second, third = map(RandomGaussians(3, 1, 5, runs_per_draw=2).draw, range(3))
    covariances = [one.mixture.components[0].matrix for one in (first, second, third)]
    assert np.array_equal(covariances[0], covariances[1])
    assert not np.allclose(covariances[1], covariances[2])
    assert not np.allclose(first.source, second.source)
    with pytest.raises(InputError, match="runs_per_draw"):
        RandomGaussians(3, 1, 5, runs_per_draw=0)


def test_rows_say_which_draw_they_are_of(run):
    small = ["method=kkl", "dimension=2", "n=5", "seeds=3", "budget.steps=1", "metrics=[w2_fitted]"]
    rows = run("gaussian_descent", *small, "problems.gaussian.runs_per_draw=2", "draw=false")
    assert rows.groupby("seed")["draw"].first().tolist() == [0, 0, 1]
