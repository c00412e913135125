import math

import pandas as pd
import pytest
from stored_flows import LABELS, run, stored

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.tables import Table
from kkl.reproduce.experiments.flows.report.ranking import Standings
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.leaderboard.report import sensitivity
from kkl.reproduce.experiments.leaderboard.report.overview import (
    head_to_head,
    overview_table,
    with_spread,
)
from kkl.reproduce.experiments.leaderboard.report.standings import (
    at_equal_time,
    marked,
    score_at,
    seconds_to,
    threshold_of,
)


def case_of(*runs):
    results = stored(*runs)
    results.provenance["labels"] = [*LABELS, "divergence"]
    return Flows(results).cases[0]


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
    assert score_at(series, "w2", 5).tolist() == [1, 0.3]


def test_the_threshold_is_the_worst_true_sample_unless_given():
    case = case_of(run("true_sample", 0, 0.2), run("true_sample", 1, 0.3))
    assert (threshold_of(case, {}), threshold_of(case, {"rings": 0.02})) == (0.3, 0.02)


def duel(subject, *runs):
    final = Standings.final(case_of(*runs))
    return head_to_head(final, at_equal_time(final), subject)


@pytest.mark.parametrize(
    ("won", "verdicts"), [(10, ["wins", "loses"]), (6, ["undecided"] * 2), (0, ["loses", "wins"])]
)
def test_the_verdict_pairs_the_seeds_and_takes_any_subject(won, verdicts):
    seeds = range(10)
    runs = [
        *(run("kkl", s, (1 + s) * (0.9 if s < won else 1.1), divergence="KKL") for s in seeds),
        *(run("energy", s, 1 + s) for s in reversed(seeds)),
        *(run("mmd", s, 0.1, "diverged" if s == 0 else "finished") for s in seeds),
    ]
    ours, theirs = duel("kkl", *runs), duel("energy", *runs)
    assert (ours["best rival"], ours["seeds won"]) == ("Energy distance", f"{won} of 10")
    assert (theirs["best rival"], [ours["verdict"], theirs["verdict"]]) == ("KKL", verdicts)
    assert duel("mmd", *runs) is None


def test_a_slow_winner_loses_at_equal_time():
    slow = [run("kkl", seed, 0.1, steps=(0, 90)) for seed in range(6)]
    line = duel("kkl", *slow, *(run("energy", seed, 0.2) for seed in range(6)))
    assert (line["verdict"], line["verdict at equal time"]) == ("wins", "loses")


def test_the_compact_table_has_multiples_spreads_the_best_group_in_bold_and_names_as_text():
    runs = [
        run(method, seed, (1 + seed) * level, **labels)
        for seed in range(8)
        for method, level, labels in [
            ("kkl", 1.1 + 0.01 * seed, {}),
            ("mine", 1.172 - 0.008 * seed, {"display_name": "Ours_$1"}),
            ("mmd", 3.01, {}),
            ("best_possible", 1, {}),
        ]
    ]
    latex = Table.from_frame(overview_table([Standings.final(case_of(*runs))], with_spread)).latex()
    assert latex.count("textbf") == 2
    assert r"Ours\_\$1 & \textbf{1.14 ± 0.02}" in latex
    assert "MMD & 3.01 ± 0.00" in latex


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
