"""The power study's page: its tables, and the captions of its figures."""

from collections.abc import Callable, Sequence

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import method_style
from kkl.reproduce.drawing.tables import Shown
from kkl.reproduce.experiments.power.report import figures, verdicts
from kkl.reproduce.experiments.power.report.figures import title
from kkl.reproduce.experiments.power.testers import HYPPO, HYPPO_DEFAULT, MEDIAN_MMD
from kkl.reproduce.store import Results

_OUTSIDE = {MEDIAN_MMD: "our MMD", HYPPO: "hyppo, permutations", HYPPO_DEFAULT: "hyppo, default"}
_SHORT = {"energy": "energy", "trace": "trace"}
_CURVES = {"size": ("n", "points in each sample"), "dimension": ("dimension", "dimension")}
_VERDICTS = (
    "The last columns say whether KKL wins or loses on the same samples, by sign tests at 5% with "
    "Holm's correction in each row. A tie means that these runs cannot tell."
)


def draw(results: Results, page: Page) -> None:
    level = results.config["level"]
    studies = dict(list(verdicts.complete(results.rows).groupby("study")))
    if "main" in studies:
        _main(studies["main"], level, page)
    for study, (along, label) in _CURVES.items():
        if study in studies:
            _curves(studies[study], study, along, label, level, page)
    if "nulls" in studies:
        _level(studies["nulls"], level, page)
    if "outside" in studies:
        _outside(studies["outside"], level, page)
    _unfinished(results.rows, page)


def _main(rows: pd.DataFrame, level: float, page: Page) -> None:
    caption = f"Power {_effort(rows, level)}"
    table = _with_verdicts(rows, "main", [])
    page.table("summary", table, caption + _notes(rows), main=True)
    page.figure("power", figures.side_by_side(verdicts.rates(rows), level, "power", 1.03), caption)


def _curves(
    rows: pd.DataFrame, study: str, along: str, label: str, level: float, page: Page
) -> None:
    caption = f"Power against the {label}, {_effort(rows, level)}"
    page.figure(f"by_{study}", figures.curves(verdicts.rates(rows), level, along, label), caption)
    table = _with_verdicts(rows, study, [along])
    page.table(f"power_by_{study}", table, caption + _notes(rows))


def _level(rows: pd.DataFrame, level: float, page: Page) -> None:
    rates, caption = verdicts.rates(rows), f"False alarms {_effort(rows, level)}"
    page.figure("false_alarms", figures.side_by_side(rates, level, "false alarms", None), caption)
    table = _rate_table(rates, ["scenario"], _label, decimals=1)
    table["level holds"] = verdicts.level_holds(rates, level).groupby(rates["scenario"]).all()
    rule = "The level holds unless a test has more of them than chance gives once in 1,000 times."
    page.table("level", _named(table, "scenario"), f"{caption} {rule}", main=True)


def _outside(rows: pd.DataFrame, level: float, page: Page) -> None:
    pvalues = rows.pivot(index=["scenario", "seed"], columns="method", values="pvalue")
    if not {MEDIAN_MMD, HYPPO} <= {*pvalues}:
        return
    table = _rate_table(verdicts.rates(rows), ["scenario"], _OUTSIDE.__getitem__)
    permutations = int(rows["permutations"].max())
    found = {
        scenario: verdicts.agreement(own[MEDIAN_MMD], own[HYPPO], permutations)
        for scenario, own in pvalues.dropna(subset=[MEDIAN_MMD, HYPPO]).groupby("scenario")
    }
    table["gap"] = pd.Series({name: each.gap for name, each in found.items()})
    table["agree"] = pd.Series({name: each.agree for name, each in found.items()})
    page.table(
        "hyppo",
        _named(table, "scenario"),
        f"Rejections by MMD at the median distance alone, {_effort(rows, level)} The gap is the "
        "rms difference between our p-values and those of hyppo's permutations, over what "
        "separate shuffles would give, so it should be near 1. By default hyppo takes a χ² "
        "approximation in place of permutations.",
    )
    others = {name: _OUTSIDE[name] for name in (HYPPO, HYPPO_DEFAULT) if name in pvalues}
    page.figure(
        "pvalues",
        figures.pvalue_pairs(pvalues, MEDIAN_MMD, others),
        "The p-values of our MMD test and of hyppo's, on the same samples at the same bandwidth.",
    )


def _unfinished(rows: pd.DataFrame, page: Page) -> None:
    lost = rows[rows["status"] != "finished"]
    if not lost.empty:
        groups = lost.groupby(["method", "status", "reason"], sort=False)["scenario"]
        table = groups.agg(lambda names: ", ".join(map(title, names.unique()))).reset_index()
        caption = "A method is left out of each study of a scenario where a run did not finish."
        page.table("unfinished", table, caption, main=True)


def _with_verdicts(rows: pd.DataFrame, study: str, varied: Sequence[str]) -> pd.DataFrame:
    keys = ["scenario", *varied]
    table = _rate_table(verdicts.rates(rows), keys, _label)
    for rival, own in verdicts.wins_and_losses(rows, study).groupby("rival", sort=False):
        table[f"vs {_label(str(rival))}"] = own.set_index(keys)["verdict"]
    return _named(table, "difference")


def _rate_table(
    rates: pd.DataFrame, keys: list[str], label: Callable[[str], str], decimals: int = 0
) -> pd.DataFrame:
    """A column for each method, in percent. The CSV file holds the shares."""
    table = rates[keys].drop_duplicates().set_index(keys)
    for method, own in rates.groupby("method", sort=False):
        shown = [
            Shown(each[0], "{} ({}–{})".format(*(f"{100 * x:.{decimals}f}" for x in each)))
            for each in zip(own["rate"], own["low"], own["high"], strict=True)
        ]
        table[label(str(method))] = pd.Series(shown, own.set_index(keys).index, object)
    return table


def _named(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    table = table.reset_index()
    return table.assign(scenario=table["scenario"].map(title)).rename(columns={"scenario": heading})


def _label(method: str) -> str:
    return _SHORT.get(method, method_style(method).label)


def _effort(rows: pd.DataFrame, level: float) -> str:
    size = f" and {rows['n'].max():,} points a side" if rows["n"].nunique() == 1 else ""
    return (
        f"in percent, at a level of {100 * level:g}%{size}, with 95% intervals from "
        f"{rows['seed'].nunique():,} runs of {rows['permutations'].max():,} permutations."
    )


def _notes(rows: pd.DataFrame) -> str:
    notes = [_VERDICTS] if {verdicts.OURS} < {*rows["method"]} else []
    if names := [_label(name) for name in rows.loc[rows["exact"].eq(False), "method"].unique()]:
        notes.append(f"For {' and '.join(names)} the test takes a low-rank approximation.")
    return "".join(f" {note}" for note in notes)
