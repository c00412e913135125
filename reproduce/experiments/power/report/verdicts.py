"""What the rows support: rates with intervals, wins and losses, and agreement with hyppo."""

import math
from typing import NamedTuple

import pandas as pd
from scipy import stats

from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.scoring.significance import binomial_interval, holm

OURS = "kkl"
WINS, TIES, LOSES = "wins", "ties", "loses"
#: The columns that name the samples, of which each method tests the same.
POINT = ["study", "scenario", "n", "dimension"]
_RUN = ["study", "scenario", "method"]
# A check of our own code fails only beyond this chance, as many are made on every run.
_ALARM = 1e-3


class Agreement(NamedTuple):
    """`gap` is the rms difference of two lists of p-values, over what chance would give."""

    gap: float
    agree: bool


def complete(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of each method that finished all its runs on a scenario. Any others are biased."""
    rows = with_columns(rows, *POINT, "seed", "pvalue", "rejected")
    finished = rows["rejected"].notna().groupby([rows[key] for key in _RUN]).transform("all")
    return rows[finished.astype(bool)].astype({"dimension": int, "seed": int})


def rates(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method's share of rejections at each point, with Clopper and Pearson's 95% interval."""
    groups = complete(rows).groupby([*POINT, "method"], sort=False, as_index=False)
    found = groups.agg(rejections=("rejected", "sum"), runs=("rejected", "size"))
    low, high = binomial_interval(found["rejections"], found["runs"])
    return found.assign(rate=found["rejections"] / found["runs"], low=low, high=high)


def wins_and_losses(rows: pd.DataFrame, study: str = "main") -> pd.DataFrame:
    """KKL against each rival, on the same samples.

    Only the runs in which one of the two alone rejects tell them apart. Those get an exact sign
    test (McNemar's), and Holm's rule holds the chance of a false verdict at one point to 5%.

    Args:
        rows: The rows of the experiment `power`.
        study: "main" has each difference once. "size" and "dimension" have the curves.

    Returns:
        A row for each `scenario`, `n`, `dimension` and `rival`, with KKL's `power`, the
        `rival_power`, the sign test's `pvalue` and the `verdict`: KKL "wins", "ties" or "loses".
    """
    found = []
    for point, own in complete(rows[rows["study"] == study]).groupby(POINT, sort=False):
        rejected = own.pivot(index="seed", columns="method", values="rejected")
        rivals = [name for name in own["method"].unique() if name != OURS and OURS in rejected]
        pvalues = {rival: _sign_test(rejected[OURS] - rejected[rival]) for rival in rivals}
        decided = holm(pvalues)
        for rival in rivals:
            power, other = rejected[OURS].mean(), rejected[rival].mean()
            verdict = TIES if rival not in decided else WINS if power > other else LOSES
            found.append((*point, rival, power, other, pvalues[rival], verdict))
    return pd.DataFrame(
        found, columns=[*POINT, "rival", "power", "rival_power", "pvalue", "verdict"]
    )


def _sign_test(differences: "pd.Series[float]") -> float:
    ahead, behind = int((differences > 0).sum()), int((differences < 0).sum())
    return float(stats.binomtest(ahead, ahead + behind).pvalue) if ahead + behind else 1.0


def level_holds(nulls: pd.DataFrame, level: float) -> "pd.Series[bool]":
    """For each row of `rates`, whether chance explains its false alarms."""
    chance = stats.binom.sf(nulls["rejections"] - 1, nulls["runs"], level)
    return pd.Series(chance > _ALARM, nulls.index)


def agreement(
    first: "pd.Series[float]", second: "pd.Series[float]", permutations: int
) -> Agreement:
    """Whether two permutation tests estimate the same p-values, each from its own shuffles.

    If they do, the shuffles that reach the observed value fall to either as if dealt at random.
    """
    one, other = (((permutations + 1) * pvalues).round() - 1 for pvalues in (first, second))
    both = one + other
    variances = both * (2 * permutations - both) / (2 * permutations - 1)
    squares = ((one - other) ** 2 / variances)[variances > 0]
    if squares.empty:
        return Agreement(math.nan, True)
    chance = stats.chi2.sf(squares.sum(), len(squares))
    return Agreement(math.sqrt(squares.mean()), bool(chance > _ALARM))
