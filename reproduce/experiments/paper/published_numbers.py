"""The paper's numbers, read from conf/published.yaml."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, Literal

import yaml

from kkl.reproduce.cells import Config
from kkl.reproduce.config.validation import validate
from kkl.reproduce.experiments.paper.published_settings import has_settings
from kkl.reproduce.scoring.metrics import METRICS

Rule = Literal["monte carlo", "same run", "same run, roughly", "lost laws", "order", "none"]


@dataclass(frozen=True)
class Claim:
    """One published number, the rows that should give it, and the rule that compares them.

    Args:
        column: holds the values, one for each run among the rows that match `where`.
        over: for a ratio, the `where` of its denominator.
        runs: how many are needed.
        runs_per_draw: how many consecutive seeds share one draw of random laws.
        sd: the published standard deviation over the runs.
        rounding: half a unit of the published number's last digit.
        why: the cause of a difference, or under the rule "none" why there is no verdict.
    """

    experiment: str
    quantity: str
    source: str
    published: float
    rule: Rule
    column: str
    where: dict[str, Any] = field(default_factory=dict)
    over: dict[str, Any] = field(default_factory=dict)
    statistic: Literal["mean", "median", "sd"] = "mean"
    runs: int = 1
    runs_per_draw: int = 1
    sd: float | None = None
    rounding: float = 0.0
    why: str = ""


@cache
def _published() -> Any:
    return yaml.safe_load(files("kkl.conf").joinpath("published.yaml").read_text(encoding="utf-8"))


@cache
def published_claims() -> tuple[Claim, ...]:
    """Every number of the file, and the ratios that make up its orders."""
    return tuple(claim for group in _published()["groups"] for claim in _claims_of(group))


def papers_settings(experiment: str) -> Config:
    """The settings behind an experiment's numbers. Empty if the paper gives none."""
    return dict(_published()["settings"].get(experiment, {}))


def _claims_of(group: Config) -> Iterator[Claim]:
    shared = {key: value for key, value in group.items() if key not in ("claims", "order", "sds")}
    claims = [
        validate(Claim, shared | own | {"where": shared.get("where", {}) | own.get("where", {})})
        for own in group["claims"]
    ]
    for claim in claims:
        yield _named(claim)
        if claim.sd is not None:
            yield _named(replace(claim, statistic="sd", published=claim.sd, **group.get("sds", {})))
    if "order" in group:
        for low, high in pairwise(sorted(claims, key=lambda claim: claim.published)):
            ratio = {"published": high.published / low.published, "over": low.where}
            yield _named(replace(high, **{"rule": "order", "why": "", **ratio, **group["order"]}))


def _named(claim: Claim) -> Claim:
    words = {"statistic": claim.statistic, "over": _shown(claim.over), **_shown(claim.where)}
    return replace(claim, quantity=claim.quantity.format(**words))


def _shown(where: Config) -> Config:
    return where | ({"method": where["method"].upper()} if "method" in where else {})


def is_as_published(claim: Claim, config: Config) -> bool:
    """Whether `config` measures the claim, at its settings. Not all of those show in the rows."""
    is_measured = claim.column not in METRICS or claim.column in config.get("metrics", ())
    settings = papers_settings(claim.experiment)
    methods = {where.get("method") for where in (claim.where, claim.over or claim.where)}
    return is_measured and all(has_settings(config, settings, method) for method in methods)
