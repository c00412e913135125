import io
import math

import numpy as np
import pandas as pd
import pytest
from stored_flows import LABELS, run, stored

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.snapshots import Scene, Trajectory, snapshot_figure
from kkl.reproduce.drawing.style import method_style, subplots
from kkl.reproduce.drawing.tables import Table, csv_text
from kkl.reproduce.experiments.flows.report.curves import case_figure, draw_curves
from kkl.reproduce.experiments.flows.report.draw import draw_summary
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.flows.report.tables import settings_table, summary_table


def summary(*runs):
    return as_stored(summary_table(Flows(stored(*runs)), ["w2"]))


def as_stored(table):
    return pd.read_csv(io.StringIO(csv_text(table)))


def curves(*runs):
    axes = subplots()[1][0, 0]
    draw_curves(axes, Flows(stored(*runs)).cases[0])
    return axes, {line.get_label(): line for line in axes.lines}


def test_unfinished_runs_are_counted_and_never_win():
    table = summary(
        *(run("kkl", seed, 0.001) for seed in (0, 1)),
        run("kkl", 2, 0.0, "diverged"),
        run("kale", 0, None, "failed"),
        run("svgd", 0, math.nan, "skipped", steps=[0]),
        *(run(name, seed, 0.5) for name in ("mmd", "energy") for seed in range(6)),
        run("true_sample", 0, 0.1, steps=[0]),
    ).set_index("method")
    assert table["rank"].dropna().to_dict() == {"MMD": 1, "Energy distance": 1}
    assert table["unfinished"].tolist()[2:] == ["1 diverged", "1 skipped", "1 failed", "none"]
    assert table.loc["KKL", ["runs", "worst"]].tolist() == [3, math.inf]
    assert table.loc["KALE", "W₂"] == math.inf


def test_only_seeds_are_pooled_and_baselines_without_alpha_are_kept():
    table = summary(
        *(run("kkl", seed, w2, alpha=0.01) for seed, w2 in enumerate([0.1, 0.2, 0.9])),
        run("kkl", 0, 0.4, alpha=0.01001),
        run("mmd", 0, 0.3),
        run("mmd", 0, 0.05, n=50),
    )
    assert table[["n", "method", "W₂"]].to_numpy().tolist() == [
        [5, "KKL, α = 0.01", 0.2],
        [5, "MMD", 0.3],
        [5, "KKL, α = 0.01001", 0.4],
        [50, "MMD", 0.05],
    ]
    assert table["rank"].isna().all()


def test_the_summary_shows_only_the_ranks_and_digits_that_its_seeds_support():
    noise = np.linspace(-1, 1, 10)
    runs = [
        *(run("kkl", seed, 0.2345 + 0.001 * z) for seed, z in enumerate(noise)),
        *(run("mmd", seed, 0.2367 + 0.1 * z) for seed, z in enumerate(noise)),
        *(run("svgd", seed, 147 + 140 * z) for seed, z in enumerate(noise)),
        *(run("best_possible", seed, 0.2, steps=[0]) for seed in range(10)),
    ]
    table = Table.from_frame(summary_table(Flows(stored(*runs)), ["w2"]))
    assert table.header[:4] == ["method", "rank", "W₂", "÷ best possible"]
    assert [row[:4] for row in table.cells] == [
        ["KKL", "1", "0.234", "1.17"],
        ["MMD", "1", "0.24", "1.2"],
        ["SVGD", "2", "150", "700"],
        ["Best possible", "–", "0.2", "1"],
    ]


def test_the_rows_name_the_metric_that_ranks():
    def rows(method, w2, mixture_w2):
        scores = {"mixture_w2": mixture_w2, "ranked_by": "mixture_w2"}
        return [row | scores for seed in range(6) for row in run(method, seed, w2)]

    flows = Flows(stored(rows("shrinks", 1.5, 1.5), rows("spreads", 1.7, 0.2)))
    table = summary_table(flows, flows.metrics)
    assert flows.metrics == ["mixture_w2", "w2"]
    assert table[["method", "rank"]].to_numpy().tolist() == [["spreads", 1], ["shrinks", 2]]


def test_a_note_is_in_every_table_and_legend():
    runs = [run("svgd", 0, 0.5, note="blurred by 0.02")]
    label = "SVGD (blurred by 0.02)"
    assert summary(*runs)["method"].tolist() == [label]
    assert settings_table(Flows(stored(*runs)))["method"].tolist() == [label]
    assert label in curves(*runs)[1]


def test_a_legend_that_panels_share_has_each_method_once():
    runs = [
        run("svgd", 0, 0.5, note="blurred"),
        run("svgd", 0, 0.5, problem="mixture"),
        run("svgd", 0, math.nan, "skipped", steps=[0], problem="spiral"),
    ]
    figure = case_figure(Flows(stored(*runs)).cases, "step", "w2")
    assert [text.get_text() for text in figure.legends[0].texts] == ["SVGD"]
    assert [text.get_text() for text in figure.axes[2].texts] == ["SVGD: 1 skipped of 1"]


def test_every_metric_that_was_asked_for_is_in_the_summary(tmp_path):
    scores = dict.fromkeys(["w1", "energy", "stray_share"], 0.25) | {"mode_weight_error": np.nan}
    results, page = stored([row | scores for row in run("kkl", 0, 0.5)]), Page(tmp_path)
    results.config["metrics"] = [*scores, "w2"]
    draw_summary(Flows(results), page)
    table = page.items[1].table
    assert table.header[2:7] == ["W₂", "energy distance", "W₁", "stray share", "mode weight error"]
    assert table.cells[0][2:7] == ["0.5", "0.25", "0.25", "0.25", "–"]


def test_the_main_table_has_the_ranking_score_and_every_lost_run(tmp_path):
    page, sound = Page(tmp_path), [run("kkl", seed, 0.5) for seed in (0, 1)]
    draw_summary(Flows(stored(*sound)), page)
    lost = [run("mmd", 0, 0.7), run("mmd", 1, math.inf, "diverged")]
    draw_summary(Flows(stored(*sound, *lost)), page)
    whole, with_loss = (item.table for item in page.items if item.main)
    assert [name for name in whole.header if name != "rank"] == [
        *("method", "W₂", "quartiles", "seconds")
    ]
    assert with_loss.columns[with_loss.header.index("unfinished")] == ["none", "1 diverged"]


def test_each_panel_of_curves_shows_the_score_that_ranks_its_case():
    own = {"ranked_by": "mixture_w2", "mixture_w2": 0.3}
    runs = [run("kkl", 0, 0.5), [row | own for row in run("kkl", 0, 0.5, problem="modes")]]
    figure = case_figure(Flows(stored(*runs)).cases, "step", "w2")
    assert [axes.get_ylabel() for axes in figure.axes] == ["W₂", "mixture W₂"]


def test_a_replaced_setting_is_named_and_splits_no_series():
    results = stored(run("mmd", 0, 0.5, replaced="bandwidth=0.2"), run("mmd", 1, 0.5))
    results.provenance["labels"] = [*LABELS, "replaced"]
    table = summary_table(Flows(results), ["w2"])
    assert table[["method", "runs", "overridden"]].to_numpy().tolist() == [["MMD", 2, "bandwidth"]]


def test_a_curve_is_the_median_of_all_seeds_even_those_that_stopped():
    early = [run("kkl", seed, 0.01, steps=(0, 3)) for seed in (0, 1)]
    _, lines = curves(*early, run("kkl", 2, 0.5), run("true_sample", 0, 0.2, steps=[0]))
    np.testing.assert_allclose(lines["KKL"].get_xydata(), [[0, 1], [3, 0.01], [10, 0.01]])
    assert lines["True sample"].get_ydata()[0] == 0.2


def test_a_curve_does_not_show_the_survivors_alone():
    lost = [run("kkl", seed, math.inf, "diverged", steps=(0, 3)) for seed in (0, 1)]
    axes, lines = curves(*lost, run("kkl", 2, 0.01))
    assert lines["KKL: 2 diverged of 3"].get_ydata()[-1] > axes.get_ylim()[1]


def test_no_two_series_look_alike():
    names = ["kkl", "kkl_annealed", "mmd", "mmd_annealed", *(f"mine{k}" for k in range(6))]
    case = Flows(stored(*(run(name, 0, 0.5) for name in names))).cases[0]
    assert len({(one.style.colour, one.style.dashes) for one in case.series}) == len(names)
    assert all(one.style.colour == method_style(one.method).colour for one in case.series)
    assert method_style("mmd_annealed").colour == method_style("mmd").colour


def test_snapshots_have_equal_aspect_and_count_the_particles_they_hide():
    target = np.array([[0.0, 0], [1, 1]])
    particles = np.stack([target, [[0, 0], [50, 50]]])
    scene = Scene(target, [Trajectory("KKL", "red", np.array([0, 7]), particles)])
    first, last = snapshot_figure(scene).axes
    assert first.get_aspect() == pytest.approx(1)
    assert last.get_title("left") == "step 7"
    assert [text.get_text() for text in last.texts] == ["1 outside"]


def test_a_column_of_snapshots_shows_runs_of_one_length_at_the_same_steps():
    def trajectory(*steps):
        return Trajectory("KKL", "red", np.array(steps), np.zeros((len(steps), 1, 2)))

    runs = [trajectory(0, 10, 30, 68, 500), trajectory(0, 10, 31, 69, 400)]
    titles = [axes.get_title("left") for axes in snapshot_figure(Scene(np.eye(2), runs)).axes]
    assert titles[2::4] == ["step 68", "step 69"]
