"""One problem's standings: scores, ranks at equal evaluations and at equal time, and costs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kkl.reproduce.drawing.tables import Shown, format_number
from kkl.reproduce.experiments.flows.report.ranking import (
    Scores,
    Standings,
    format_range,
    shown_median,
    shown_worst,
)
from kkl.reproduce.experiments.flows.report.series import Case, Series
from kkl.reproduce.experiments.flows.report.statistics import median_interval
from kkl.reproduce.scoring.columns import TRUE_SAMPLE, column_label

# Most seeds score 0 in these, which would be their median.
_AVERAGED = ("stray_share", "mode_weight_error")


def common_time(final: Standings) -> float:
    """The seconds within which half of the ranked methods end their median run."""
    times = [series.final["seconds"].median() for series in final.ranked]
    return float(np.median(times)) if times else math.nan


def at_equal_time(final: Standings) -> Standings:
    seconds, metric = common_time(final), final.metric

    def measure(series: Series) -> Scores:
        is_timed = not (series.is_control or series.unfinished)
        return score_at(series, metric, seconds) if is_timed else series.scores(metric)

    return Standings(final.case, metric, measure)


def score_at(series: Series, metric: str, seconds: float) -> Scores:
    """Each run's score at its last checkpoint within `seconds`; infinite if it has none."""
    rows = series.rows
    within = rows[rows["seconds"] <= seconds].groupby("cell")[metric].last()
    return within.reindex(series.final["cell"], fill_value=math.inf).to_numpy(float)


def threshold_of(case: Case, given: Mapping[str, float]) -> float:
    """The W2 that runs are timed to: the one given, or else that of the worst true sample."""
    sample = case.control(TRUE_SAMPLE)
    return given.get(case.settings["problem"], sample.scores("w2").max() if sample else math.nan)


def seconds_to(series: Series, threshold: float) -> Scores:
    """For each run, the time of the checkpoint from which W2 stays at or below `threshold`.

    Passing through does not count, and a run that ends above it takes infinitely long.
    """
    times = []
    for _, run in series.rows.groupby("cell"):
        stays = (run["w2"] <= threshold)[::-1].cummin()
        times.append(run["seconds"][stays[::-1]].min() if stays.any() else math.inf)
    return np.array(times)


def standings_table(
    final: Standings, timed: Standings, threshold: float, metrics: Sequence[str]
) -> pd.DataFrame:
    lines = []
    for series in final.order:
        line: dict[str, Any] = {
            "rank": final.group(series),
            "method": marked(series.style.label, series),
        }
        if final.is_relative:
            line["÷ best possible"] = shown_median(final.shown(series))
        for metric in dict.fromkeys([final.metric, "w2", "w2_fitted"]):
            label, scores = column_label(metric), series.scores(metric)
            line[label] = shown_median(scores)
            line[f"{label}, interval"] = format_range(scores, median_interval)
            line[f"{label}, worst"] = shown_worst(scores)
        for metric in filter(final.case.has, metrics):
            average = _shown_mean if metric in _AVERAGED else shown_median
            line.setdefault(column_label(metric), average(series.scores(metric)))
        line["rank at equal time"] = timed.group(series)
        if not series.is_control and not np.isnan(series.scores("w2")).all():
            line["seconds"] = shown_median(series.final["seconds"])
            if not math.isnan(threshold):
                times = seconds_to(series, threshold)
                line["seconds to threshold"] = shown_median(times)
                line["reached"] = f"{np.isfinite(times).sum()} of {len(times)}"
        lines.append(line | {"unfinished": series.unfinished or "none"})
    return pd.DataFrame(lines).astype({"rank": "Int64", "rank at equal time": "Int64"})


def marked(label: str, series: Series) -> str:
    """`label`, with a mark if the series ran without its tuned setting."""
    ran = not series.is_control and (series.final["status"] != "skipped").any()
    return f"{label}, untuned" if ran and not series.settings.get("tuned", True) else label


def _shown_mean(scores: Scores) -> Shown:
    return Shown(scores.mean(), format_number(scores.mean(), digits=2))
