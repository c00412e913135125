"""The ledger of published against reproduced numbers, over all the experiments of a folder."""

from collections.abc import Mapping

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.paper.ledger import context, ledger
from kkl.reproduce.experiments.paper.rules import (
    DIFFERS,
    INCONCLUSIVE,
    NOT_RUN,
    QUALITATIVE,
    REPRODUCED,
    RULES,
)
from kkl.reproduce.store import Results

TABLES = ("verdicts", "ledger", "ledger_context", "ledger_notes")


def draw(stored: Mapping[str, Results], page: Page) -> None:
    judged, unjudged = ledger(stored), context(stored)
    lines = pd.concat([judged, unjudged])
    if lines.empty:
        return
    # Sources and explanations are long and shared, so the tables refer to them by number.
    notes = [*lines["source"].unique(), *filter(None, lines["why"].unique())]
    number = {text: f"[{position}]" for position, text in enumerate(notes, start=1)}
    if not judged.empty:
        _draw_counts(judged, page)
        page.table(
            "ledger",
            _with_notes(judged, number),
            "Published against reproduced numbers. The uncertainty is the standard error of ours. "
            f"Over draws of random laws, and for ratios, ours is a geometric mean. {RULES}",
        )
    if not unjudged.empty:
        page.table(
            "ledger_context",
            _with_notes(unjudged, number),
            "Published numbers that cannot be compared with ours, and so have no verdict. The "
            "notes say why.",
        )
    page.table(
        "ledger_notes",
        pd.DataFrame({"note": number.values(), "text": number.keys()}),
        "The sources of the published numbers, and why some differ or cannot be compared.",
    )


def _draw_counts(judged: pd.DataFrame, page: Page) -> None:
    verdicts = [REPRODUCED, QUALITATIVE, INCONCLUSIVE, DIFFERS]
    caption = "Verdicts on the published numbers."
    if (judged["verdict"] == NOT_RUN).any():
        verdicts.append(NOT_RUN)
        caption += " Not run: these results lack the paper's sizes, runs or settings (scale=paper)."
    counts = pd.crosstab(judged["experiment"], judged["verdict"])
    counts = counts.reindex(judged["experiment"].unique(), columns=verdicts, fill_value=0)
    page.table("verdicts", counts.reset_index(), caption, main=True)


def _with_notes(lines: pd.DataFrame, number: Mapping[str, str]) -> pd.DataFrame:
    cited = [
        number[source] + number.get(why, "")
        for source, why in zip(lines["source"], lines["why"], strict=True)
    ]
    return lines.drop(columns=["source", "why"]).assign(notes=cited)
