"""The words of a verdict, and the comparisons from which the claims' rules are made."""

from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import pandas as pd

from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.flows.report.statistics import rank

HOLDS, PARTLY, FAILS, UNDECIDED, NOT_RUN = "holds", "partly", "fails", "undecided", "not run"
VOCABULARY = (HOLDS, PARTLY, FAILS, UNDECIDED, NOT_RUN)

Part = bool | None
"""Whether the rows support one part of a claim, contradict it, or cannot tell."""


class Judgement(NamedTuple):
    verdict: str
    evidence: str


def verdict_of(parts: Iterable[Part]) -> str:
    """
    >>> [verdict_of(parts) for parts in ([True], [True, False], [False, None], [True, None], [])]
    ['holds', 'partly', 'fails', 'undecided', 'undecided']
    """
    found = set(parts)
    if False in found:
        return PARTLY if True in found else FAILS
    return HOLDS if found == {True} else UNDECIDED


def is_lower(first: "pd.Series[float]", second: "pd.Series[float]") -> Part:
    """By the paired test that ranks methods in every table. Too few runs cannot tell."""
    first, second = first.dropna().align(second.dropna(), join="inner")
    beats = rank({0: first, 1: second}).beats if len(first) else set()
    return (0, 1) in beats if beats else None


def rounded(value: float, digits: int = 2) -> str:
    """
    >>> [rounded(value) for value in (0.01876, 30830.2, 1123.4)]
    ['0.019', '31,000', '1,100']
    """
    return format_number(float(f"{value:.{digits}g}") if abs(value) >= 10 else value, digits)


def at_most(value: float, digits: int = 2) -> str:
    """Rounded up, so that a sentence which gives it as a limit stays true.

    >>> at_most(1.0107, 3), at_least(18508.4)
    ('1.02', '18,000')
    """
    return _towards(ROUND_CEILING, value, digits)


def at_least(value: float, digits: int = 2) -> str:
    return _towards(ROUND_FLOOR, value, digits)


def _towards(rounding: str, value: float, digits: int) -> str:
    return rounded(float(Context(digits, rounding).create_decimal(str(value))), digits)


def span(values: "pd.Series[float]", digits: int = 2) -> str:
    ends = rounded(values.min(), digits), rounded(values.max(), digits)
    return " to ".join(dict.fromkeys(ends))
