"""The leaderboard's report: who wins each problem, by how much, and at what cost."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.method_axes import method_panels
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import INK, method_order, method_style
from kkl.reproduce.drawing.tables import MISSING, format_number
from kkl.reproduce.experiments.flows.report import curves
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.flows.report.draw import draw_particles
from kkl.reproduce.experiments.flows.report.series import FLOOR, Case, Flows, describe
from kkl.reproduce.experiments.flows.report.tables import rank_series, settings_table
from kkl.reproduce.experiments.leaderboard.report.standings import (
    duel,
    format_interval,
    marked,
    seconds_to,
    threshold_of,
)
from kkl.reproduce.scoring.columns import LOST_RULE, column_label
from kkl.reproduce.store import Results

RULES = (
    "Methods are ranked by the median final W₂ to an independent reference; fitted W₂ is to the "
    "points that the flow saw. Intervals hold the median with 95% confidence. "
    f"{LOST_RULE}, and a method with an unfinished run has no rank. Stray particles and the "
    "error in the modes' weights are means over seeds. Times are medians, in CPU seconds. The "
    "time to the threshold is that of the checkpoint from which W₂ stays below it."
)
# Most seeds score 0 in these, which would be their median.
_AVERAGED = ("stray_share", "mode_weight_error")


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    notes = notes_sentence(flows.final)
    if len(flows.cases) == flows.final["problem"].nunique():
        # The sizes make long headers, and the standings' captions give them.
        flows.cases = [
            replace(case, title=case.settings["problem"].replace("_", " ")) for case in flows.cases
        ]
    page.table(
        "overview",
        _overview(flows),
        "Median final W₂, with the rank on each problem in brackets. A true sample is as many "
        f"independent points of the target as there are particles.{notes}",
        main=True,
    )
    if duels := [line for line in map(duel, flows.cases) if line]:
        page.table(
            "verdicts",
            pd.DataFrame(duels),
            "The best KKL flow against the best other flow, from the same points. The verdict is "
            "a two-sided sign test over seeds at 5%: it says who is ahead, not by how much. "
            "At equal time is at KKL's last checkpoint within the rival's median time.",
            main=True,
        )
    page.text(RULES)
    for case in flows.cases:
        threshold = threshold_of(case, results.config.get("thresholds", {}))
        sizes = describe({key: case.settings.get(key) for key in ("n", "m")})
        caption = f"On {case.title} ({sizes}). The threshold is W₂ = {format_number(threshold)}."
        page.table(f"standings_{case.title}", _standings(case, threshold, flows.metrics), caption)
    if any(case.has("w2") for case in flows.cases):
        caption = f"The final W₂ of every seed that finished, and the median of all.{notes}"
        page.figure("seeds", _seeds(flows), caption)
        for effort in ("evaluations", "seconds"):
            figure = curves.case_figure(flows.cases, effort, "w2")
            caption = f"W₂ against {effort}. {curves.CAPTION}{notes}"
            page.figure(f"curves_{effort}", figure, caption)
    for case in flows.cases:
        draw_particles(flows, case, page, f"_{case.title}")
    caption = "Each method's settings, and why its runs stopped or were skipped (how many)."
    page.table("settings", settings_table(flows), caption)


def _overview(flows: Flows) -> pd.DataFrame:
    lines: dict[str, dict[str, str]] = {}
    for case in flows.cases:
        ranks = {id(series): rank for rank, series in rank_series(case, "w2")}
        for series in case.series:
            rank, median = ranks[id(series)], np.median(series.scores("w2"))
            words = [] if math.isnan(median) else [format_number(median, digits=4)]
            words.append(f"({rank})" if rank else series.unfinished)
            # A note belongs to one problem, so it goes in the caption and not in the line's label.
            lines.setdefault(marked(series.name, series), {})[case.title] = " ".join(words).strip()
    return pd.DataFrame.from_dict(lines, orient="index").fillna(MISSING).reset_index(names="method")


def _standings(case: Case, threshold: float, metrics: list[str]) -> pd.DataFrame:
    ranks = rank_series(case, "w2")
    lines = []
    for rank, series in ranks:
        line: dict[str, Any] = {"rank": rank, "method": marked(series.style.label, series)}
        w2 = series.scores("w2")
        for label, scores in (("W₂", w2), ("fitted W₂", series.scores("w2_fitted"))):
            line[label] = np.median(scores)
            line[f"{label}, interval"] = format_interval(scores)
            line[f"{label}, worst"] = scores.max()
        for metric in metrics:
            average = np.mean if metric in _AVERAGED else np.median
            line.setdefault(column_label(metric), average(series.scores(metric)))
        if series.method != FLOOR and not np.isnan(w2).all():
            line["seconds"] = series.final["seconds"].median()
            if not math.isnan(threshold):
                times = seconds_to(series, threshold)
                line["seconds to threshold"] = np.median(times)
                line["reached"] = f"{np.isfinite(times).sum()} of {len(times)}"
        lines.append(line | {"unfinished": series.unfinished or "none"})
    return pd.DataFrame(lines).astype({"rank": "Int64"})


def _seeds(flows: Flows) -> Figure:
    methods = sorted(flows.final["method"].unique(), key=method_order)
    labels = [method_style(name).label for name in methods]
    figure, panels = method_panels([case.title for case in flows.cases], labels)
    for axes, case in zip(panels, flows.cases, strict=True):
        for series in case.series:
            height, scores = methods.index(series.method), series.scores("w2")
            heights = height + np.linspace(-0.2, 0.2, len(scores))
            axes.plot(scores, heights, ".", color=series.style.colour, alpha=0.7, markersize=3)
            axes.plot(np.median(scores), height, "|", color=INK, markersize=8)
            if series.unfinished:
                where = axes.get_yaxis_transform()
                axes.text(1, height, series.unfinished, transform=where, ha="right", size=6)
    return figure
