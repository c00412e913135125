import math

import pytest

from kkl.reproduce.experiments.theory.verdicts import allowance, judge, runs_to_decide
from kkl.theory.covariance_pair import Estimate


@pytest.mark.parametrize(
    ("measured", "bound", "largest", "verdict"),
    [
        ((1, 0.1), (2, 0.1), (3, 0), "holds"),
        ((2, 0.1), (1, 0.1), (3, 0), "violated"),
        ((1, 0), (4, 0), (3, 0), "vacuous"),
        ((1, 0), (math.inf, math.nan), (3, 0), "vacuous"),
        ((1, 0), (2.95, 0.1), (3, 0), "vacuous"),
        ((0, 0), (0, 0), (0, 0), "vacuous"),
        # Noise can neither convict a bound nor verify it.
        ((1.05, 0.1), (1, 0), (3, 0), "undecided"),
        ((0.95, 0.1), (1, 0), (3, 0), "undecided"),
        ((math.nan, 0), (1, 0), (3, 0), "undecided"),
    ],
)
def test_a_verdict_allows_for_the_errors(measured, bound, largest, verdict):
    assert judge(Estimate(*measured), Estimate(*bound), Estimate(*largest))["verdict"] == verdict


@pytest.mark.parametrize("margin", [1000, 10, 1, 0.01])
def test_the_runs_to_decide_are_the_fewest_that_bring_the_allowance_under_the_margin(margin):
    runs = runs_to_decide(1.0, margin)
    assert allowance(1.0, runs) < margin
    assert runs == 2 or allowance(1.0, runs - 1) >= margin
