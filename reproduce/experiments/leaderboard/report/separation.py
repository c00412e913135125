"""Maps of each method's scores over the modes' separation and the dimension."""

from typing import Any

import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from kkl.reproduce.drawing.heat_map import draw_heat_map
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import PAGE, method_order, plain, subplots
from kkl.reproduce.drawing.tables import MISSING, format_cell
from kkl.reproduce.experiments.flows.report.caveats import display_names
from kkl.reproduce.experiments.flows.report.ranking import shown_median, shown_worst
from kkl.reproduce.scoring.columns import (
    COLLAPSED,
    CONTROLS,
    LOST_RULE,
    column_label,
    final_score,
    with_all_columns,
)
from kkl.reproduce.store import Results

_SCORES = ("mixture_w2", "mode_weight_error", "mode_spread")
# Each map's column, title and colour scale. Dark is broken.
_MAPS = {
    "broken": ("broken runs", Normalize(0, 1.3)),
    "mixture_w2": ("median mixture W₂", LogNorm(0.05, 200)),
    "mode_weight_error": ("median weight error", Normalize(0, 0.4)),
}
_CASE = ["problem", "dimension", "separation"]


def draw(results: Results, page: Page) -> None:
    rows = with_all_columns(results.rows)
    rows = rows.assign(**{name: final_score(rows[name], rows["status"]) for name in _SCORES})
    collapsed = rows["mixture_w2"].where(rows["method"] == COLLAPSED)
    limit = collapsed.groupby([rows[name] for name in _CASE]).transform("median")
    is_judged = rows["mixture_w2"].notna() & limit.notna()
    rows["broken"] = (rows["mixture_w2"] > limit).astype(float).where(is_judged)
    names = display_names(rows)
    for problem, own in rows[~rows["method"].isin(CONTROLS)].groupby("problem", sort=False):
        page.figure(
            f"map_{problem}",
            _maps(own, names),
            "Each method is tuned on each case, and dark is bad. A run is broken if its mixture W₂ "
            "is worse than that of particles on the bare centres of the modes. Between far modes "
            "one stray particle does that, so an independent sample is often broken too. The "
            "weight error is the share of particles in the wrong mode.",
        )
    runs = rows.groupby([*_CASE, "method"])
    lines = [_line(runs.get_group(key), names) for key in sorted(runs.groups, key=_order)]
    caption = (
        "Medians over seeds, and the settings that tuning chose. A broken run has a worse mixture "
        f"W₂ than the collapsed cloud. {LOST_RULE}."
    )
    page.table("cases", pd.DataFrame(lines), caption)


def _order(key: Any) -> tuple[Any, ...]:
    return *key[:-1], method_order(key[-1])


def _line(runs: pd.DataFrame, names: dict[str, str]) -> dict[str, Any]:
    first = runs.iloc[0]
    line = {column_label(name): first[name] for name in _CASE} | {"method": names[first["method"]]}
    line |= {column_label(name): shown_median(runs[name]) for name in _SCORES}
    line["worst mixture W₂"] = shown_worst(runs["mixture_w2"])
    line["broken runs"] = MISSING if first["method"] in CONTROLS else _count(runs["broken"])
    line["unfinished"] = int((runs["status"] != "finished").sum())
    return line | {name: first[name] for name in ("setting", "tried", "edge")}


def _count(broken: "pd.Series[float]") -> str:
    return f"{broken.sum():.0f} of {broken.count()}" if broken.count() else MISSING


def _maps(rows: pd.DataFrame, names: dict[str, str]) -> Figure:
    methods = sorted(rows["method"].unique(), key=method_order)
    figure, panels = subplots(len(_MAPS), len(methods), PAGE, 0.7, sharex=True, sharey=True)
    for line, (metric, (title, scale)) in zip(panels, _MAPS.items(), strict=True):
        for axes, method in zip(line, methods, strict=True):
            cases = rows[rows["method"] == method].groupby(["dimension", "separation"])[metric]
            if metric == "broken":
                values, texts = cases.mean(), cases.agg(_count)
            else:
                values, texts = cases.median(), cases.agg(lambda own: shown_median(own).text)
            shades = values.unstack().rename(index=format_cell, columns=format_cell)
            draw_heat_map(axes, shades, texts.unstack(), "Reds", scale)
            axes.set(xlabel="distance between modes, in sd", ylabel="dimension")
            axes.set_title(plain(f"{names[method]}: {title}"))
            axes.label_outer()
    return figure
