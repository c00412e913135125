"""Verdicts on the paper's formulas, its two bounds and the concentration in n."""

import numpy as np
import pandas as pd

from kkl.reproduce.experiments.theory import verdicts as cases
from kkl.reproduce.experiments.theory.identities import CLOSED_FORM, GRADIENT, MONOTONE
from kkl.reproduce.reports.answers.judging import (
    FAILS,
    HOLDS,
    UNDECIDED,
    Judgement,
    Part,
    at_least,
    at_most,
    span,
    verdict_of,
)
from kkl.reproduce.scoring.rates import fit_rate

MOST_UNDECIDED = 0.1
# Halfway between no concentration and the rate of a mean.
SLOWEST_RATE = -0.25
LEAST_N, LEAST_SIZES, LEAST_RUNS = 10, 4, 4


def closed_form(rows: pd.DataFrame) -> Judgement:
    own = rows[rows["check"] == CLOSED_FORM]
    return _in_every_case(own, f"Within {at_most(_held(own)['measured'].max(), 1)} of it")


def gradient(rows: pd.DataFrame) -> Judgement:
    own = rows[rows["check"] == GRADIENT]
    return _in_every_case(own, f"Relative error up to {at_most(_held(own)['measured'].max(), 1)}")


def monotone(rows: pd.DataFrame) -> Judgement:
    return _in_every_case(rows[rows["check"] == MONOTONE], "It falls from one α to the next")


def alpha_bound(rows: pd.DataFrame) -> Judgement:
    return _in_every_case(
        rows, f"The error is at most {at_most(_held(rows)['ratio'].max())} of the bound"
    )


def sample_bound(rows: pd.DataFrame) -> Judgement:
    start = at_least(_held(rows)["informative_n"].min(), 1)
    return _in_every_case(rows, f"It says nothing below n = {start}, and holds")


def violations(rows: pd.DataFrame) -> pd.DataFrame:
    """The cases whose error is surely above its limit, or is no number."""
    limit = rows["bound"] + rows.get("bound_error", 0)
    is_above = rows["measured"] - rows["measured_error"] > limit
    return rows[is_above | rows["measured"].isna() | (rows["verdict"] == cases.VIOLATED)]


def _held(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["verdict"] == cases.HOLDS]


def _in_every_case(rows: pd.DataFrame, support: str) -> Judgement:
    """One counter-example refutes a theorem. A vacuous case is no support for it."""
    if broken := len(violations(rows)):
        return Judgement(FAILS, f"Violated in {broken:,} of {len(rows):,} cases")
    counts = rows["verdict"].value_counts()
    held, unsure = (counts.get(verdict, 0) for verdict in (cases.HOLDS, cases.UNDECIDED))
    rest = "".join(
        f"; {counts[verdict]:,} {verdict}"
        for verdict in (cases.VACUOUS, cases.UNDECIDED)
        if verdict in counts
    )
    if not held or unsure > MOST_UNDECIDED * (held + unsure):
        return Judgement(UNDECIDED, f"Confirmed in only {held:,} of {len(rows):,} cases{rest}")
    return Judgement(HOLDS, f"{support} in {held:,} cases{rest}")


def concentration(*experiments: pd.DataFrame) -> Judgement:
    parts: list[Part] = []
    exponents = []
    for rows in experiments:
        for _, curve in rows[rows["n"] >= LEAST_N].groupby("alpha"):
            sizes = curve.groupby("n")["value"]
            centre = curve["population"].fillna(sizes.transform("mean"))
            # A value that is no number must spoil its size, where a mean would skip it.
            squares = ((curve["value"] - centre) ** 2).fillna(np.inf)
            errors = squares.groupby(curve["n"]).mean() ** 0.5
            rate = fit_rate(errors.index, errors)
            exponents.append(rate.exponent)
            is_enough = len(errors) >= LEAST_SIZES and sizes.size().min() >= LEAST_RUNS
            is_clear = rate.high < SLOWEST_RATE or rate.low > SLOWEST_RATE
            parts.append(rate.exponent < SLOWEST_RATE if is_enough and is_clear else None)
    powers = span(-pd.Series(exponents, dtype=float))
    return Judgement(
        verdict_of(parts),
        f"The error is of order 1/n^r, r = {powers}; surely r > {-SLOWEST_RATE:g} on "
        f"{parts.count(True)} of {len(parts)} curves",
    )
