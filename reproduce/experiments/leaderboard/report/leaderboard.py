"""The leaderboard's report: who wins each problem, by how much, and at what cost."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.experiments.flows.report import curves
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.flows.report.draw import draw_particles
from kkl.reproduce.experiments.flows.report.ranking import (
    Standings,
    controls_sentence,
    ranks_sentence,
)
from kkl.reproduce.experiments.flows.report.series import Case, Flows, describe
from kkl.reproduce.experiments.flows.report.tables import settings_table
from kkl.reproduce.experiments.leaderboard.report.figures import cost_figure, seeds_figure
from kkl.reproduce.experiments.leaderboard.report.overview import (
    duelists,
    head_to_head,
    overview_table,
    with_rank,
    with_spread,
)
from kkl.reproduce.experiments.leaderboard.report.standings import (
    at_equal_time,
    common_time,
    standings_table,
    threshold_of,
)
from kkl.reproduce.store import Results

RULES = (
    "W₂ is measured to an independent reference, and fitted W₂ to the points that the flow saw. "
    "Intervals hold the median with 95% confidence. Stray particles and the error in the modes' "
    "weights are means over seeds. Times are medians, in CPU seconds. The time to the threshold "
    "is that of the checkpoint from which W₂ stays below it."
)


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    if len(flows.cases) == flows.final["problem"].nunique():
        # The sizes make long headers, and the standings' captions give them.
        flows.cases = [
            replace(case, title=case.settings["problem"].replace("_", " ")) for case in flows.cases
        ]
    final = [Standings.final(case) for case in flows.cases]
    timed = [at_equal_time(one) for one in final]
    subject = results.config.get("subject") or flows.final["method"].iloc[0]
    notes = notes_sentence(flows.final)
    _draw_overviews(final, timed, subject, notes, page)
    if any(one.ranked for one in final):
        _draw_figures(final, timed, subject, notes, page)
    page.text(RULES)
    for one, in_time in zip(final, timed, strict=True):
        case = one.case
        threshold = threshold_of(case, results.config.get("thresholds", {}))
        sizes = describe({key: case.settings.get(key) for key in ("n", "m")})
        caption = f"On {case.title} ({sizes}). The threshold is W₂ = {format_number(threshold)}."
        table = standings_table(one, in_time, threshold, flows.metrics)
        page.table(f"standings_{case.title}", table, caption)
    for case in flows.cases:
        draw_particles(flows, case, page, f"_{case.title}")
    caption = "Each method's settings, and why its runs stopped or were skipped (how many)."
    page.table("settings", settings_table(flows), caption)


def _draw_overviews(
    final: Sequence[Standings], timed: Sequence[Standings], subject: str, notes: str, page: Page
) -> None:
    unit = "W₂ ÷ the best possible" if any(one.is_relative for one in final) else "W₂"
    if any(one.metric != "w2" for one in final):
        unit += ", or the mixture W₂ itself, whose best possible is 0"
    rules = f"{ranks_sentence(final)} {controls_sentence([one.case for one in final])}{notes}"
    page.table(
        "overview",
        overview_table(final, with_rank),
        f"At equal evaluations: the median {unit}. Ranks are in brackets. {rules}",
        main=True,
    )
    pairs = zip(final, timed, strict=True)
    if duels := [line for pair in pairs if (line := head_to_head(*pair, subject))]:
        page.table(
            "verdicts",
            pd.DataFrame(duels),
            "One method against the best flow of another divergence, from the same points. "
            "Scores and tests are those of the overview, so a narrow lead is undecided even on "
            "every seed.",
            main=True,
        )
    times = (f"{one.case.title} {format_number(common_time(one), digits=2)}" for one in final)
    page.table(
        "equal_time",
        overview_table(timed, with_rank),
        f"At equal time: the median {unit}. Each run is scored at its last checkpoint within the "
        f"time that half of the methods need (in CPU seconds: {', '.join(times)}), even if that "
        f"cuts its schedule short. {ranks_sentence(timed)}{notes}",
    )
    page.table(
        "compact",
        overview_table(final, with_spread),
        f"The median {unit}, ± half the interquartile range over seeds. No method beats those in "
        f"bold. {rules}",
    )


def _draw_figures(
    final: Sequence[Standings], timed: Sequence[Standings], subject: str, notes: str, page: Page
) -> None:
    caption = "The final score of every seed, and the median. The best group is shaded."
    page.figure("seeds", seeds_figure(final), caption + notes)
    caption = (
        "The median final score against the median time of a run. Each method on the line "
        "beats the faster ones on it. Only those and the subject are named."
    )
    page.figure("cost", cost_figure(final, subject), caption + notes)
    for effort, standings in (("evaluations", final), ("seconds", timed)):
        cases = [_duel(one, subject) for one in standings]
        figure = curves.case_figure(cases, effort, "w2")
        caption = f"One method and its best rival at equal {effort}. {curves.CAPTION}{notes}"
        page.figure(f"curves_{effort}", figure, caption)


def _duel(standings: Standings, subject: str) -> Case:
    """The case with two flows and the controls, as a panel has room for no more."""
    case = standings.case
    shown = duelists(standings, subject) or standings.order[:2]
    controls = [one for one in case.series if one.is_control and id(one) not in map(id, shown)]
    return replace(case, series=[*shown, *controls])
