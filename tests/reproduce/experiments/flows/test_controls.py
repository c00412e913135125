import numpy as np
import pytest

from kkl.flows.method import Target
from kkl.laws import Normal
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute
from kkl.reproduce.experiments.flows.controls import compute_best_possible, compute_true_sample
from kkl.reproduce.problems.instances import Instance, Transport


def control_rows(*overrides):
    cells = load_experiment("annealing", ["seeds=1", "method=energy", "n=16", *overrides]).cells()
    controls = (cell for cell in cells if cell.labels["method"] != "energy")
    return {cell.labels["method"]: row for cell in controls for row in compute(cell).rows}


def test_a_mixture_has_all_three_controls():
    rows = control_rows("problem=mixture")
    assert rows["best_possible"]["w2"] < rows["collapsed"]["w2"] < rows["true_sample"]["w2"]
    assert rows["best_possible"]["mixture_w2"] == 0
    assert "w2_fitted" not in rows["best_possible"]  # Another cloud is best in that.


def test_other_laws_are_not_collapsed_and_the_keys_drop_controls():
    assert list(control_rows()) == ["true_sample", "best_possible"]
    assert list(control_rows("metrics=[w2_fitted]")) == ["true_sample"]
    assert control_rows("true_sample=false") == {}


def test_a_users_own_law_has_a_best_possible():
    class Segment:
        def sample(self, n, rng):
            return rng.random((n, 1))

    (row,) = compute_best_possible(Transport(Segment(), Segment(), n=2), 0, ["w2"]).rows
    assert row["w2"] == pytest.approx(0.5 / np.sqrt(12), rel=0.05)


def test_what_cannot_be_computed_is_skipped_with_its_reason():
    class PointsOnly:
        def draw(self, seed):
            return Instance(np.zeros((1, 2)), Target(np.ones((1, 2))))

    plane = Normal([0, 0], 1.0)
    outputs = {
        "no law": compute_true_sample(PointsOnly(), 0, ["w2"], None),
        "no reference": compute_best_possible(PointsOnly(), 0, ["w2"]),
        "pairs": compute_best_possible(Transport(plane, plane, n=5000), 0, ["w2"]),
    }
    for words, output in outputs.items():
        assert (output.rows[0]["status"], words in output.rows[0]["reason"]) == ("skipped", True)
