"""The tables of a flow experiment: final scores, settings, and why runs stopped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkl.reproduce.drawing.tables import MISSING, format_number
from kkl.reproduce.experiments.flows.report.series import (
    FLOOR,
    Case,
    Flows,
    Series,
    describe,
    quartiles,
)
from kkl.reproduce.scoring.columns import COLUMNS, LOST_RULE, column_label


def summary_table(flows: Flows, metrics: Sequence[str]) -> pd.DataFrame:
    """One line per series with medians over its seeds, ranked in its case by `metrics[0]`.

    A series with an unfinished run has no rank.
    """
    lines = []
    for case in flows.cases:
        ranks = rank_series(case, metrics[0])
        for rank, series in ranks:
            line = _identity(flows, case, series) | {"rank": rank}
            line |= _spread(series.scores(metrics[0]), column_label(metrics[0]))
            line |= {column_label(name): _median(series.scores(name)) for name in metrics[1:]}
            costs = series.final[series.final["status"] == "finished"]
            for header, column in (("steps", "step"), ("seconds", "seconds")):
                has_cost = series.method != FLOOR and len(costs) > 0
                line[header] = costs[column].median() if has_cost else np.nan
            line |= {"runs": len(series.final), "unfinished": series.unfinished or "none"}
            lines.append(line | overridden_column(flows, series))
    table = pd.DataFrame(lines).astype({"rank": "Int64"})
    return table if (table["runs"] > 1).any() else table.drop(columns=["quartiles", "worst"])


def summary_caption(flows: Flows, metrics: Sequence[str]) -> str:
    alike: dict[str, list[str]] = {}
    for name in metrics:
        alike.setdefault(COLUMNS[name].meaning, []).append(column_label(name))
    meanings = "; ".join(
        f"{', '.join(others)} and {last} are {meaning}" if others else f"{last} is {meaning}"
        for meaning, (*others, last) in alike.items()
    )
    sentences = [
        f"Final scores: medians over seeds, ranked by {column_label(metrics[0])}",
        meanings[:1].upper() + meanings[1:],
    ]
    if FLOOR in set(flows.final["method"]):
        sentences.append("A true sample is as many points drawn from the target itself")
    sentences.append(f"{LOST_RULE}, and a method with an unfinished run has no rank")
    return " ".join(f"{sentence}." for sentence in sentences)


def overridden_column(flows: Flows, series: Series) -> dict[str, str]:
    """A CSV file has no caption, so an experiment with overrides gets a column for them."""
    return {"overridden": series.overridden} if flows.final["replaced"].notna().any() else {}


def settings_table(flows: Flows) -> pd.DataFrame:
    """Each series' settings, and the reasons for which its runs stopped."""
    return pd.DataFrame(
        _identity(flows, case, series)
        | {"settings": describe(series.settings) or MISSING, "stopped by": _reasons(series)}
        for case in flows.cases
        for series in case.series
        if series.method != FLOOR
    )


def _identity(flows: Flows, case: Case, series: Series) -> dict[str, Any]:
    columns = flows.varying(flows.case_columns)
    sizes = {column_label(name): case.settings.get(name) for name in columns}
    return sizes | {"method": series.style.label}


def rank_series(case: Case, metric: str) -> list[tuple[int | None, Series]]:
    """The ranked series from best to worst, then the others. Equal scores share a rank."""
    ranked, unranked = [], []
    for series in case.series:
        median = _median(series.scores(metric))
        if series.method == FLOOR or series.unfinished or not np.isfinite(median):
            unranked.append((None, series))
        else:
            ranked.append((median, series))
    ranked.sort(key=lambda pair: pair[0])
    medians = [median for median, _ in ranked]
    return [*((medians.index(median) + 1, series) for median, series in ranked), *unranked]


def _median(scores: NDArray[np.float64]) -> float:
    measured = scores[~np.isnan(scores)]
    return float(np.median(measured)) if len(measured) else np.nan


def _spread(scores: NDArray[np.float64], label: str) -> dict[str, Any]:
    measured = scores[~np.isnan(scores)]
    if len(measured) == 0:
        return {label: np.nan, "quartiles": MISSING, "worst": np.nan}
    interval = "[{}, {}]".format(*map(format_number, quartiles(measured)))
    return {label: _median(measured), "quartiles": interval, "worst": measured.max()}


def _reasons(series: Series) -> str:
    status, reason = series.final["status"], series.final["reason"].fillna("").astype(str)
    stops = reason.where(status == "finished", status + ": " + reason)
    counts = stops[stops != ""].value_counts()
    return "; ".join(f"{stop} ({count})" for stop, count in counts.items()) or MISSING
