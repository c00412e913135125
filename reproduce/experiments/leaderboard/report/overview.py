"""The tables that span all problems: everyone's scores, and one method against its rivals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kkl.reproduce.drawing.style import method_order
from kkl.reproduce.drawing.tables import MISSING, Shown, format_number
from kkl.reproduce.experiments.flows.report.ranking import Scores, Standings, shown_median
from kkl.reproduce.experiments.flows.report.series import Series
from kkl.reproduce.experiments.flows.report.statistics import quartiles
from kkl.reproduce.experiments.leaderboard.report.standings import marked
from kkl.reproduce.scoring.columns import BEST_POSSIBLE, column_label

Suffix = Callable[[Scores, int | None], str]


def overview_table(standings: Sequence[Standings], suffix: Suffix) -> pd.DataFrame:
    """Methods by problems. A cell is a median and its `suffix`, in bold for the best group."""
    lines: dict[tuple[tuple[int, str], str], dict[str, Shown]] = {}
    for one in standings:
        for series in one.case.series:
            # A note belongs to one problem, so it goes in the caption and not in the line's label.
            label = marked(series.name, series)
            if series.method == BEST_POSSIBLE:
                label, cell = f"{label}, itself", shown_median(series.scores(one.metric))
            else:
                scores, group = one.shown(series), one.group(series)
                cell = shown_median(scores)
                words = [cell.text, series.unfinished or suffix(scores, group)]
                text = " ".join(words[math.isnan(cell.value) :]).strip() or MISSING
                cell = replace(cell, text=text, bold=group == 1)
            lines.setdefault((method_order(series.method), label), {})[title(one)] = cell
    ordered = sorted(lines, key=lambda key: key[0])
    columns = ["method", *map(title, standings)]
    return pd.DataFrame([{"method": key[1], **lines[key]} for key in ordered], columns=columns)


def title(standings: Standings) -> str:
    """The problem, and its metric unless that is W₂."""
    name, metric = standings.case.title, standings.metric
    return name if metric == "w2" else f"{name} ({column_label(metric)})"


def with_rank(scores: Scores, group: int | None) -> str:
    return f"({group})" if group else ""


def with_spread(scores: Scores, group: int | None) -> str:
    """Half the distance between the quartiles, in the median's last decimal place."""
    if len(scores) < 2 or np.isnan(scores).any():
        return ""
    low, high = quartiles(scores)
    median, spread = shown_median(scores).text, (high - low) / 2
    if "×" in median or not math.isfinite(spread):
        return f"± {format_number(spread, digits=1)}"
    return f"± {spread:,.{len(median.partition('.')[2])}f}"


def duelists(standings: Standings, subject: str) -> tuple[Series, Series] | None:
    """The subject's best series, and the best flow that descends another divergence."""
    ours = next((one for one in standings.ranked if one.method == subject), None)
    if ours is None:
        return None
    family = ours.settings.get("divergence", subject)
    others = (one for one in standings.ranked if one.method != subject)
    rival = next((one for one in others if one.settings.get("divergence") != family), None)
    return None if rival is None else (ours, rival)


def head_to_head(final: Standings, timed: Standings, subject: str) -> dict[str, Any] | None:
    if (pair := duelists(final, subject)) is None:
        return None
    ours, rival = pair
    gaps = (final.scores(ours) - final.scores(rival)).dropna()
    timed_rival = (duelists(timed, subject) or pair)[1]
    return {
        "problem": title(final),
        "subject": marked(ours.style.label, ours),
        "its score": shown_median(final.shown(ours)),
        "best rival": marked(rival.style.label, rival),
        "rival's score": shown_median(final.shown(rival)),
        "seeds won": f"{(gaps < 0).sum()} of {len(gaps)}",
        "verdict": _verdict(final, ours, rival),
        "time ÷ rival's": shown_median(_seconds(ours) / _seconds(rival)),
        "best rival at equal time": marked(timed_rival.style.label, timed_rival),
        "verdict at equal time": _verdict(timed, ours, timed_rival),
    }


def _seconds(series: Series) -> "pd.Series[float]":
    return series.by_seed(series.final["seconds"].to_numpy(float))


def _verdict(standings: Standings, ours: Series, rival: Series) -> str:
    if standings.group(ours) is None:
        return "too few seeds"
    if standings.beats(ours, rival):
        return "wins"
    return "loses" if standings.beats(rival, ours) else "undecided"
