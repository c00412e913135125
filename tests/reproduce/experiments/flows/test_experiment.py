import pandas as pd
import pytest

from kkl.errors import InputError
from kkl.reproduce.config.parameters import parameter_columns
from kkl.reproduce.config.tuned import tuned_value
from kkl.reproduce.engine.plan import load_experiment
from kkl.reproduce.engine.worker import compute
from kkl.reproduce.experiments.flows import experiment


def cells(*overrides, name="three_rings"):
    return list(load_experiment(name, overrides).cells())


def test_a_parameter_multiplies_only_the_methods_that_have_it():
    found = cells("alpha=[0.1,0.2,0.1]", "bandwidth=0.7", "n=[12,24]", "seeds=[5]")
    labels = pd.DataFrame(cell.labels for cell in found)
    counts = labels["method"].value_counts().to_dict()
    assert counts == {
        "kkl": 4,
        "mmd": 2,
        "svgd": 2,
        "true_sample": 2,
        "best_possible": 2,
        "collapsed": 2,
    }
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
        (["+grids.mmd.bandwith=[1]"], "Did you mean 'bandwidth'"),
        (["+grids.mmd.bandwidth=[]"], "must not be empty"),
        (["+grids.mdd.bandwidth=[1]"], "Did you mean 'mmd'"),
        (["+grids={mdd:{bandwidth:[1]}}"], "Did you mean 'mmd'"),
        (["+budgets.mdd.steps=5"], "Did you mean 'mmd'"),
        (["+budgets.mmd.stpes=5"], "Did you mean 'steps'"),
        (["+settings.three_rings.kkl.bandwith=9"], "Did you mean 'bandwidth'"),
        (["+settings.three_ring.kkl.bandwidth=9"], "Did you mean 'three_rings'"),
        (["method=kkl", "+grids.mmd.bandwidth=[1]"], "unknown method of this run"),
        (["method=kkl", "methods.mmd.divergence.kernel.bandwidth=1"], "unknown method of this run"),
        (["method=energy", "kernel=laplace"], "needs a method that has a kernel"),
        (["methods.svgd.tempering_steps=900"], "within the budget of 500"),
        (["seeds=10000000"], "seeds must be"),
        (["seeds=200000"], "the number of cells"),
        (["frames=1000000000000"], "frames must be"),
        (["budget.evaluations=1000000000000"], "evaluations must be"),
        (["metrics=[enrgy]"], "Did you mean 'energy'"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        cells(*overrides)


def labels_of(method, *overrides, name="three_rings"):
    found = cells("seeds=1", *overrides, name=name)
    return [cell.labels for cell in found if cell.labels["method"] == method]


@pytest.mark.parametrize(
    ("name", "method", "overrides", "column", "length"),
    [
        ("annealing", "mmd_annealed", ["budget.evaluations=100"], "method_evaluations", 100),
        ("annealing", "mmd_annealed", ["budget.evaluations=900"], "method_evaluations", 900),
        ("annealing", "mmd_annealed", ["budget.steps=20"], "method_evaluations", 20),
        ("three_rings", "svgd", ["budget.evaluations=100"], "tempering_steps", 70),
        ("three_rings", "svgd", ["+budgets.svgd.steps=10"], "tempering_steps", 7),
        ("three_rings", "svgd", ["methods.svgd.tempering_steps=450"], "tempering_steps", 450),
        ("three_rings", "mmd_noise", ["+method=mmd_noise", "budget.steps=10"], "noise_steps", 7),
        ("gaussian_descent", "svgd", [], "tempering_steps", 0),
    ],
)
def test_a_schedule_fits_its_budget(name, method, overrides, column, length):
    assert {labels[column] for labels in labels_of(method, *overrides, name=name)} == {length}


@pytest.mark.parametrize(
    ("name", "override"),
    [
        ("flow_scaling", "methods.kkl.divergence.alpha=0.3"),
        ("mixture_alphas", "+grids.kkl.alpha=[0.3]"),
        ("mixture_alphas", "+settings.mixture.kkl.alpha=0.3"),
        ("rings_as_published", "methods.kkl.divergence.alpha=0.3"),
        ("rings_as_published", "alpha=0.3"),
    ],
)
def test_what_the_command_sets_goes_before_the_files_grids_and_settings(name, override):
    assert {labels["alpha"] for labels in labels_of("kkl", override, name=name)} == {0.3}


def test_a_problems_own_size_goes_before_the_shared_one():
    (labels,) = labels_of("energy", "problems.three_rings.n=33", name="annealing")
    assert labels["n"] == 33


def test_a_files_value_may_be_for_a_method_that_the_command_leaves_out():
    assert labels_of("mmd", "method=mmd", name="mixture_alphas")


def test_a_size_is_the_problems_and_not_its_laws():
    own = "+problems.three_rings.source.n=240"
    assert {cell.arguments["problem"]["source"]["n"] for cell in cells(own, "n=30")} == {240}


def test_a_large_cloud_is_stored_by_some_of_its_points(monkeypatch):
    monkeypatch.setattr(experiment, "MOST_STORED_POINTS", 10)
    arrays = compute(cells("n=30", "budget.evaluations=2", "method=mmd")[0]).arrays
    assert arrays["particles"].shape[1:] == arrays["target"].shape == (10, 2)


def test_rows_name_the_values_that_an_override_replaced():
    own = tuned_value("three_rings", "mmd", "bandwidth")
    assert labels_of("mmd", "bandwidth=9")[0]["replaced"] == f"bandwidth={own}"
    assert labels_of("mmd", "kernel=laplace")[0]["replaced"] == "kernel=Gaussian"
    assert labels_of("mmd", "bandwidth=1", name="flow_scaling")[0]["replaced"] == f"bandwidth={own}"
    assert "replaced" not in labels_of("mmd", f"bandwidth={own}")[0]
    assert "replaced" not in labels_of("svgd", "n=30", "budget.evaluations=9")[0]


@pytest.mark.parametrize("override", ["kernel=laplace", "bandwidth=3.0", "step_size=0.01"])
def test_the_published_descent_takes_the_shared_keys(override):
    def objective(*overrides):
        brief = ["dimension=2", "budget.steps=1", "metrics=[]", "method=kkl", *overrides]
        return compute(cells(*brief, name="gaussian_descent")[0]).rows[-1]["objective"]

    assert objective(override) != pytest.approx(objective(), rel=1e-3)
