"""The report of the bound in n."""

import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.drawing.style import INK, legend_below, ordered_colours
from kkl.reproduce.experiments.theory.report.bound_checks import (
    MEANINGS,
    count_verdicts,
    format_rate,
    pair_panels,
    state_verdicts,
)
from kkl.reproduce.scoring.rates import Rate
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "verdict", page)
    if rows.empty:
        return
    rows = rows.sort_values("n", kind="stable")
    even = min(rows["m_over_n"], key=lambda ratio: max(ratio, 1 / ratio))
    main, others = rows[rows["m_over_n"] == even], rows[rows["m_over_n"] != even]
    shape = f"m/n = {even:g}, {rows['runs'].iloc[0]:g} runs"
    state_verdicts(rows, page)
    page.figure(
        "error",
        _error_figure(main),
        f"The mean sampling error beside its bound ({shape}). A bound above the largest possible "
        "error says nothing, and none is drawn where an assumption fails.",
    )
    page.figure(
        "bias_and_spread",
        _bias_figure(main),
        f"The size of the bias, and the standard deviation ({shape}). The bias is left out where "
        "it is within two standard errors of 0.",
    )
    explanation = (
        f"A rate is an exponent in n, fitted where min(n, m) ≥ "
        f"{results.config['fit_from']}, with its 95% interval; the bound's is −0.5. The error, "
        f"bias, spread and bound are those at the n shown. {MEANINGS}"
    )
    page.table("summary", _summary(main), f"The bound in n ({shape}). {explanation}", main=True)
    if len(others):
        alphas = sorted(set(rows["alpha"]))
        middle = alphas[len(alphas) // 2]
        page.figure(
            "unequal_sizes",
            _shape_figure(rows[rows["alpha"] == middle]),
            f"The mean sampling error at α = {middle:g} against the smaller sample, with two "
            "standard errors.",
        )
        page.table("summary_unequal", _summary(others), f"The bound for n ≠ m. {explanation}")
    page.table("ingredients", _ingredients(main), "What each pair puts into the bound.")


def _error_figure(rows: pd.DataFrame) -> Figure:
    lines = {"measured": "-", "bound": "--", "largest possible": ":"}
    renamed = rows.rename(columns={"largest": "largest possible"})
    return _figure_by_alpha(renamed, "mean |sample − population|", lines)


def _bias_figure(rows: pd.DataFrame) -> Figure:
    bias = rows["bias"].abs()
    resolved = bias.where(bias > 2 * rows["spread"] / rows["runs"] ** 0.5)
    lines = {"bias": ".-", "spread": "--"}
    return _figure_by_alpha(rows.assign(bias=resolved), "error of KKL$_α$", lines)


def _figure_by_alpha(rows: pd.DataFrame, ylabel: str, lines: dict[str, str]) -> Figure:
    """Columns against n, each with its format from `lines`, in one colour for each α."""
    colours = ordered_colours(sorted(rows["alpha"]))
    figure, grid = pair_panels(rows, "n", ylabel)
    for axes, pair in grid:
        for alpha, curve in pair.groupby("alpha"):
            axes.plot([], [], color=colours[alpha], label=f"α = {alpha:g}")
            for column, look in lines.items():
                axes.plot(curve["n"], curve[column], look, color=colours[alpha], linewidth=1)
        for column, look in lines.items():
            axes.plot([], [], look, color=INK, linewidth=1, label=column)
    legend_below(figure)
    return figure


def _shape_figure(rows: pd.DataFrame) -> Figure:
    colours = ordered_colours(sorted(rows["m_over_n"]))
    figure, grid = pair_panels(rows, "min(n, m)", "mean error")
    for axes, pair in grid:
        for ratio, curve in pair.groupby("m_over_n"):
            smaller, bars = curve[["n", "m"]].min(axis=1), 2 * curve["standard_error"]
            label = f"m/n = {ratio:g}"
            axes.errorbar(smaller, curve["measured"], bars, color=colours[ratio], label=label)
    legend_below(figure)
    return figure


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for (name, ratio, alpha), curve in rows.groupby(["pair", "m_over_n", "alpha"]):
        last = curve.iloc[-1]
        lines.append(
            {
                "pair": name,
                "m/n": ratio,
                "α": alpha,
                "rate of error": _rate(last, "rate"),
                "rate of spread": _rate(last, "spread_rate"),
                "n": int(last["n"]),
                "error": last["measured"],
                "bias": last["bias"],
                "spread": last["spread"],
                "bound": last["bound"],
                "informative from n": last["informative_n"],
                "verdicts": count_verdicts(curve),
            }
        )
    table = pd.DataFrame(lines)
    return table if rows["m_over_n"].nunique() > 1 else table.drop(columns="m/n")


def _rate(row: "pd.Series[float]", prefix: str) -> str:
    return format_rate(Rate(row[prefix], row[f"{prefix}_low"], row[f"{prefix}_high"]))


def _ingredients(rows: pd.DataFrame) -> pd.DataFrame:
    headers = {
        "alpha": "α",
        "population": "population KKL_α",
        "population_error": "its error",
        "mu": "μ",
        "c_error": "error of c",
    }
    distinct = rows.drop_duplicates(["pair", "alpha"]).sort_values(["pair", "alpha"])
    columns = ["pair", "alpha", "population", "population_error", "mu", "c", "c_error"]
    return distinct[columns].rename(columns=headers)
