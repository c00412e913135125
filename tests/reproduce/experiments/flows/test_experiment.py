import pandas as pd
import pytest

from kkl.errors import InputError
from kkl.reproduce.config.parameters import parameter_columns
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute


def cells(*overrides, name="three_rings"):
    return list(load_experiment(name, overrides).cells())


def test_a_parameter_multiplies_only_the_methods_that_have_it():
    found = cells("alpha=[0.1,0.2,0.1]", "bandwidth=0.7", "n=[12,24]", "seeds=[5]")
    labels = pd.DataFrame(cell.labels for cell in found)
    counts = labels["method"].value_counts().to_dict()
    assert counts == {"kkl": 4, "mmd": 2, "svgd": 2, "true_sample": 2}
    assert set(labels["bandwidth"].dropna()) == {0.7}
    assert labels["m"].equals(labels["n"])
    for cell in found:
        assert cell.arguments["problem"]["n"] == cell.labels["n"]
        if cell.labels["method"] == "kkl":
            assert cell.arguments["method"]["divergence"]["alpha"] == cell.labels["alpha"]


def test_more_seeds_and_methods_change_no_other_cell():
    larger = cells("seeds=[2,1,0]")
    assert all(cell in larger for cell in cells("seeds=2", "method=[svgd,kkl]"))


def test_all_methods_start_from_the_same_points_and_only_svgd_has_a_note():
    starts = {}
    for cell in cells("n=12", "seeds=1", "budget.evaluations=3")[:3]:
        starts[cell.labels["method"]] = compute(cell).rows[0]
    assert len({row["w2"] for row in starts.values()}) == 1
    assert [name for name, row in starts.items() if "blurred by" in row["note"]] == ["svgd"]


def test_no_parameter_overwrites_another_column():
    spec = {
        "_target_": "a.Outer",
        "evaluations": 5,
        "first": {"_target_": "a.Gaussian", "bandwidth": 1},
        "second": {"bandwidth": [2, 3]},
    }
    assert parameter_columns(spec, taken={"evaluations"}) == {
        "method_evaluations": 5,
        "first": "Gaussian",
        "bandwidth": 1,
        "method_second_bandwidth": "[2, 3]",
    }


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["seeds=0"], "seeds must be"),
        (["alpha=[]"], "alpha must not be empty"),
        (["dimension=3"], "dimension must be a parameter"),
        (["method=mmd", "alpha=0.1"], "alpha must be a parameter"),
        (["+grids.mmd.bandwith=[1]"], "bandwith must be a parameter"),
        (["+grids.mmd.bandwidth=[]"], "must not be empty"),
        (["metrics=[w3]"], "a metric must be one of"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        cells(*overrides)
