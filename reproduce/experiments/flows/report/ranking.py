"""One case's series in their tie groups, and their scores with the digits that they support."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kkl.reproduce.drawing.tables import MISSING, Shown, format_number
from kkl.reproduce.experiments.flows.report import statistics
from kkl.reproduce.experiments.flows.report.series import Case, Series
from kkl.reproduce.scoring.columns import BEST_POSSIBLE, COLLAPSED, LOST_RULE, TRUE_SAMPLE
from kkl.reproduce.scoring.significance import LEVEL

Scores = NDArray[np.float64]

_CONTROLS = {
    TRUE_SAMPLE: "a true sample is as many points drawn from the target itself",
    COLLAPSED: "collapsed puts them on the centres of the modes",
    BEST_POSSIBLE: "the best possible is the least score found for as many points",
}


@dataclass(frozen=True)
class Standings:
    """The series of `case` by the scores that `measure` gives their runs in `metric`.

    Controls have no rank, nor has a series with an unfinished run.
    """

    case: Case
    metric: str
    measure: Callable[[Series], Scores]

    @classmethod
    def final(cls, case: Case, usual_metric: str = "w2") -> Self:
        metric = case.ranking_metric(usual_metric)
        return cls(case, metric, lambda series: series.scores(metric))

    def scores(self, series: Series) -> "pd.Series[float]":
        return series.by_seed(self.measure(series))

    @cached_property
    def ranked(self) -> list[Series]:
        """From the lowest median to the highest."""
        sound = [one for one in self.case.series if not (one.is_control or one.unfinished)]
        scored = [one for one in sound if np.isfinite(one.scores(self.metric)).all()]
        return sorted(scored, key=lambda one: self.scores(one).median())

    @property
    def order(self) -> list[Series]:
        """The ranked series by group and median, then the others."""
        ranked = sorted(self.ranked, key=lambda one: self.group(one) or 0)
        return [*ranked, *(one for one in self.case.series if id(one) not in map(id, ranked))]

    def group(self, series: Series) -> int | None:
        return self._ranking.groups.get(id(series))

    def beats(self, winner: Series, loser: Series) -> bool:
        return (id(winner), id(loser)) in self._ranking.beats

    @property
    def is_relative(self) -> bool:
        """Whether scores are shown as multiples of the best possible, which takes one above 0."""
        best = self.case.control(BEST_POSSIBLE)
        return self.metric == "w2" and best is not None and bool((best.scores("w2") > 0).all())

    def shown(self, series: Series) -> Scores:
        """The scores, each over its own seed's best possible if `is_relative`."""
        scores, best = self.scores(series), self.case.control(BEST_POSSIBLE)
        if self.is_relative and best is not None:
            scores = scores / best.by_seed(best.scores("w2")).reindex(scores.index)
        return np.asarray(scores, dtype=np.float64)

    @cached_property
    def _ranking(self) -> statistics.Ranking:
        return statistics.rank({id(one): self.scores(one) for one in self.ranked})


def shown_median(scores: ArrayLike) -> Shown:
    measured = _measured(scores)
    return _shown(float(np.median(measured)), measured) if len(measured) else Shown(np.nan, MISSING)


def shown_worst(scores: ArrayLike) -> Shown:
    measured = _measured(scores)
    return _shown(measured.max(), measured, 2) if len(measured) else Shown(np.nan, MISSING)


def format_range(scores: ArrayLike, ends: Callable[[Scores], tuple[float, float]]) -> str:
    measured = _measured(scores)
    low, high = ends(measured) if len(measured) else (math.nan, math.nan)
    if math.isnan(low):
        return MISSING
    return f"[{_shown(low, measured, 2).text}, {_shown(high, measured, 2).text}]"


def controls_sentence(cases: Sequence[Case]) -> str:
    present = {series.method for case in cases for series in case.series}
    text = "; ".join(meaning for name, meaning in _CONTROLS.items() if name in present)
    return f"{text.capitalize()}." if text else ""


def ranks_sentence(standings: Sequence[Standings]) -> str:
    """What a rank means, or why there is none."""
    sentences = []
    if any(one.group(series) for one in standings for series in one.ranked):
        sentences.append(
            "Methods of one rank cannot be told apart, and each is more than "
            f"{statistics.MARGIN:.0%} worse than one of the rank before (signed-rank tests paired "
            f"by seed, with Holm's correction at {LEVEL:.0%})."
        )
    short = [len(one.ranked) for one in standings if one.ranked and not one.group(one.ranked[0])]
    if (count := max(short, default=0)) > 1:
        sentences.append(f"Ranking {count} methods takes {statistics.seeds_needed(count)} seeds.")
    return " ".join([*sentences, f"{LOST_RULE}, and a method with an unfinished run has no rank."])


def _measured(scores: ArrayLike) -> Scores:
    values = np.asarray(scores, dtype=float)
    return np.asarray(values[~np.isnan(values)])


def _shown(value: float, scores: Scores, least_digits: int = 1) -> Shown:
    digits = max(statistics.supported_digits(scores), least_digits)
    # Of 147 with one digit, format_number would keep the whole part.
    rounded = float(f"{value:.{digits}g}") if abs(value) >= 10**digits else value
    return Shown(value, format_number(rounded, digits))
