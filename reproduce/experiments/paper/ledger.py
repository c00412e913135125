"""Published numbers against ours. The claims are data in conf/published.yaml, the verdicts code."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
import pandas as pd
import yaml

from kkl.laws import Array
from kkl.reproduce.cells import Config
from kkl.reproduce.config.validation import validate
from kkl.reproduce.experiments.paper.published_settings import has_settings
from kkl.reproduce.scoring.columns import LOST, final_score, with_all_columns
from kkl.reproduce.scoring.metrics import METRICS
from kkl.reproduce.store import Results

REPRODUCED, QUALITATIVE, DIFFERS, NOT_RUN = "reproduced", "qualitative", "differs", "not run"

STANDARD_ERRORS = 3
SAME_RUN_TOLERANCE = {"same run": 0.1, "same run, roughly": 0.25}
LOST_DRAW_FACTOR = 2
RULES = (
    f"Monte Carlo: reproduced within {STANDARD_ERRORS} standard errors of the difference. "
    f"Same run: reproduced within {SAME_RUN_TOLERANCE['same run']:.0%}, or roughly within "
    f"{SAME_RUN_TOLERANCE['same run, roughly']:.0%} of a number with one digit. Where their random "
    f"draw or machine is lost, the verdict is at best qualitative: within a factor of "
    f"{LOST_DRAW_FACTOR} (lost draw), or not above theirs (at most)."
)


@dataclass(frozen=True)
class Claim:
    """One published number, the rows that should give it, and the rule that compares them.

    `statistic` is taken of `column` over the rows that match `where`, one for each of at least
    `runs` runs. "share" counts the runs at or below `threshold`, and "best alpha" is the α with
    the lowest mean. `why` explains a difference, and is shown only if there is one.
    """

    experiment: str
    quantity: str
    source: str
    published: float
    rule: Literal["monte carlo", "same run", "same run, roughly", "lost draw", "at most"]
    column: str
    where: dict[str, Any] = field(default_factory=dict)
    statistic: Literal["mean", "median", "sd", "share", "best alpha"] = "mean"
    runs: int = 1
    sd: float | None = None
    rounding: float = 0.0
    threshold: float = math.nan
    why: str = ""


@cache
def _published() -> Any:
    return yaml.safe_load(files("kkl.conf").joinpath("published.yaml").read_text(encoding="utf-8"))


def published_claims() -> Iterator[Claim]:
    """The file's claims. Each takes what it lacks from its group, and an `sd` is a claim too."""
    for group in _published()["groups"]:
        shared = {key: value for key, value in group.items() if key != "claims"}
        for own in group["claims"]:
            where = shared.get("where", {}) | own.get("where", {})
            claim = validate(Claim, shared | own | {"where": where})
            yield replace(claim, quantity=claim.quantity.format(statistic=claim.statistic, **where))
            if claim.sd is not None:
                quantity = claim.quantity.format(statistic="sd", **where)
                yield replace(claim, quantity=quantity, statistic="sd", published=claim.sd)


def ledger(stored: Mapping[str, Results]) -> pd.DataFrame:
    """One row for each claim about an experiment in `stored`."""
    return pd.DataFrame(
        judge(claim, results.rows if is_as_published(claim, results.config) else None)
        for claim in published_claims()
        if (results := stored.get(claim.experiment))
    )


def is_as_published(claim: Claim, config: Config) -> bool:
    """Whether `config` measures the claim, at its settings. Not all of those show in the rows."""
    is_measured = claim.column not in METRICS or claim.column in config.get("metrics", ())
    settings = _published()["settings"][claim.experiment]
    return is_measured and has_settings(config, settings, claim.where.get("method"))


def judge(claim: Claim, rows: pd.DataFrame | None) -> dict[str, Any]:
    """The ledger's row. Rows of another size or of too few runs get no verdict but "not run"."""
    runs = None if rows is None else _runs(claim, rows)
    if runs is None or runs["seed"].nunique() < claim.runs:
        value, error, verdict = math.nan, math.nan, NOT_RUN
    else:
        value, error = _estimate(claim, runs)
        verdict = _verdict(claim, value, error)
    return {
        "experiment": claim.experiment,
        "quantity": claim.quantity,
        "published": claim.published,
        "reproduced": value,
        "uncertainty": error,
        "runs": 0 if runs is None else runs["seed"].nunique(),
        "rule": claim.rule,
        "verdict": verdict,
        "why": claim.why if verdict == DIFFERS else "",
        "source": claim.source,
    }


def _runs(claim: Claim, rows: pd.DataFrame) -> pd.DataFrame:
    """The matching rows, each with its `value`."""
    table = with_all_columns(rows, claim.column)
    broken = table["status"].isin(LOST)
    ends = broken & ~table["cell"].duplicated(keep="last")
    matches = ends | ~broken
    for column, value in claim.where.items():
        # A broken run never reaches the step or the end that the claim asks for.
        matches &= (table[column] == value) | (ends & (column in ("step", "final")))
    return table.assign(value=final_score(table[claim.column], table["status"]))[matches]


def _estimate(claim: Claim, runs: pd.DataFrame) -> tuple[float, float]:
    """The statistic and its standard error, which one run does not have."""
    if claim.statistic == "best alpha":
        return float(runs.groupby("alpha")["value"].mean().sort_values().index[0]), math.nan
    values = runs["value"].to_numpy()
    statistics: dict[str, Callable[[Array], Array]] = {
        "mean": lambda sample: sample.mean(axis=-1),
        "median": lambda sample: np.median(sample, axis=-1),
        "sd": lambda sample: sample.std(axis=-1, ddof=1),
        "share": lambda sample: (sample <= claim.threshold).mean(axis=-1),
    }
    statistic = statistics[claim.statistic]
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    with np.errstate(invalid="ignore"):
        error = statistic(resamples).std() if len(values) > 1 else math.nan
        return float(statistic(values)), float(error)


def _verdict(claim: Claim, value: float, error: float) -> str:
    gap = abs(value - claim.published)
    if claim.rule == "monte carlo":
        assert claim.sd is not None
        effective_runs = 2 * (claim.runs - 1) if claim.statistic == "sd" else claim.runs
        combined = math.hypot(error, claim.sd / math.sqrt(effective_runs))
        close = math.isfinite(value) and gap <= STANDARD_ERRORS * combined + claim.rounding
        return REPRODUCED if close else DIFFERS
    if claim.rule in SAME_RUN_TOLERANCE:
        return REPRODUCED if gap <= SAME_RUN_TOLERANCE[claim.rule] * claim.published else DIFFERS
    if claim.rule == "at most":
        return QUALITATIVE if value <= claim.published else DIFFERS
    alike = 1 / LOST_DRAW_FACTOR <= value / claim.published <= LOST_DRAW_FACTOR
    return QUALITATIVE if alike else DIFFERS
