import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from source_tree import ROOT

import kkl
from kkl.reproduce import ChangedNormal, Digits, HyppoMMD, MedianMMD
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.objects import build
from kkl.reproduce.engine.plan import load_experiment, plan
from kkl.reproduce.experiments.power import scenarios
from kkl.reproduce.experiments.power.experiment import pvalues
from kkl.reproduce.experiments.power.report.verdicts import agreement

SMALL = ["n=12", "sizes=[6,12]", "dimensions=[2,3]", "curves.runs=2", "main.runs=3", "nulls.runs=2"]
ONLY_MAIN = ["curves.runs=0", "nulls.runs=0"]
NARROW = kkl.baselines.MMD(kkl.Gaussian(0.8))  # about half the median distance


@pytest.fixture(scope="module")
def experiment():
    return load_experiment("power", [])


def table(name):
    return pd.read_csv(f"out/power/{name}.csv", index_col=0)


def test_kkl_is_tested_as_the_library_tests_by_default(experiment):
    x, y = np.random.default_rng(0).normal(size=(2, 10, 2))
    configured = build(experiment.methods["kkl"]["divergence"])
    assert kkl.two_sample_test(x, y, configured, permutations=9) == kkl.two_sample_test(
        x, y, permutations=9
    )


def test_every_kernel_gets_the_same_bandwidths(experiment):
    x, y = np.random.default_rng(0).normal(size=(2, 10, 2))
    tests = (
        kkl.two_sample_test(x, y, build(experiment.methods[name]["divergence"]), permutations=9)
        for name in ("kkl", "mmd", "trace")
    )
    (ladder,) = {frozenset(view.bandwidth for view in test.views) for test in tests}
    assert len(ladder) > 3


def test_the_scenarios_differ_exactly_where_they_say_so(experiment):
    for name, spec in experiment.scenarios.items():
        scenario = build(spec)
        x, y = scenario.draw(700, np.random.default_rng(0))
        assert (x.shape, len(x)) == (y.shape, 700)
        pvalue = kkl.two_sample_test(x, y, kkl.baselines.MMD(), permutations=49).pvalue
        assert (pvalue > 0.05) == scenario.same_law == name.startswith("same_"), name


def test_the_digits_do_not_overlap_and_one_sample_lacks_a_class():
    images, digits = scenarios.digit_images()
    label = {image.tobytes(): digit for image, digit in zip(images, digits, strict=True)}
    assert len(label) == len(images)
    x, y = ({z.tobytes() for z in each} for each in Digits(1).draw(800, np.random.default_rng(0)))
    assert len(x | y) == 1600
    assert [len({label[image] for image in each}) for each in (x, y)] == [10, 9]
    with pytest.raises(kkl.InputError, match=r"n for the digits must be at most 807, got 900"):
        Digits(1).draw(900, np.random.default_rng(0))


def test_all_tests_see_the_same_samples_and_odd_runs_swap_them():
    def spreads(x, y, permutations, seed):
        return {"x": x.std(), "y": y.std()}

    scenario = ChangedNormal(2, scale=100)
    rows = pvalues(scenario, spreads, 20, 19, range(4)).rows
    assert [row["x"] < row["y"] for row in rows] == [True, False, True, False]
    assert pvalues(scenario, spreads, 20, 99, [2, 3]).rows == rows[2:]
    assert len({row["x"] for row in rows}) == 4


@pytest.mark.usefixtures("unsaved_figures")
def test_every_study_is_reported_and_a_missing_extra_is_skipped(run, monkeypatch):
    for module in ("hyppo", "sklearn.datasets"):
        monkeypatch.setitem(sys.modules, module, None)
    scenarios.digit_images.cache_clear()
    chosen = "scenario=[dropped_mode,missing_digit,same_ties]"
    rows = run(
        "power",
        chosen,
        "method=[kkl,energy]",
        *SMALL,
        "outside.runs=2",
        "+more_sizes.dropped_mode=[14]",
    )
    assert set(rows["study"]) == {"main", "size", "dimension", "nulls", "outside"}
    skipped = rows["method"].str.startswith("hyppo") | rows["scenario"].eq("missing_digit")
    assert rows["status"].tolist() == ["skipped" if each else "finished" for each in skipped]
    assert rows["rejected"].isna().equals(skipped)
    assert table("unfinished")["reason"].str.contains(r"pip install '\.\[power\]'").all()
    assert table("summary").columns.tolist() == ["KKL", "energy", "vs energy"]
    assert table("summary").index.tolist() == ["dropped mode"]
    assert table("power_by_size")["n"].tolist() == [6, 12, 14]
    assert table("power_by_dimension")["dimension"].tolist() == [2, 3]
    assert table("level").index.tolist() == ["same ties"]


@pytest.mark.usefixtures("unsaved_figures")
def test_a_users_divergence_joins_from_their_folder(run, tmp_path):
    shutil.copytree(ROOT / "docs" / "example", tmp_path, dirs_exist_ok=True)
    shifted = ["scenario=shifted_mean", "scenarios.shifted_mean.shift=5", *ONLY_MAIN]
    run("power", "method=[kkl,ksd]", "+method=sliced", *shifted, "n=10", "main.runs=3")
    assert table("summary").to_dict("records") == [{"KKL": 1, "sliced": 1, "vs sliced": "ties"}]
    assert table("unfinished").loc["ksd", "status"] == "skipped"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+method=svgd", "a method with a `divergence` key.*svgd"),
        ("main.permutations=9", "main.permutations must be at least 1/level − 1.*got 9"),
        ("by_dimension=[blur]", "a dimension key, got 'blur'"),
        ("checked=[blurr]", "Did you mean 'blur'"),
        ("dimensions=[1]", "dimension must be a whole number of at least 2, got 1"),
    ],
)
def test_bad_settings_are_refused_before_anything_runs(override, message):
    with pytest.raises(kkl.InputError, match=message):
        plan("power", Command.parse(["scenario=[dropped_mode,blur]", "method=mmd", override]))


def test_hyppo_estimates_the_same_pvalues_and_leaves_the_global_generator(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling takes half a minute.
    pytest.importorskip("hyppo")
    scenario, before = ChangedNormal(2, shift=0.3), np.random.get_state()[1].copy()  # noqa: NPY002

    def of(tester, runs=12):
        return pd.DataFrame(pvalues(scenario, tester, 15, 199, range(runs)).rows)["pvalue"]

    theirs = of(HyppoMMD(permuted=True))
    assert agreement(of(MedianMMD()), theirs, 199).agree
    assert not agreement(of(kkl.reproduce.DivergenceTest(NARROW)), theirs, 199).agree
    assert of(HyppoMMD(permuted=True), 2).equals(theirs[:2])
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
