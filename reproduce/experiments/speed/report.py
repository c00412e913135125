"""The speed benchmark: every ratio beside its goal, and the growth with n."""

import math

import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.drawing.style import (
    INK,
    PAGE,
    REFERENCE,
    legend_below,
    method_style,
    plain,
    subplots,
)
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.store import Results

_OURS = method_style("kkl").colour
_MISSED = method_style("mmd").colour


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "seconds", page)
    if rows.empty:
        return
    optional = ["speedup", "gradient_error", "goal", "series"]
    rows = rows.assign(**{column: math.nan for column in optional if column not in rows})
    ours = rows[rows["ours"].astype(bool)]
    rivals = rows[~rows["ours"].astype(bool)].set_index("case")
    both = ours.join(rivals.add_prefix("rival_"), on="case")
    raced = both.dropna(subset="speedup")
    if not raced.empty:
        caption = (
            "Value and gradient in float64: the median time of each contender in a process of "
            "its own, and the rival's time over ours."
        )
        page.figure("ratios", _ratio_figure(raced), caption)
        page.table("ratios", _ratio_table(raced), caption, main=True)
        headline = raced[raced["case"].isin(results.config["headline"])]
        if not headline.empty:
            table = _ratio_table(headline).drop(columns=["goal", "verdict"])
            page.table("headline", table, "Value and gradient in float64; median times.")
    sized = rows.dropna(subset="series")
    if not sized.empty:
        caption = "Time, and memory above the idle process, against the number of points a side."
        page.figure("scaling", _scaling_figure(sized), caption)
        page.table("scaling", _scaling_table(sized[sized["ours"].astype(bool)]), caption, main=True)
    columns = {
        "title": "case",
        "reference": "reference",
        "value_error": "value error",
        "gradient_error": "gradient error",
        "rival_value_error": "textbook's value error",
        "rival_gradient_error": "textbook's gradient error",
        "memory_mb": "MB",
        "rival_memory_mb": "rival's MB",
    }
    page.table(
        "errors",
        both[list(columns)].rename(columns=columns),
        "Absolute error of the value, relative error of the gradient, and peak memory above the "
        "idle process. Only extended_precision is more accurate than the contenders: against "
        "any other reference the figure is a disagreement, and may be the reference's error.",
    )


def _ratio_table(raced: pd.DataFrame) -> pd.DataFrame:
    met = (raced["speedup"] >= raced["goal"]).map({True: "met", False: "missed"})
    return pd.DataFrame(
        {
            "case": raced["title"],
            "ours, ms": 1e3 * raced["seconds"],
            "rival": raced["rival_contender"],
            "rival, ms": 1e3 * raced["rival_seconds"],
            "ratio": raced["speedup"],
            "goal": raced["goal"],
            "verdict": met.where(raced["goal"].notna(), ""),
        }
    )


def _scaling_table(sized: pd.DataFrame) -> pd.DataFrame:
    sized = sized.sort_values(["series", "n"])
    previous = sized.groupby("series")[["n", "seconds"]].shift()
    return pd.DataFrame(
        {
            "case": sized["title"],
            "seconds": sized["seconds"],
            "points, × the row above": sized["n"] / previous["n"],
            "time, × the row above": sized["seconds"] / previous["seconds"],
            "whole process, MB": sized["process_mb"],
        }
    )


def _ratio_figure(raced: pd.DataFrame) -> Figure:
    figure, grid = subplots(width=PAGE, aspect=0.09 + 0.027 * len(raced))
    axes, places = grid[0, 0], pd.Series(range(len(raced)), raced.index)
    missed = raced["speedup"] < raced["goal"]
    axes.hlines(places, 1, raced["speedup"], color=REFERENCE, linewidth=0.6)
    axes.plot(raced["goal"], places, "|", color=INK, markersize=8, label="goal")
    for chosen, colour, label in ((~missed, _OURS, "measured"), (missed, _MISSED, "goal missed")):
        if chosen.any():
            axes.plot(raced["speedup"][chosen], places[chosen], "o", color=colour, label=label)
    for place, ratio, right in zip(
        places, raced["speedup"], raced[["speedup", "goal"]].max(axis=1).clip(lower=1), strict=True
    ):
        text = f"{format_number(ratio)}×"
        axes.annotate(text, (right, place), (6, 0), textcoords="offset points", va="center")
    axes.set_yticks(places, [plain(title) for title in raced["title"]])
    axes.set(xscale="log", xlabel="the rival's time over ours", ylim=(len(raced) - 0.4, -0.6))
    axes.margins(x=0.1)
    legend_below(figure)
    return figure


def _scaling_figure(sized: pd.DataFrame) -> Figure:
    figure, grid = subplots(1, 2, PAGE, aspect=0.65)
    measures = {"seconds": "seconds", "memory_mb": "peak memory, MB"}
    for axes, (column, label) in zip(grid[0], measures.items(), strict=True):
        for (series, contender), curve in sized.sort_values("n").groupby(["series", "contender"]):
            colour = _OURS if curve["ours"].all() else REFERENCE
            name = plain(f"{contender} on {series}")
            axes.plot(curve["n"], curve[column], "o-", color=colour, label=name)
        axes.set(xscale="log", yscale="log", xlabel="n = m", ylabel=label)
    legend_below(figure)
    return figure
