"""The paper's claims, each with the rule that turns stored rows into its verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from kkl.reproduce.drawing.style import method_style
from kkl.reproduce.experiments.flows.report.statistics import MARGIN, seeds_needed
from kkl.reproduce.reports.answers import flows, sources, theory
from kkl.reproduce.reports.answers.judging import FAILS, NOT_RUN, UNDECIDED, Judgement
from kkl.reproduce.scoring.significance import LEVEL
from kkl.reproduce.store import Results

COLUMNS = ["claim", "verdict", "evidence", "experiment", "rule"]
SHARED_RULES = (
    "A claim holds if the rows support every part of its rule, and fails if they contradict a "
    "part and support none. It holds partly if they do some of each, and is otherwise undecided. "
    f"Lower means by more than {MARGIN:.0%}, in a signed-rank test at {LEVEL:.0%} over paired "
    f"seeds, or over draws where seeds share their random laws; that takes {seeds_needed(2)} of "
    "them. A run that diverged scores ∞. A failed cell leaves a claim undecided, unless the other "
    "rows refute it. A claim is not run if its results are missing, were made with overrides, or "
    "lack the paper's settings."
)
_EVERY_CASE = (
    "One violated case refutes it. It holds if none is violated, and at most "
    f"{theory.MOST_UNDECIDED:.0%} of the cases that could tell are undecided."
)
_VACUOUS = "A bound is vacuous where it exceeds the largest possible error, which is no support."


@dataclass(frozen=True)
class Statement:
    """A claim of the paper.

    Attributes:
        judge: takes the rows of each of `experiments`.
        aside: more evidence from the leaderboard's rows, which has no part in the verdict.
    """

    text: str
    experiments: tuple[str, ...]
    judge: Callable[..., Judgement]
    rule: str
    aside: Callable[[pd.DataFrame], str] | None = None


def _on_the_rings(rival: str, like_for_like: str) -> list[Statement]:
    name = method_style(rival).label
    return [
        Statement(
            f"On three rings KKL ends closer than {name}, as published",
            ("rings_as_published",),
            partial(flows.rings_as_published, rival),
            f"From the authors' source points and with their settings, {name}'s final W₂ to the "
            f"target points is over {flows.ONE_RUN_MARGIN:.0%} above KKL's at each of their three "
            "α. The evidence gives KKL's worst. Only KKL has L-BFGS there.",
        ),
        Statement(
            f"Like for like, at one bandwidth, KKL still ends closer than {name}",
            (like_for_like,),
            partial(flows.rings_like_for_like, rival),
            "The paper does not make this comparison. With as many evaluations and equally tuned "
            "settings, KKL's final W₂ to the rings is lower. The time has no part in the verdict, "
            "nor have the annealed flows, which shrink the bandwidth as they go.",
            aside=partial(flows.rings_annealed, rival),
        ),
    ]


CLAIMS = (
    Statement(
        "The closed form in Gram matrices equals the definition",
        ("identities",),
        theory.closed_form,
        "On random clouds, kernels and α, the closed form equals the value that the covariance "
        f"operators give. {_EVERY_CASE}",
    ),
    Statement(
        "The gradient has a closed form in Gram matrices too",
        ("identities",),
        theory.gradient,
        "On the same cases the formula, which we derived from the closed form, equals finite "
        f"differences of the definition. {_EVERY_CASE}",
    ),
    Statement(
        "KKL_α is monotone: it falls as α grows",
        ("identities",),
        theory.monotone,
        f"On the same cases the definition falls from each α to the next. {_EVERY_CASE}",
    ),
    Statement(
        "The error of regularising is within the bound in α",
        ("alpha_bound",),
        theory.alpha_bound,
        "Exact errors between laws, and a search for a counter-example, stay below the bound. "
        f"{_EVERY_CASE} {_VACUOUS}",
    ),
    Statement(
        "The error of sampling is within the bound in n",
        ("sample_bound",),
        theory.sample_bound,
        f"The mean error stays below the bound as we read it from the slides. {_EVERY_CASE} "
        f"{_VACUOUS} Gaussian laws lie outside its assumptions, and are not counted.",
    ),
    Statement(
        "The value on samples concentrates as n grows",
        ("concentration_2d", "concentration_10d", "concentration_exponential"),
        theory.concentration,
        "For each pair of laws and each α, the rms distance from the exact value, or from the mean "
        f"where we have none, is fitted by 1/n^r from n = {theory.LEAST_N} on. The 95% interval of "
        f"r lies above {-theory.SLOWEST_RATE:g}, which is half the rate of a mean. A curve takes "
        f"{theory.LEAST_SIZES} sizes and {theory.LEAST_RUNS} runs.",
    ),
    *_on_the_rings("mmd", like_for_like="three_rings"),
    *_on_the_rings("kale", like_for_like="leaderboard"),
    Statement(
        "In the shape transfer KKL nears the spiral, more than KALE does",
        ("heart_to_spiral",),
        flows.shape_transfer,
        "After the published steps, KKL's W₂ to the target points is lower than at the start, and "
        "lower than KALE's. MMD has no part in the verdict: in the authors' saved run it ends "
        "closest.",
    ),
    Statement(
        "The flow ends closest at an intermediate α",
        ("mixture_alphas",),
        flows.effect_of_alpha,
        f"The final W₁ to the target points at the authors' best α, {flows.BEST_ALPHA:g}, is lower "
        f"than at their smallest, {flows.SMALL_ALPHA:g}, and their largest, {flows.LARGE_ALPHA:g}.",
    ),
    Statement(
        "Descent converges, more slowly in more dimensions",
        ("gaussian_descent", "mixture_descent"),
        flows.effect_of_dimension,
        f"On both targets and at each d of {flows.DIMENSIONS}, the final KKL is lower than "
        f"{flows.CONVERGED:g} of the first, and lower than at the next d.",
    ),
)


def claims(stored: Mapping[str, Results]) -> pd.DataFrame:
    """A row for every claim, with `COLUMNS`."""
    return pd.DataFrame(
        [(one.text, *judge(one, stored), ", ".join(one.experiments), one.rule) for one in CLAIMS],
        columns=COLUMNS,
    )


def judge(claim: Statement, stored: Mapping[str, Results]) -> Judgement:
    for name in claim.experiments:
        if obstacle := _obstacle(name, stored.get(name)):
            return Judgement(NOT_RUN, obstacle)
    own = [stored[name] for name in claim.experiments]
    try:
        verdict, evidence = claim.judge(*map(_finished, own))
    except KeyError as column:
        verdict, evidence = NOT_RUN, f"The rows have no column {column}"
    if failed := sum(map(sources.failed_cells, own)):
        note = f"Failed cells: {failed:,}"
        return Judgement(
            FAILS if verdict == FAILS else UNDECIDED,
            note if verdict == NOT_RUN else f"{note}. {evidence}",
        )
    leaderboard = stored.get("leaderboard")
    if claim.aside and leaderboard and sources.is_complete(leaderboard):
        evidence += f"; {claim.aside(leaderboard.rows)}"
    return Judgement(verdict, evidence)


def _obstacle(name: str, results: Results | None) -> str:
    if results is None:
        return f"Needs the experiment {name}"
    if sources.overrides(results):
        return f"{name} was run with overrides"
    if sources.has_papers_settings(results):
        return ""
    if sources.is_at_paper_scale(results):
        return f"{name} was run with other settings than the paper's"
    return f"Needs {name} at scale=paper"


def _finished(results: Results) -> pd.DataFrame:
    rows = results.rows
    return rows[rows["status"] != "failed"] if "status" in rows else rows
