"""The report of the bound in n: its text and tables. `sample_figures` draws its figures."""

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.theory.report import sample_figures as figures
from kkl.reproduce.experiments.theory.report.bound_checks import (
    MEANINGS,
    bound_title,
    count_verdicts,
    format_rate,
    state_verdicts,
)
from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.scoring.rates import Rate
from kkl.reproduce.store import Results

ASYMPTOTIC = 10**6  # the exact law is judged from this min(n, m) on


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "verdict", page)
    if rows.empty:
        return
    rows = _with_ratios(rows)
    plain, thinned = rows[rows["thinning"] == 1], rows[rows["thinning"] != 1]
    state_verdicts(rows, page)
    _state_law(rows, page)
    if len(plain):
        _draw_curves(plain, thinned, results.config["fit_from"], page)
    if len(thinned):
        page.table(
            "summary_thinned",
            _thinned(thinned),
            "The bound as μ falls. q's weights are multiplied by the thinning where p's are "
            f"larger, which leaves c as it is. {MEANINGS}",
        )


def _with_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of n, with the error's ratios to the law and the bound where it is resolved."""
    optional = ("thinning", "predicted", "floor", "drawn_as", "variance_p", "variance_q")
    rows = with_columns(rows, *optional).fillna({"thinning": 1})
    resolved = rows["measured"].where(rows["measured"] > 10 * rows["floor"].fillna(0))
    return rows.sort_values("n", kind="stable").assign(
        smaller=rows[["n", "m"]].astype(float).min(axis=1),
        over_law=resolved / rows["predicted"].where(rows["predicted"] > 0),
        looseness=rows["bound"] / resolved,
    )


def _state_law(rows: pd.DataFrame, page: Page) -> None:
    large = rows[(rows["smaller"] >= ASYMPTOTIC) & rows["over_law"].notna()]
    if len(large):
        ratios, noise = large["over_law"], (large["standard_error"] / large["predicted"]).max()
        page.text(
            f"Measured ÷ predicted lies between {ratios.min():.2f} and {ratios.max():.2f} in the "
            f"{len(large)} rows with min(n, m) ≥ 10⁶. Its standard error is at most {noise:.3f}."
        )
    if len(on_nodes := rows[rows["drawn_as"] == "counts on nodes"]):
        page.text(
            f"An approximation: from n = {format_number(float(on_nodes['n'].min()))} on, the "
            f"samples of {', '.join(map(str, on_nodes['pair'].unique()))} are counts on "
            "quadrature nodes, not points of the densities."
        )


def _draw_curves(rows: pd.DataFrame, thinned: pd.DataFrame, fit_from: int, page: Page) -> None:
    sizes = rows.groupby("m_over_n")["n"].nunique()
    first = min(sizes.index, key=lambda ratio: (-sizes[ratio], max(ratio, 1 / ratio)))
    main, others = rows[rows["m_over_n"] == first], rows[rows["m_over_n"] != first]
    shape = f"m/n = {first:g}, {rows['runs'].iloc[0]:,.0f} runs"
    page.figure(
        "error",
        figures.error(main),
        f"The mean sampling error beside {bound_title(rows)} and the exact asymptotic law "
        f"({shape}). The bound says something to the right of its diamond, where it falls below "
        "the largest possible error. None is drawn where an assumption fails.",
    )
    if main["over_law"].notna().any():
        page.figure(
            "law",
            figures.law(main),
            f"The mean sampling error as a multiple of the exact asymptotic law ({shape}), with "
            "two standard errors. The band is ±10%. Small samples leave it, being biased.",
        )
    if (main["looseness"] > 0).any():
        page.figure(
            "looseness",
            figures.looseness(main, thinned),
            "How the error (above) and the bound's ratio to it (below) depend on n, α and μ. A "
            "flat ratio means that the bound's dependence is real. Each column holds the other "
            "settings fixed, and μ is varied by thinning q. Pairs with p = q are left out.",
        )
    page.figure(
        "bias_and_spread",
        figures.bias_and_spread(main),
        f"The size of the bias, and the standard deviation ({shape}). The bias is left out where "
        "it is within three standard errors of 0.",
    )
    explanation = (
        f"A rate is an exponent in n, fitted where min(n, m) ≥ {fit_from:,}, with its 95% "
        f"interval. The errors and the bound are those at the n shown. {MEANINGS}"
    )
    page.table("summary", _summary(main), f"The bound in n ({shape}). {explanation}", main=True)
    if len(others):
        page.figure(
            "unequal_sizes",
            figures.unequal_sizes(rows),
            "The mean sampling error times √min(n, m), at the largest n of each m/n, with two "
            "standard errors. Crosses mark the exact law.",
        )
        page.table("summary_unequal", _summary(others), f"The other shapes. {explanation}")
    page.table("ingredients", _ingredients(main), "What each pair puts into the bound and the law.")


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
                **_at_one_size(last),
                "verdicts": count_verdicts(curve),
            }
        )
    table = pd.DataFrame(lines)
    return table if rows["m_over_n"].nunique() > 1 else table.drop(columns="m/n")


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    ordered = rows.sort_values(["pair", "alpha", "thinning"], ascending=[True, True, False])
    return pd.DataFrame(
        {"pair": row["pair"], "α": row["alpha"], "thinning": row["thinning"], "1/μ": 1 / row["mu"]}
        | _at_one_size(row)
        | {"verdict": row["verdict"]}
        for _, row in ordered.assign(mu=ordered["mu"].where(ordered["mu"] > 0)).iterrows()
    )


def _at_one_size(row: "pd.Series[float]") -> dict[str, float]:
    return {
        "n": float(row["n"]),
        "error": row["measured"],
        "predicted": row["predicted"],
        "bound": row["bound"],
        "bound / error": row["looseness"],
        "informative from n": row["informative_n"],
    }


def _rate(row: "pd.Series[float]", prefix: str) -> str:
    return format_rate(Rate(row[prefix], row[f"{prefix}_low"], row[f"{prefix}_high"]))


def _ingredients(rows: pd.DataFrame) -> pd.DataFrame:
    headers = {
        "pair": "pair",
        "alpha": "α",
        "population": "population KKL_α",
        "population_error": "its error",
        "mu": "μ",
        "c": "c",
        "c_error": "error of c",
        "variance_p": "Var_p(F′)",
        "variance_q": "Var_q(G′)",
    }
    distinct = rows.drop_duplicates(["pair", "alpha"]).sort_values(["pair", "alpha"])
    return distinct[list(headers)].rename(columns=headers)
