"""The speed benchmark: where we are faster and where slower, the growth with n, and the errors."""

import math
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows, panels
from kkl.reproduce.drawing.style import INK, PAGE, legend_below, method_style, plain
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.store import Results

_FASTER, _SLOWER = method_style("kkl").colour, method_style("mmd").colour
_TIE = 1.05
_OPTIONAL = ("group", "series", "speedup", "reference", "value_error", "gradient_error", "runs_on")
_NAMES = {
    "kkl": "KKL",
    "textbook_path": "textbook",
    "finufft_mmd": "FINUFFT MMD",
    "geomloss_mmd": "GeomLoss MMD, tensorized",
    "geomloss_energy": "GeomLoss, tensorized",
    "geomloss_sinkhorn": "GeomLoss, tensorized",
    "keops_mmd": "GeomLoss MMD, KeOps",
    "keops_energy": "GeomLoss, KeOps",
    "keops_sinkhorn": "GeomLoss, KeOps",
    "multiscale_sinkhorn": "GeomLoss, multiscale",
}


def draw(results: Results, page: Page) -> None:
    rows = _timed_rows(results, page)
    if rows.empty:
        return
    # Each of our rows beside the fastest rival's.
    rivals = rows[~rows["ours"]].sort_values("seconds").drop_duplicates(["case", "threads"])
    rivals = rivals.set_index(["case", "threads"]).add_prefix("rival_")
    both = rows[rows["ours"]].join(rivals, on=["case", "threads"])
    most = both.drop_duplicates("case", keep="last").set_index("case")
    cases = both.drop_duplicates("case").join(most.add_prefix("most_"), on="case")
    cases["most_speedup"] = cases["most_speedup"].where(cases["most_threads"] > cases["threads"])

    raced = cases.dropna(subset="speedup")
    if not raced.empty:
        caption = (
            f"Value and gradient in float64, {_setting(raced)}. The ratio is the rival's median "
            "time over ours, so below 1 we are slower."
        )
        page.figure("ratios", _ratio_figure(raced), caption)
        page.table("ratios", _ratio_table(raced), caption, main=True)
        headline = raced[raced["case"].isin(results.config["headline"])]
        if not headline.empty:
            page.table("headline", _ratio_table(headline), caption)
    sized = rows.dropna(subset="series").drop_duplicates(["case", "contender"])
    if not sized.empty:
        caption = (
            f"Time and the process's peak memory against the points a side, {_setting(sized)}."
        )
        page.figure("scaling", _scaling_figure(sized), caption)
        page.table("scaling", _scaling_table(sized[sized["ours"]]), caption, main=True)
    columns = {
        "title": "case",
        "reference": "reference",
        "value_error": "value error",
        "gradient_error": "gradient error",
        "rival_value_error": "rival's value error",
        "rival_gradient_error": "rival's gradient error",
        "memory_mb": "MB",
        "rival_memory_mb": "rival's MB",
    }
    page.table(
        "errors",
        cases[list(columns)].rename(columns=columns),
        "Absolute error of the value, relative error of the gradient, and peak memory above the "
        "idle process. Only extended_precision and direct are more accurate than the contenders: "
        "against any other reference the figure is a disagreement, and may be its error.",
    )


def _timed_rows(results: Results, page: Page) -> pd.DataFrame:
    if "skipped" in results.rows:
        skipped = results.rows.dropna(subset="skipped")
        table = skipped[["title", "contender", "skipped"]].set_axis(
            ["case", "rival", "why"], axis=1
        )
        page.table("skipped", table, "Rivals that could not run: no ratio is given.", main=True)
        results = replace(results, rows=results.rows.drop(skipped.index))
    rows = finished_rows(results, "seconds", page)
    if rows.empty:
        return rows
    rows = rows.assign(**{column: math.nan for column in _OPTIONAL if column not in rows})
    names = rows["contender"].replace(_NAMES)
    elsewhere = rows["runs_on"].notna() & rows["runs_on"].ne(rows["device"])
    return rows.assign(ours=rows["ours"].astype(bool), name=names.mask(elsewhere, names + " (CPU)"))


def _setting(rows: pd.DataFrame) -> str:
    if rows["device"].ne("cpu").any():
        return "on a GPU"
    usual = int(rows["threads"].mode().iloc[0])
    return "on one thread" if usual == 1 else f"on {usual} threads"


def _more_threads(raced: pd.DataFrame) -> str:
    return f"{raced['most_threads'].max():.0f} threads"


def _ratio_table(raced: pd.DataFrame) -> pd.DataFrame:
    table = {
        "case": raced["title"],
        "ours, ms": 1e3 * raced["seconds"],
        "rival": raced["rival_name"],
        "rival, ms": 1e3 * raced["rival_seconds"],
        "ratio": raced["speedup"],
    }
    if raced["most_speedup"].notna().any():
        table[f"ratio, {_more_threads(raced)}"] = raced["most_speedup"]
    return pd.DataFrame(table)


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
    """One bar a case, from equal time, under the heading of its group and sorted within it."""
    lines: list[pd.Series | str] = []
    groups = raced["group"].astype(object).fillna("All cases")
    for group, members in raced.groupby(groups, sort=False):
        lines += [str(group), *(row for _, row in members.sort_values("speedup")[::-1].iterrows())]
    figure, (axes,) = panels(width=PAGE, aspect=0.12 + 0.022 * len(lines))
    for place, line in enumerate(lines):
        if isinstance(line, str):
            axes.axhspan(place - 0.4, place + 0.4, color="#f0f0f0", linewidth=0)
            continue
        ratio = line["speedup"]
        colour, word = (_FASTER, "faster") if ratio >= 1 else (_SLOWER, "slower")
        axes.barh(place, ratio - 1, 0.7, left=1, color=colour)
        factor = max(ratio, 1 / ratio)
        verdict = f"{format_number(factor, 2)}× {word} than" if factor > _TIE else "as fast as"
        text = f"{verdict} {line['rival_name']}"
        # A long bar holds its own text. Any other is written to its right.
        start, ink = (1, "white") if ratio >= 300 else (max(ratio, 1), INK)
        axes.annotate(
            plain(text), (start, place), (4, 0), textcoords="offset points", va="center", color=ink
        ).set_fontsize(7)
    titles = [plain(line if isinstance(line, str) else line["title"]) for line in lines]
    axes.set_yticks(range(len(lines)), titles)
    for label, line in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("bold" if isinstance(line, str) else "normal")
    axes.axvline(1, color=INK, linewidth=0.8)
    ratios = raced["speedup"]
    axes.set(xscale="log", xlim=(min(ratios.min(), 1) / 1.5, max(1.2 * ratios.max(), 1e4)))
    axes.set(xlabel="the rival's time over ours", ylim=(len(lines) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
    wins, losses = (ratios > _TIE).sum(), (ratios < 1 / _TIE).sum()
    figure.suptitle(
        f"Of {len(raced)} cases {_setting(raced)}, ours is faster in {wins} and slower in {losses}",
        fontweight="bold",
    )
    return figure


def _scaling_figure(sized: pd.DataFrame) -> Figure:
    figure, both = panels(2, aspect=0.65)
    measures = {"seconds": "seconds", "process_mb": "peak memory, MB"}
    for axes, (column, label) in zip(both, measures.items(), strict=True):
        for (series, name), curve in sized.sort_values("n").groupby(["series", "name"]):
            axes.plot(curve["n"], curve[column], "o-", label=plain(f"{name}, {series}"))
        axes.set(xscale="log", yscale="log", xlabel="points a side", ylabel=label)
    legend_below(figure)
    return figure
