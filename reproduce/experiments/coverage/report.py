"""The report on how often intervals answer, and how often they then hold the exact value."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows, panels
from kkl.reproduce.drawing.style import INK, REFERENCE, legend_below, method_style, plain
from kkl.reproduce.drawing.tables import MISSING, Shown, format_number
from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.scoring.significance import binomial_interval
from kkl.reproduce.store import Results

_MEANS = ["exact", "plain", "value", "low", "high"]
_COUNTS = ["covered", "covered_by_plain", "covered_by_value"]
# Inches for each case in the figure, and for the axes' labels.
_ROW, _MARGIN = 0.17, 0.7


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "answered", page)
    if rows.empty:
        return
    rows = with_columns(rows, *_MEANS, *_COUNTS)
    level, runs = f"{100 * rows['level'].iloc[0]:g}%", format_number(rows["runs"].iloc[0])
    _figure(rows, page, level, runs)
    cases = {"divergence": rows["divergence"], "case": rows["title"]}
    shares = {
        "n, m": [f"{n:,.0f}, {m:,.0f}" for n, m in zip(rows["n"], rows["m"], strict=True)],
        "d": rows["dimension"],
        "answered": _shares(rows["answered"], rows["runs"]),
        "coverage": _shares(rows["covered"], rows["answered"]),
        "binomial range": list(map(_binomial_text, rows["covered"], rows["answered"])),
        "textbook": _shares(rows["covered_by_plain"], rows["answered"]),
        "exact value": rows["exact"],
        "mean ends": list(map(_ends_text, rows["low"], rows["high"])),
    }
    page.table(
        "coverage",
        pd.DataFrame(cases | shares),
        f"Intervals at the level {level}, on {runs} pairs of samples for each case. Coverage is "
        "the share of the answers that hold the exact value, with Clopper and Pearson's 95% "
        "range. The textbook interval is the plain value with its first-order standard error, "
        "on the same samples. The mean ends show how wide our intervals are.",
        main=True,
    )
    page.table(
        "values",
        pd.DataFrame(cases).join(rows[_MEANS]).dropna(),
        "The exact value, the plain value between the samples, the corrected value and the ends of "
        "the interval. Each is a mean over the runs that were answered.",
    )


def _shares(counts: "pd.Series[float]", totals: "pd.Series[float]") -> list[Shown | None]:
    return [None if np.isnan(share) else Shown(share, f"{share:.1%}") for share in counts / totals]


def _binomial_text(count: float, total: float) -> str:
    return "[{:.1%}, {:.1%}]".format(*binomial_interval(count, total)) if total else MISSING


def _ends_text(low: float, high: float) -> str:
    return MISSING if np.isnan(low) else f"[{format_number(low, 2)}, {format_number(high, 2)}]"


def _figure(rows: pd.DataFrame, page: Page, level: str, runs: str) -> None:
    figure, (left, right) = panels(2, sharey=True, width_ratios=[1, 2.5])
    figure.set_figheight(_ROW * len(rows) + _MARGIN)
    rows = rows.assign(place=range(len(rows)))
    left.barh(rows["place"], rows["answered"] / rows["runs"], 0.6, color=REFERENCE)
    names = [plain(f"{row.divergence} · {row.title}") for row in rows.itertuples()]
    left.set(xlim=(0, 1), xlabel="runs answered", ylim=(len(rows) - 0.4, -0.6))
    left.set_yticks(rows["place"], names)
    _draw_coverage(right, rows[rows["answered"] > 0])
    right.axvline(rows["level"].iloc[0], color=INK, linewidth=0.8, label=f"the level, {level}")
    for place in rows.loc[rows["answered"] == 0, "place"]:
        right.text(0.5, place, "always refused", color=REFERENCE, ha="center", va="center", size=7)
    for axes in (left, right):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)
    page.figure(
        "coverage",
        figure,
        f"How often an interval is given in {runs} runs, and how often it then holds the exact "
        "value. Bars are binomial 95% intervals. The textbook interval is the plain value with "
        "its first-order standard error.",
    )


def _draw_coverage(axes: Axes, rows: pd.DataFrame) -> None:
    ends = binomial_interval(rows["covered"], rows["answered"])
    colour = method_style("kkl").colour
    axes.hlines(rows["place"], *ends, color=colour)
    looks = [
        ("covered", "o", colour, "confidence_interval"),
        ("covered_by_value", "+", REFERENCE, "textbook, about the corrected value"),
        ("covered_by_plain", "x", method_style("mmd").colour, "textbook"),
    ]
    for column, marker, shade, label in looks:
        axes.plot(rows[column] / rows["answered"], rows["place"], marker, color=shade, label=label)
    axes.set(xlim=(-0.02, 1.02), xlabel="answers that hold the exact value")
