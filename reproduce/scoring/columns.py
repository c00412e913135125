"""The columns of a flow's rows, and how a run that went wrong scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kkl.reproduce.scoring.metrics import METRICS

TRUE_SAMPLE, BEST_POSSIBLE, COLLAPSED = "true_sample", "best_possible", "collapsed"
CONTROLS = (TRUE_SAMPLE, BEST_POSSIBLE, COLLAPSED)
LOST = ("diverged", "failed")
LOST_RULE = "A run that diverged or failed scores ∞"


@dataclass(frozen=True)
class Column:
    """`label` heads tables and axes. By default it is the name."""

    meaning: str
    label: str = ""


COLUMNS = {
    "problem": Column("the problem's name"),
    "method": Column("the method's name, or `true_sample`, `best_possible` or `collapsed`"),
    "display_name": Column("the method's name in tables and figures, if it was given one"),
    "seed": Column("all methods start from the same points for one seed"),
    "n": Column("the number of particles"),
    "m": Column("the number of target points"),
    "dimension": Column("the dimension, for problems that exist in any", "d"),
    "separation": Column("the distance between the modes, in standard deviations"),
    "divergence": Column("the class of the divergence that the method descends"),
    "optimiser": Column("the class of its optimiser"),
    "alpha": Column("KKL's regularisation", "α"),
    "bandwidth": Column("the kernel's bandwidth", "σ"),
    "regularisation": Column("the regularisation of KALE and DrMMD", "λ"),
    "epsilon": Column("Sinkhorn's regularisation", "ε"),
    "replaced": Column("the tuned or published values that an override replaced"),
    "step": Column("the steps taken; step 0 is the source"),
    "evaluations": Column("the gradients evaluated"),
    "seconds": Column("the method's CPU time on one thread, without metrics; wall time on a GPU"),
    "objective": Column("the method's own objective"),
    "gradient_norm": Column("the rms of its velocity"),
    **{name: Column(metric.meaning, metric.label) for name, metric in METRICS.items()},
    "ranked_by": Column("the metric that ranks and tunes, where it is not the first of the run"),
    "final": Column("whether this is the run's last row"),
    "status": Column("`finished`, `diverged`, `skipped` or `failed`"),
    "reason": Column("why the run ended"),
    "note": Column("a caveat that tables and figures repeat"),
    "cell": Column("the run's name in `arrays.npz`"),
    "tuned": Column("on the leaderboard, whether the method ran with its tuned setting"),
    "setting": Column("in tuning, the candidate setting"),
    "version": Column("in tuning, a hash of the method's config"),
    "problem_version": Column("in tuning, a hash of the problem's config"),
    "mean_w2": Column("in tuning, the candidate's mean score over its seeds; ∞ if unusable"),
    "chosen": Column("in tuning, whether the candidate is the best"),
    "edge": Column("in tuning, the parameters in which the best is not flanked, and why"),
    "tried": Column("in `separation`, how many settings the tuning tried"),
    "effective_sample_size": Column("what the weighted points that stand for a density are worth"),
    "score_alpha": Column("in `flow_scaling`, the α of `kkl`"),
    "kkl": Column("in `flow_scaling`, KKL of the final particles to the reference"),
}


def with_columns(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    """`rows` with an empty column for each name that it lacks, as failed or older rows may."""
    return rows.reindex(columns=list(dict.fromkeys([*rows.columns, *names])))


def with_all_columns(rows: pd.DataFrame, *others: str) -> pd.DataFrame:
    """The same, with every column of a flow."""
    return with_columns(rows, *COLUMNS, *others)


def column_label(name: str) -> str:
    label = COLUMNS[name].label if name in COLUMNS else ""
    return label or name.replace("_", " ")


def final_score(value: ArrayLike, status: Any) -> NDArray[np.float64]:
    """The scores of runs that ended at `value` with `status`.

    One that diverged or failed scores infinity, so that it comes last in any ranking and drops
    out of no average.

    >>> final_score([0.1, 0.2, np.nan, np.nan], ["finished", "diverged", "failed", "skipped"])
    array([0.1, inf, inf, nan])
    """
    is_lost = np.isin(np.asarray(status, dtype=object), LOST)
    return np.where(is_lost, np.inf, np.asarray(value, dtype=float))
