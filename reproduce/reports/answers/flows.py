"""Verdicts on the paper's flows: the rings, the shapes, and the effects of α and dimension."""

from itertools import pairwise

import pandas as pd

from kkl.reproduce.experiments.flows.report.statistics import seeds_needed
from kkl.reproduce.reports.answers.judging import Judgement, Part, is_lower, rounded, verdict_of
from kkl.reproduce.scoring.columns import final_score, with_all_columns

# With one run there is no test, and a smaller lead may be a matter of rounding.
ONE_RUN_MARGIN = 0.1
RINGS_ALPHAS = (0.001, 0.01, 0.1)
SMALL_ALPHA, BEST_ALPHA, LARGE_ALPHA = 1e-4, 0.1, 0.5
DIMENSIONS = (2, 5, 20)
CONVERGED = 0.1  # of the objective at the start


def final_scores(rows: pd.DataFrame, column: str, **where: object) -> "pd.Series[float]":
    """By seed, or by draw where runs share their random laws and so are not independent."""
    final = with_all_columns(rows).drop_duplicates("cell", keep="last")
    for name, value in where.items():
        final = final[final[name] == value]
    scores = pd.Series(final_score(final[column], final["status"]), final.index)
    return scores.groupby(final["draw" if "draw" in rows else "seed"]).mean()


def rings_as_published(rival: str, rows: pd.DataFrame) -> Judgement:
    ours = [final_scores(rows, "w2_fitted", method="kkl", alpha=a).median() for a in RINGS_ALPHAS]
    theirs = final_scores(rows, "w2_fitted", method=rival).median()

    def is_ahead(score: float) -> Part:
        gaps = theirs > (1 + ONE_RUN_MARGIN) * score, score > (1 + ONE_RUN_MARGIN) * theirs
        return bool(gaps[0]) if any(gaps) else None

    return Judgement(
        verdict_of(map(is_ahead, ours)),
        f"W₂ {rounded(max(ours))} against {rounded(theirs)}, in one run with unlike optimisers",
    )


def rings_like_for_like(rival: str, rows: pd.DataFrame) -> Judgement:
    ours, theirs = (_on_rings(rows, method) for method in ("kkl", rival))
    cost = _on_rings(rows, "kkl", "seconds") / _on_rings(rows, rival, "seconds")
    return Judgement(
        verdict_of([is_lower(ours, theirs)]),
        f"W₂ {_medians(ours, theirs, joined_by=' against ')}, in {_medians(cost)}× the time"
        f"{_over(ours)}",
    )


def rings_annealed(rival: str, leaderboard: pd.DataFrame) -> str:
    ours, theirs = (_on_rings(leaderboard, f"{method}_annealed") for method in ("kkl", rival))
    return f"annealed, {_medians(ours, theirs, joined_by=' against ')}"


def shape_transfer(rows: pd.DataFrame) -> Judgement:
    start = final_scores(_starts(rows), "w2_fitted", method="kkl")
    kkl, kale, mmd = (final_scores(rows, "w2_fitted", method=m) for m in ("kkl", "kale", "mmd"))
    return Judgement(
        verdict_of([is_lower(kkl, start), is_lower(kkl, kale)]),
        f"From W₂ {_medians(start)}: KKL {_medians(kkl)}, KALE {_medians(kale)}, "
        f"MMD {_medians(mmd)}{_over(kkl)}",
    )


def effect_of_alpha(rows: pd.DataFrame) -> Judgement:
    alphas = SMALL_ALPHA, BEST_ALPHA, LARGE_ALPHA
    small, best, large = (final_scores(rows, "w1_fitted", method="kkl", alpha=a) for a in alphas)
    return Judgement(
        verdict_of([is_lower(best, small), is_lower(best, large)]),
        f"W₁ {_medians(small, best, large)} at α = {', '.join(map(rounded, alphas))}{_over(best)}",
    )


def effect_of_dimension(*targets: pd.DataFrame) -> Judgement:
    parts: list[Part] = []
    ends = []
    for rows in targets:
        first, last = (
            [final_scores(part, "objective", method="kkl", dimension=d) for d in DIMENSIONS]
            for part in (_starts(rows), rows)
        )
        parts += [is_lower(end, CONVERGED * start) for start, end in zip(first, last, strict=True)]
        parts += [is_lower(fewer, more) for fewer, more in pairwise(last)]
        ends.append(last)
    pooled = [pd.concat(in_one_dimension) for in_one_dimension in zip(*ends, strict=True)]
    return Judgement(
        verdict_of(parts),
        f"Final KKL {_medians(*pooled)} at d = {', '.join(map(str, DIMENSIONS))}"
        f"{_over(min((last[0] for last in ends), key=len))}; "
        f"{parts.count(True)} of {len(parts)} tests agree",
    )


def _on_rings(rows: pd.DataFrame, method: str, column: str = "w2") -> "pd.Series[float]":
    # An override or an edited method leaves a run without its tuned setting.
    tuned = {"tuned": True} if "tuned" in rows else {}
    return final_scores(rows, column, problem="three_rings", method=method, **tuned)


def _starts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["step"] == 0].assign(status="finished")


def _medians(*scores: "pd.Series[float]", joined_by: str = ", ") -> str:
    return joined_by.join(rounded(one.median()) for one in scores)


def _over(scores: "pd.Series[float]") -> str:
    count, unit = scores.count(), scores.index.name
    lack = f", where a test takes {seeds_needed(2)}" if count < seeds_needed(2) else ""
    return f" ({count} {unit}{'' if count == 1 else 's'}{lack})"
