import numpy as np
import pandas as pd
import pytest

import kkl
from kkl.baselines import MMD, Energy, Sinkhorn
from kkl.laws import Normal
from kkl.reference_laws import Finite
from kkl.reproduce.experiments.coverage import experiment
from kkl.reproduce.experiments.coverage.cases import exact_value, padded_sample

P, Q = Normal([1.0], 1.0), Normal([0.0], 1.0)


def quadrature(law):
    """The law with one more standard normal coordinate, on Gauss and Hermite's nodes."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(14)
    points = np.stack(np.meshgrid(law.centre + nodes, nodes), -1).reshape(-1, 2)
    return Finite(points, np.outer(weights, weights).ravel())


@pytest.mark.parametrize(
    "divergence", [kkl.KKL(0.1, kkl.Gaussian(2.0)), MMD(kkl.Gaussian(2.0)), Sinkhorn(2.0)]
)
def test_exact_values_with_padding_are_those_of_a_quadrature(divergence):
    expected = exact_value(divergence, quadrature(P), quadrature(Q), 0)
    assert exact_value(divergence, P, Q, 1) == pytest.approx(expected, rel=1e-4)


def test_the_exact_energy_distance_is_a_mean_of_distances():
    rng = np.random.default_rng(0)
    x, y = (padded_sample(Q, 200_000, 4, rng) for _ in range(2))
    gains = np.linalg.norm(x - y + np.eye(5)[0], axis=1) - np.linalg.norm(x - y, axis=1)
    assert exact_value(Energy(), P, Q, 4) == pytest.approx(2 * gains.mean(), rel=0.03)
    with pytest.raises(kkl.InputError, match="needs an exact value"):
        exact_value(Energy(), Normal([0.0], 2.0), Q, 4)


def test_misses_on_either_side_and_refusals_are_counted(monkeypatch):
    ends = iter([(0.5, 1.5), (1.1, 2.0), None, (0.0, 0.9)])

    def interval(x, y, divergence, **_):
        if (found := next(ends)) is None:
            raise kkl.NotApplicable
        return kkl.ConfidenceInterval(1.1, *found, 0.95, 2.0, 0.1, divergence)

    monkeypatch.setattr(experiment, "confidence_interval", interval)
    sizes = {"n": 20, "m": 20, "padding": 0, "runs": 4, "level": 0.95, "seed": 0}
    (row,) = experiment.count_coverage(
        P, Q, Sinkhorn(1.0), as_function=False, stream="", **sizes
    ).rows
    counts = [row[key] for key in ("answered", "covered", "covered_by_value", "covered_by_plain")]
    assert counts == [3, 1, 3, 0]


def test_every_case_runs_and_the_report_tells_refusals_from_misses(run):
    rows = run("coverage", "runs=1").set_index("case")
    table = pd.read_csv("out/coverage/coverage.csv").set_index(rows.index)
    assert table.loc["shifted", ["answered", "coverage"]].tolist() == [1, 1]
    assert table.loc["shifted", "binomial range"] == "[2.5%, 100.0%]"
    assert table.loc["narrow", "answered"] == 0
    assert np.isnan(table.loc["narrow", "coverage"])
