"""The ledger: each published number beside ours, with a verdict that is computed from our rows."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from kkl.laws import Array
from kkl.reproduce.experiments.paper.published_numbers import (
    Claim,
    is_as_published,
    published_claims,
)
from kkl.reproduce.experiments.paper.rules import DIFFERS, NOT_RUN, Ruling, compare, estimate
from kkl.reproduce.scoring.columns import LOST, final_score, with_all_columns
from kkl.reproduce.store import Results


def ledger(stored: Mapping[str, Results]) -> pd.DataFrame:
    """One row for each published number that can be compared with an experiment in `stored`."""
    return pd.DataFrame(
        judge(claim, rows) for claim, rows in _with_rows(stored) if claim.rule != "none"
    )


def context(stored: Mapping[str, Results]) -> pd.DataFrame:
    """The same for the numbers that cannot be compared. They have a reason, and no verdict."""
    return pd.DataFrame(
        {
            "experiment": claim.experiment,
            "quantity": claim.quantity,
            "published": claim.published,
            "ours": math.nan if values is None else estimate(claim.statistic, values)[0],
            "why": claim.why,
            "source": claim.source,
        }
        for claim, rows in _with_rows(stored)
        if claim.rule == "none"
        for values in [_values(claim, rows)]
    )


def judge(claim: Claim, rows: pd.DataFrame | None) -> dict[str, Any]:
    """The ledger's row. Rows of another size or of too few runs get no verdict but "not run"."""
    values = _values(claim, rows)
    outcome = Ruling(NOT_RUN) if values is None else compare(claim, values)
    return {
        "experiment": claim.experiment,
        "quantity": claim.quantity,
        "published": claim.published,
        "reproduced": outcome.value,
        "uncertainty": outcome.error,
        "low": outcome.low,
        "high": outcome.high,
        "runs": 0 if rows is None else len(_runs(rows, claim.column, claim.where)),
        "rule": claim.rule,
        "verdict": outcome.verdict,
        "why": claim.why if outcome.verdict == DIFFERS else "",
        "source": claim.source,
    }


def _with_rows(stored: Mapping[str, Results]) -> Iterator[tuple[Claim, pd.DataFrame | None]]:
    for claim in published_claims():
        if results := stored.get(claim.experiment):
            yield claim, results.rows if is_as_published(claim, results.config) else None


def _values(claim: Claim, rows: pd.DataFrame | None) -> Array | None:
    """The mean of each draw's runs, or the ratio of two such means. None if runs are missing."""
    if rows is None:
        return None
    sides = [_runs(rows, claim.column, where) for where in (claim.where, claim.over or claim.where)]
    if len(sides[0].index.intersection(sides[1].index)) < claim.runs:
        return None
    own, other = (
        runs.groupby(runs.index // claim.runs_per_draw).agg(lambda draw: draw.mean(skipna=False))
        for runs in sides
    )
    return (own / other if claim.over else own).to_numpy(float)


def _runs(rows: pd.DataFrame, column: str, where: Mapping[str, Any]) -> "pd.Series[float]":
    """By seed, the value of the matching row."""
    table = with_all_columns(rows, column)
    broken = table["status"].isin(LOST)
    ends = broken & ~table["cell"].duplicated(keep="last")
    matches = ends | ~broken
    for name, value in where.items():
        # A broken run never reaches the step or the end that the claim asks for.
        matches &= (table[name] == value) | (ends & (name in ("step", "final")))
    return pd.Series(final_score(table[column], table["status"]), table["seed"])[matches.to_numpy()]
