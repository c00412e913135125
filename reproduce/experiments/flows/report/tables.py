"""The tables of a flow experiment: final scores, settings, and why runs stopped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kkl.reproduce.drawing.tables import MISSING
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.flows.report.ranking import (
    Standings,
    controls_sentence,
    format_range,
    ranks_sentence,
    shown_median,
    shown_worst,
)
from kkl.reproduce.experiments.flows.report.series import (
    Case,
    Flows,
    Series,
    describe,
)
from kkl.reproduce.experiments.flows.report.statistics import quartiles
from kkl.reproduce.scoring.columns import COLUMNS, column_label


def summary_table(flows: Flows, metrics: Sequence[str]) -> pd.DataFrame:
    """One line per series with medians over its seeds, and its tie group in its case."""
    lines = []
    for case in flows.cases:
        standings = Standings.final(case, metrics[0])
        for series in standings.order:
            line = _identity(flows, case, series) | {"rank": standings.group(series)}
            if standings.metric != metrics[0]:
                line["ranked by"] = column_label(standings.metric)
            scores = series.scores(metrics[0])
            line[column_label(metrics[0])] = shown_median(scores)
            if standings.is_relative:
                line["÷ best possible"] = shown_median(standings.shown(series))
            line |= {"quartiles": format_range(scores, quartiles), "worst": shown_worst(scores)}
            line |= {column_label(name): shown_median(series.scores(name)) for name in metrics[1:]}
            costs = series.final[(series.final["status"] == "finished") & (not series.is_control)]
            line["steps"] = costs["step"].median() if len(costs) else np.nan
            line["seconds"] = shown_median(costs["seconds"])
            line |= {"runs": len(series.final), "unfinished": series.unfinished or "none"}
            lines.append(line | overridden_column(flows, series))
    table = pd.DataFrame(lines).astype({"rank": "Int64"})
    return table if (table["runs"] > 1).any() else table.drop(columns=["quartiles", "worst"])


def scores_table(flows: Flows, metrics: Sequence[str]) -> pd.DataFrame:
    """The summary's ranking score and time, which fit a terminal or a README."""
    ranking = list(dict.fromkeys(case.ranking_metric(metrics[0]) for case in flows.cases))
    table = summary_table(flows, ranking).drop(columns=["worst", "steps"], errors="ignore")
    names = {one.style.label: one.name for case in flows.cases for one in case.series}
    idle = {
        "rank": table["rank"].isna().all(),
        "runs": table["runs"].nunique() == 1,
        "unfinished": table["unfinished"].eq("none").all(),
    }
    if len(flows.cases) == flows.final["problem"].nunique():
        idle |= {column_label(name): name != "problem" for name in flows.case_columns}
    dropped = [name for name in table if idle.get(str(name))]
    return table.drop(columns=dropped).assign(method=table["method"].map(names))


def scores_caption(flows: Flows, metric: str) -> str:
    runs = {len(series.final) for case in flows.cases for series in case.series}
    over = f"Medians over {max(runs)} seeds" if len(runs) == 1 else "Medians over seeds"
    sentences = [f"{'One run' if runs == {1} else over}; lower is better."]
    standings = [Standings.final(case, metric) for case in flows.cases]
    if any(one.group(series) for one in standings for series in one.ranked):
        sentences.append("Methods of one rank cannot be told apart.")
    sentences.append(controls_sentence(flows.cases))
    return " ".join(filter(None, sentences)) + notes_sentence(flows.final)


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
    rules = [
        controls_sentence(flows.cases),
        ranks_sentence([Standings.final(case, metrics[0]) for case in flows.cases]),
    ]
    return " ".join([*(f"{sentence}." for sentence in sentences), *filter(None, rules)])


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
        if not series.is_control
    )


def _identity(flows: Flows, case: Case, series: Series) -> dict[str, Any]:
    columns = flows.varying(flows.case_columns)
    sizes = {column_label(name): case.settings.get(name) for name in columns}
    return sizes | {"method": series.style.label}


def _reasons(series: Series) -> str:
    status, reason = series.final["status"], series.final["reason"].fillna("").astype(str)
    stops = reason.where(status == "finished", status + ": " + reason)
    counts = stops[stops != ""].value_counts()
    return "; ".join(f"{stop} ({count})" for stop, count in counts.items()) or MISSING
