"""The report of the bound in α."""

import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.drawing.style import (
    INK,
    PAGE,
    REFERENCE,
    legend_below,
    ordered_colours,
    subplots,
)
from kkl.reproduce.experiments.theory.alpha_bound import SMALL_ALPHA
from kkl.reproduce.experiments.theory.report.bound_checks import (
    MEANINGS,
    bound_title,
    count_verdicts,
    mark_verdicts,
    name_verdicts,
    pair_colours,
    pair_label,
    pair_panels,
    state_verdicts,
)
from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "verdict", page)
    if rows.empty:
        return
    rows = with_columns(rows, "stage", "blend", "chi_squared", "chi_squared_error", "sharp_bound")
    pairs, found = rows[rows["stage"].isna()], rows[rows["stage"].notna()]
    state_verdicts(rows, page)
    if len(pairs):
        page.figure(
            "error",
            _error_figure(pairs),
            f"The regularisation error between laws, beside {bound_title(rows)}. A blend t "
            "replaces p by t·p + (1 − t)·q, which draws 1/μ towards 1. Our sharp bound lies on "
            "the error until α is large.",
        )
        page.figure(
            "tightness",
            _tightness_figure(pairs, found),
            "Left: KKL_α falls from KKL to 0. Middle: the error as a share of the bound, and of "
            "our sharp bound; above 1 either would be violated. Both are for the largest blend. "
            "Right: the largest share of the bound for each pair and blend, and for the finite "
            "pairs that the search found.",
        )
        page.table(
            "summary",
            _summary(pairs),
            "The bound in α for each pair and blend. The order is the slope of the error against "
            "α up to 0.001, on logarithmic axes. The sharp bound is ours, not the paper's; its "
            "largest ratio to the error is for the same α. The floor is the largest estimated "
            "error of a computed difference, from rounding and quadrature. " + MEANINGS,
            main=True,
        )
    if len(found):
        page.table(
            "search",
            _search_table(found),
            "The tightest finite pair among each seed's random draws, and after refining it. "
            "The column `case` of the rows holds its points and weights.",
            main=True,
        )


def _error_figure(rows: pd.DataFrame) -> Figure:
    colours = ordered_colours(sorted(rows["blend"], reverse=True))
    figure, grid = pair_panels(rows, "α", "|KKL$_α$ − KKL|")
    for axes, pair in grid:
        for blend, curve in pair.groupby("blend", sort=False):
            colour = colours[blend]
            axes.plot(curve["alpha"], curve["measured"], color=colour, label=f"blend {blend:g}")
            axes.plot(curve["alpha"], curve["bound"], "--", color=colour, linewidth=0.8)
            axes.plot(curve["alpha"], curve["sharp_bound"], ":", color=colour, linewidth=1)
            mark_verdicts(axes, curve, "alpha", colour)
        axes.plot([], [], color=INK, label="true error")
        axes.plot([], [], "--", color=INK, linewidth=0.8, label="bound")
        if pair["sharp_bound"].notna().any():
            axes.plot([], [], ":", color=INK, linewidth=1, label="our sharp bound")
        name_verdicts(axes, rows)
    legend_below(figure)
    return figure


def _tightness_figure(rows: pd.DataFrame, found: pd.DataFrame) -> Figure:
    figure, ((falling, by_alpha, by_mu),) = subplots(1, 3, PAGE, aspect=0.95)
    colours = pair_colours(rows)
    for name, pair in rows.groupby("pair", sort=False):
        curve, colour = pair[pair["blend"] == pair["blend"].max()], colours[name]
        alphas, label = curve["alpha"], pair_label(name)
        falling.plot(alphas, curve["kkl_alpha"] / curve["kkl"], color=colour, label=label)
        by_alpha.plot(alphas, curve["ratio"], "--", color=colour, linewidth=1)
        by_alpha.plot(alphas, curve["measured"] / curve["sharp_bound"], color=colour, linewidth=1)
        peaks = pair[(pair["mu"] > 0) & (pair["ratio"] > 0)].groupby("mu")["ratio"].max()
        by_mu.plot(1 / peaks.index, peaks, "o-", color=colour)
    by_alpha.plot([], [], "--", color=INK, linewidth=1, label="of the bound")
    if rows["sharp_bound"].notna().any():
        by_alpha.plot([], [], color=INK, linewidth=1, label="of our sharp bound")
    for (stage, cases), marker in zip(found.groupby("stage", sort=False), "x*", strict=False):
        by_mu.plot(1 / cases["mu"], cases["ratio"], marker, color=INK, label=f"search, {stage}")
    falling.set(xlabel="α", ylabel="KKL$_α$ / KKL", title="KKL$_α$ against α")
    by_alpha.set(xscale="log", xlabel="α", ylabel="error / bound", title="Share of each bound")
    by_mu.set(xscale="log", yscale="log", xlabel="1/μ", ylabel="largest error / bound")
    by_mu.set_title("Closest approach to the bound")
    by_mu.tick_params("x", which="minor", labelbottom=False)
    by_mu.axhline(1, color=REFERENCE, linewidth=0.8)
    legend_below(figure)
    return figure


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    lines = []
    for (name, blend), curve in rows.groupby(["pair", "blend"], sort=False):
        first, small = curve.iloc[0], curve[curve["alpha"] <= SMALL_ALPHA]
        resolved = first["chi_squared_error"] <= first["chi_squared"] / 1000
        lines.append(
            {
                "pair": name,
                "blend": blend,
                "1/μ": 1 / first["mu"] if first["mu"] > 0 else float("nan"),
                "KKL": first["kkl"],
                "χ²": first["chi_squared"] if resolved else float("nan"),
                "order in α": first["order"],
                "largest error / bound": curve["ratio"].max(),
                "sharp bound / error": (small["sharp_bound"] / small["measured"]).max(),
                "decreasing": bool(curve["decreasing"].astype(str).eq("True").all()),
                "floor": curve["measured_error"].max(),
                "verdicts": count_verdicts(curve),
            }
        )
    return pd.DataFrame(lines)


def _search_table(rows: pd.DataFrame) -> pd.DataFrame:
    headers = {"alpha": "α", "mu": "μ", "kkl": "KKL", "ratio": "error / bound", "slack": "1 − that"}
    # Three digits cannot tell a ratio just below 1 from one just above.
    rows = rows.assign(slack=1 - rows["ratio"])
    table = rows[["seed", "stage", *headers, "verdict"]].astype({"seed": int})
    return table.rename(columns=headers)
