"""The leaderboard's statistics: intervals, times to a threshold, and KKL against its rivals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from kkl.reproduce.drawing.tables import MISSING, format_number
from kkl.reproduce.experiments.flows.report.series import FLOOR, Case, Series

LEVEL = 0.05


def median_interval(scores: NDArray[np.float64]) -> tuple[float, float]:
    """The order statistics that hold the median with a probability of at least 95%.

    It assumes nothing about the scores' law. Below six scores there is no such interval: NaN.
    """
    outside = int(stats.binom.ppf(LEVEL / 2, len(scores), 0.5))
    if outside == 0:
        return math.nan, math.nan
    ordered = np.sort(scores)
    return float(ordered[outside - 1]), float(ordered[-outside])


def format_interval(scores: NDArray[np.float64]) -> str:
    low, high = median_interval(scores)
    return MISSING if math.isnan(low) else f"[{format_number(low)}, {format_number(high)}]"


def threshold_of(case: Case, given: Mapping[str, float]) -> float:
    """The W2 that runs are timed to: the one given, or else that of the worst true sample."""
    floors = [series.scores("w2").max() for series in case.series if series.method == FLOOR]
    return given.get(case.settings["problem"], floors[0] if floors else math.nan)


def seconds_to(series: Series, threshold: float) -> NDArray[np.float64]:
    """For each run, the time of the checkpoint from which W2 stays at or below `threshold`.

    Passing through does not count, and a run that ends above it takes infinitely long.
    """
    times = []
    for _, run in series.rows.groupby("cell"):
        stays = (run["w2"] <= threshold)[::-1].cummin()
        times.append(run["seconds"][stays[::-1]].min() if stays.any() else math.inf)
    return np.array(times)


def w2_at(series: Series, seconds: float) -> NDArray[np.float64]:
    """Each run's W2 at its last checkpoint within `seconds`; infinite if it has none."""
    rows = series.rows
    within = rows[rows["seconds"] <= seconds].groupby("cell")["w2"].last()
    return within.reindex(series.final["cell"], fill_value=math.inf).to_numpy(float)


def duel(case: Case) -> dict[str, Any] | None:
    """The best KKL flow against the best other one, seed by seed, with a two-sided sign test."""
    ranked = sorted(
        (series for series in case.series if series.method != FLOOR and not series.unfinished),
        key=lambda series: float(np.median(series.scores("w2"))),
    )
    ours = next((series for series in ranked if series.is_kkl), None)
    rival = next((series for series in ranked if not series.is_kkl), None)
    if ours is None or rival is None:
        return None
    mine, theirs = (pd.Series(one.scores("w2"), one.final["seed"]) for one in (ours, rival))
    gaps = (mine - theirs).dropna()
    won, lost = int((gaps < 0).sum()), int((gaps > 0).sum())
    p = stats.binomtest(won, won + lost).pvalue if won + lost else 1.0
    seconds = rival.final["seconds"].median()
    return {
        "problem": case.title,
        "best KKL": marked(ours.style.label, ours),
        "its W₂": mine.median(),
        "best rival": marked(rival.style.label, rival),
        "rival's W₂": theirs.median(),
        "seeds won": f"{won} of {len(gaps)}",
        "p": p,
        "verdict": "undecided" if p > LEVEL else "KKL wins" if won > lost else "KKL loses",
        "time, KKL ÷ rival": ours.final["seconds"].median() / seconds,
        "KKL's W₂ at equal time": np.median(w2_at(ours, seconds)),
    }


def marked(label: str, series: Series) -> str:
    """`label`, with a mark if the series ran without its tuned setting."""
    ran = series.method != FLOOR and (series.final["status"] != "skipped").any()
    return f"{label}, untuned" if ran and not series.settings.get("tuned", True) else label
