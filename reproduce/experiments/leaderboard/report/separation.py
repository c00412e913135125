"""Maps of each method's scores over the modes' separation and the dimension."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from kkl.reproduce.drawing.heat_map import draw_heat_map
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import PAGE, method_order, plain, subplots
from kkl.reproduce.drawing.tables import format_cell
from kkl.reproduce.experiments.flows.report.caveats import display_names
from kkl.reproduce.experiments.flows.report.ranking import shown_median, shown_worst
from kkl.reproduce.scoring.columns import (
    CONTROLS,
    LOST_RULE,
    column_label,
    final_score,
    with_all_columns,
)
from kkl.reproduce.store import Results

# Each map's metric and colour scale. Dark is broken.
_MAPS = {
    "mixture_w2": ("Reds", LogNorm(0.05, 50)),
    "mode_weight_error": ("Reds", Normalize(0, 0.5)),
    "mode_spread": ("PuOr", LogNorm(0.25, 4)),
}
_CASE = ["problem", "dimension", "separation"]


def draw(results: Results, page: Page) -> None:
    rows = with_all_columns(results.rows)
    rows = rows.assign(**{name: final_score(rows[name], rows["status"]) for name in _MAPS})
    names = display_names(rows)
    for problem, own in rows[~rows["method"].isin(CONTROLS)].groupby("problem", sort=False):
        page.figure(
            f"map_{problem}",
            _maps(own, names),
            "Medians over seeds, with each method tuned on each case; dark is broken. The modes "
            "have sd 1, so particles on their centres have a mixture W₂ of √d. The weight error "
            "is the share of particles in the wrong mode, and the right spread is 1.",
        )
    runs = rows.groupby([*_CASE, "method"])
    lines = [_line(runs.get_group(key), names) for key in sorted(runs.groups, key=_order)]
    caption = f"Medians over seeds, and the settings that tuning chose. {LOST_RULE}."
    page.table("cases", pd.DataFrame(lines), caption)


def _order(key: Any) -> tuple[Any, ...]:
    return *key[:-1], method_order(key[-1])


def _line(runs: pd.DataFrame, names: dict[str, str]) -> dict[str, Any]:
    first = runs.iloc[0]
    line = {column_label(name): first[name] for name in _CASE} | {"method": names[first["method"]]}
    line |= {column_label(name): shown_median(runs[name]) for name in _MAPS}
    line["worst mixture W₂"] = shown_worst(runs["mixture_w2"])
    line["unfinished"] = int((runs["status"] != "finished").sum())
    return line | {name: first[name] for name in ("setting", "tried", "edge")}


def _maps(rows: pd.DataFrame, names: dict[str, str]) -> Figure:
    methods = sorted(rows["method"].unique(), key=method_order)
    figure, panels = subplots(len(_MAPS), len(methods), PAGE, 0.7, sharex=True, sharey=True)
    for line, (metric, (colours, scale)) in zip(panels, _MAPS.items(), strict=True):
        for axes, method in zip(line, methods, strict=True):
            cases = rows[rows["method"] == method].groupby(["dimension", "separation"])[metric]
            values = cases.agg(np.median).unstack().rename(index=format_cell, columns=format_cell)
            texts = cases.agg(lambda scores: shown_median(scores).text).unstack()
            draw_heat_map(axes, values, texts, colours, scale)
            axes.set(xlabel="separation, in sd", ylabel="dimension")
            axes.set_title(plain(f"{names[method]}: {column_label(metric)}"))
            axes.label_outer()
    return figure
