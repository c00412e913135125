import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stored_flows import LABELS, run, stored

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.leaderboard.report import sensitivity
from kkl.reproduce.experiments.leaderboard.report.standings import (
    duel,
    marked,
    median_interval,
    seconds_to,
    threshold_of,
    w2_at,
)


def case_of(*runs):
    results = stored(*runs)
    results.provenance["labels"] = [*LABELS, "divergence"]
    return Flows(results).cases[0]


@pytest.mark.parametrize("count", [6, 20, 51])
def test_the_medians_interval_is_scipys(count):
    scores = np.random.default_rng(0).lognormal(size=count)
    assert median_interval(scores) == tuple(stats.quantile_test(scores).confidence_interval())


def test_five_seeds_give_no_interval():
    assert np.isnan(median_interval(np.arange(5.0))).all()


def test_a_run_reaches_the_threshold_only_when_it_stays_below():
    curves = [[1, 0.1, 0.1, 0.1], [1, 0.1, 1, 0.1], [1, 0.1, 0.1, math.inf]]
    runs = [
        [row | {"w2": w2} for row, w2 in zip(run("a", seed, 0, steps=range(4)), curve, strict=True)]
        for seed, curve in enumerate(curves)
    ]
    (series,) = case_of(*runs, run("a", 3, 0, "failed")).series
    assert seconds_to(series, 0.5).tolist() == [1.1, 3.1, math.inf, math.inf]


def test_equal_time_uses_no_later_checkpoint():
    (series,) = case_of(run("a", 0, 0.2), run("a", 1, 0.3, steps=(0, 3))).series
    assert w2_at(series, 5).tolist() == [1, 0.3]


def test_the_threshold_is_the_worst_true_sample_unless_given():
    case = case_of(run("true_sample", 0, 0.2), run("true_sample", 1, 0.3))
    assert (threshold_of(case, {}), threshold_of(case, {"rings": 0.02})) == (0.3, 0.02)


@pytest.mark.parametrize(("won", "verdict"), [(10, "KKL wins"), (8, "undecided"), (1, "KKL loses")])
def test_the_verdict_pairs_the_seeds_and_can_go_against_kkl(won, verdict):
    seeds = range(10)
    line = duel(
        case_of(
            *(run("kkl", s, 1 + s + (-0.1 if s < won else 0.1), divergence="KKL") for s in seeds),
            *(run("energy", s, 1 + s) for s in reversed(seeds)),
            *(run("mmd", s, 0.1, "diverged" if s == 0 else "finished") for s in seeds),
        )
    )
    assert (line["best rival"], line["seeds won"]) == ("Energy distance", f"{won} of 10")
    assert line["verdict"] == verdict


def test_only_a_method_that_ran_without_its_tuned_setting_is_marked():
    results = stored(
        run("kkl", 0, 0.1, tuned=True),
        run("mmd", 0, 0.1, tuned=False),
        run("svgd", 0, math.nan, "skipped", tuned=False),
        run("true_sample", 0, 0.1, tuned=False),
    )
    results.provenance["labels"] = [*LABELS, "tuned"]
    labels = [marked(series.name, series) for series in Flows(results).cases[0].series]
    assert labels == ["KKL", "MMD, untuned", "SVGD", "True sample"]


def test_sensitivity_keeps_methods_without_alpha_and_counts_diverged_runs(tmp_path):
    results = stored(
        run("kkl", 0, 0.2, alpha=0.1, bandwidth=0.4),
        run("kkl", 0, 0.1, "diverged", alpha=0.5, bandwidth=0.4),
        run("mmd", 0, 0.3, bandwidth=0.4),
    )
    results.provenance["labels"] = [*LABELS, "bandwidth"]
    sensitivity.draw(results, Page(tmp_path))
    assert pd.read_csv(tmp_path / "grid.csv")["W₂"].tolist() == [0.2, math.inf, 0.3]
    assert (tmp_path / "map_rings.png").is_file()
