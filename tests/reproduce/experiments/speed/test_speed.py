"""The benchmark's bookkeeping. No test here depends on how long anything takes."""

from dataclasses import replace
from functools import partial

import geomloss
import pytest

import kkl
from kkl.baselines import extended_precision
from kkl.reproduce import load_rows, standard_normal
from kkl.reproduce.cli import main
from kkl.reproduce.experiments.speed import contenders, experiment, timing
from kkl.reproduce.experiments.speed.contenders import CONTENDERS
from kkl.reproduce.experiments.speed.references import EXTENDED, Answer, exact_answer, reference_for
from kkl.reproduce.experiments.speed.task import Task


def task(d=2, **changes):
    laws = standard_normal(d), standard_normal(d, 0.5)
    return replace(Task(*laws, 12, 15, kkl.Gaussian(0.8), [0.1], "cpu", weighted=True), **changes)


def errors(name, task, reference=EXTENDED):
    contender = CONTENDERS[name]
    exact = exact_answer(contender.quantity, reference_for(contender.quantity, reference), task)
    return Answer.of(contender.prepare(task)).errors(exact)


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(experiment, "measure", timing._measure)


@pytest.mark.parametrize("name", [n for n, c in CONTENDERS.items() if "pykeops" not in c.needs])
def test_each_contender_computes_its_quantity(name, monkeypatch):
    # GeomLoss puts 1e-4 on the diagonal of its distances, and converges only on a slow schedule.
    monkeypatch.setattr(geomloss, "SamplesLoss", partial(geomloss.SamplesLoss, scaling=0.999))
    allowed = {"geomloss_energy": 1e-4, "geomloss_sinkhorn": 1e-2, "sinkhorn": 1e-5}.get(name, 1e-8)
    assert max(errors(name, task()).values()) < allowed


@pytest.mark.parametrize("d", [1, 3])
def test_the_finufft_rival_in_other_dimensions(d):
    assert max(errors("finufft_mmd", task(d)).values()) < 1e-9


@pytest.mark.parametrize("name", ["kkl", "textbook"])
def test_batches(name):
    assert max(errors(name, task(batch=3)).values()) < 1e-8


@pytest.mark.usefixtures("in_this_process")
def test_without_80_bit_floats_the_reference_says_what_it_is(monkeypatch):
    monkeypatch.setattr(extended_precision, "AVAILABLE", False)
    (row,) = experiment.race(task(), ["kkl"], {}, EXTENDED, [1], 1e-6).rows
    assert (row["reference"], row["repeats"]) == ("float64_cholesky", 3)
    assert row["gradient_error"] < 1e-8


@pytest.mark.usefixtures("in_this_process")
def test_a_missing_rival_is_a_skipped_row_and_no_weaker_one_gives_the_ratio(monkeypatch):
    monkeypatch.setattr(contenders.shutil, "which", lambda program: None)
    lacks = {"keops_mmd": CONTENDERS["keops_mmd"].lack()}
    names = ["mmd", "geomloss_mmd", "keops_mmd"]
    rows = experiment.race(task(), names, lacks, EXTENDED, [1], 1e-6).rows
    assert rows[-1]["skipped"].startswith("needs")
    assert not any("speedup" in row for row in rows)


def test_the_command_gives_the_ratio_the_error_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    overrides = ["run=[full_rank]", "cases.full_rank.n=20", "seconds=0.01", "jobs=2"]
    assert main(["run", "experiment=speed", *overrides]) == 0
    rows = load_rows("outputs/speed")
    assert rows["threads"].tolist() == [1, 2, 1, 2]
    ours, rival = rows[rows["threads"] == 2].to_dict("records")
    assert ours["speedup"] == pytest.approx(rival["seconds"] / ours["seconds"])
    assert ours["value_error"] < 1e-8
    assert (tmp_path / "outputs/speed/ratios.png").exists()
