"""What we found beyond the paper. Each sentence is true of its rows, whatever they are."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import pandas as pd

from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.flows.report.ranking import Standings
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.power.report.figures import title
from kkl.reproduce.experiments.power.report.verdicts import LOSES, WINS, wins_and_losses
from kkl.reproduce.experiments.theory.alpha_bound import SMALL_ALPHA
from kkl.reproduce.experiments.theory.report.sample_bound import ASYMPTOTIC
from kkl.reproduce.experiments.theory.verdicts import HOLDS
from kkl.reproduce.reports.answers import sources
from kkl.reproduce.reports.answers.flows import final_scores
from kkl.reproduce.reports.answers.judging import at_least, at_most, rounded, span
from kkl.reproduce.reports.answers.theory import violations
from kkl.reproduce.store import Results

_STALLED = 0.05  # Over twice the W₂ of the authors' one run.
_LEADERS = {"kkl_annealed": "annealed KKL", "mmd_annealed": "annealed MMD", "sinkhorn": "Sinkhorn"}


def _looseness(results: Results) -> str:
    held = results.rows[results.rows["verdict"] == HOLDS]
    least = at_least(1 / held["ratio"].max())
    sentence = f"Where the bound in n says anything, it is at least {least} times the error"
    return "" if held.empty or len(violations(results.rows)) else sentence


def _error_law(results: Results) -> str:
    rows = results.rows[results.rows["n"] >= ASYMPTOTIC]
    ratios = (rows["measured"] / rows["predicted"]).dropna()
    sentence = (
        f"From n = {format_number(ASYMPTOTIC)} the mean error is {span(ratios, 3)} times our exact "
        f"law's ({rows['runs'].min():,.0f} runs each)"
    )
    return "" if ratios.empty else sentence


def _sharp_bound(results: Results) -> str:
    rows = results.rows.dropna(subset=["sharp_bound", "bound"])
    if broken := (rows["measured"] - rows["measured_error"] > rows["sharp_bound"]).sum():
        return f"Our own bound in α is violated in {broken:,} of {len(rows):,} cases"
    # The search looks for the few pairs on which the paper's bound is tight.
    small = rows[(rows["alpha"] <= SMALL_ALPHA) & (rows["pair"] != "search")]
    ours, papers = (small[name] / small["measured"] for name in ("sharp_bound", "bound"))
    sentence = (
        f"For α ≤ {SMALL_ALPHA:g} our own bound is at most {at_most(ours.max(), 3)} times the "
        f"error, the paper's {span(papers)} times"
    )
    return "" if small.empty else sentence


def _stalls(results: Results) -> str:
    theirs, ours = (
        final_scores(results.rows, "w2_fitted", method=name) for name in ("kkl", "kkl_our_lbfgs")
    )
    sentence = (
        f"On the rings, {(theirs > _STALLED).sum()} of {len(theirs)} seeds stall above W₂ "
        f"{_STALLED:g} with the paper's optimiser, and {(ours > _STALLED).sum()} with ours"
    )
    return sentence if len(theirs) == len(ours) > 0 else ""


def _leaderboard(results: Results) -> str:
    standings = [Standings.final(case) for case in Flows(results).cases]
    first = [series.method for one in standings for series in one.ranked if one.group(series) == 1]
    counts = ", ".join(f"{label} on {first.count(name)}" for name, label in _LEADERS.items())
    return f"Of {len(standings)} flow problems, the top rank has {counts}" if first else ""


def _power(results: Results) -> str:
    duels = wins_and_losses(results.rows).query("rival == 'mmd'")
    won, lost = (duels[duels["verdict"] == verdict] for verdict in (WINS, LOSES))
    sentence = (
        f"As a test KKL beats MMD on {len(won)} of {len(duels)} differences, loses on {len(lost)}"
    )
    if won.empty:
        return "" if duels.empty else sentence
    best = won.iloc[(won["power"] - won["rival_power"]).argmax()]
    powers = f"{best['power']:.0%} against {best['rival_power']:.0%}"
    return f"{sentence} ({title(best['scenario'])}: {powers})"


def _speed(results: Results) -> str:
    rows = results.rows.dropna(subset="speedup")
    rows = rows[rows["threads"] == rows.groupby("case")["threads"].transform("min")]
    raced = rows.loc[rows["contender"].str.startswith("textbook"), "case"]
    ratios = rows.loc[rows["ours"].astype(bool) & rows["case"].isin(raced), "speedup"]
    sentence = (
        f"In {len(ratios)} cases our KKL is {span(ratios)} times as fast as the paper's formula in "
        f"torch (median {rounded(ratios.median())})"
    )
    return "" if ratios.empty else sentence


# Each with its experiment, and whether the quick scale is enough for it.
_FINDINGS: tuple[tuple[str, Callable[[Results], str], bool], ...] = (
    ("sample_bound", _looseness, True),
    ("sample_bound", _error_law, True),
    ("alpha_bound", _sharp_bound, True),
    ("rings_seeds", _stalls, False),
    ("leaderboard", _leaderboard, False),
    ("power", _power, False),
    ("speed", _speed, False),
)


def findings(stored: Mapping[str, Results]) -> pd.DataFrame:
    """A row for each finding whose experiment is there, with no override and no failed cell."""
    lines = []
    for name, describe, may_be_quick in _FINDINGS:
        results = stored.get(name)
        if results and sources.is_complete(results, may_be_quick):
            with suppress(KeyError):  # Rows of an earlier release may lack a column.
                lines.append((describe(results), name))
    return pd.DataFrame([line for line in lines if line[0]], columns=["finding", "experiment"])
