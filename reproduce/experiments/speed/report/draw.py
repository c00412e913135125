"""The speed benchmark: where we are faster and where slower, the growth with n, and the errors."""

from dataclasses import replace

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.experiments.speed.report.figures import ratio_figure, scaling_figure
from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.store import Results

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
            "time over ours, so below 1 we are slower. Each cloud has n points, and the textbook "
            "is the paper's formula, written directly in PyTorch."
        )
        page.figure("ratios", ratio_figure(raced), caption)
        page.table("ratios", _ratio_table(raced), caption, main=True)
        headline = raced[raced["case"].isin(results.config["headline"])]
        if not headline.empty:
            page.table("headline", _ratio_table(headline), caption)
    sized = rows.dropna(subset="series").drop_duplicates(["case", "contender"])
    if not sized.empty:
        caption = (
            f"Time and the process's peak memory against the points a side, {_setting(sized)}."
        )
        page.figure("scaling", scaling_figure(sized), caption)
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
    rows = with_columns(rows, *_OPTIONAL)
    names = rows["contender"].replace(_NAMES)
    elsewhere = rows["runs_on"].notna() & rows["runs_on"].ne(rows["device"])
    return rows.assign(ours=rows["ours"].astype(bool), name=names.mask(elsewhere, names + " (CPU)"))


def _setting(rows: pd.DataFrame) -> str:
    if rows["device"].ne("cpu").any():
        return "on a GPU"
    usual = int(rows["threads"].mode().iloc[0])
    return "on one thread" if usual == 1 else f"on {usual} threads"


def _ratio_table(raced: pd.DataFrame) -> pd.DataFrame:
    table = {
        "case": raced["title"],
        "ours, ms": 1e3 * raced["seconds"],
        "rival": raced["rival_name"],
        "rival, ms": 1e3 * raced["rival_seconds"],
        "ratio": raced["speedup"],
    }
    if raced["most_speedup"].notna().any():
        table[f"ratio, {raced['most_threads'].max():.0f} threads"] = raced["most_speedup"]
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
