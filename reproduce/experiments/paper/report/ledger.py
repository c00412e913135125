"""The ledger of published against reproduced numbers, over all the experiments of a folder."""

from collections.abc import Mapping

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.paper.ledger import (
    DIFFERS,
    NOT_RUN,
    QUALITATIVE,
    REPRODUCED,
    RULES,
    ledger,
)
from kkl.reproduce.store import Results

TABLES = ("verdicts", "ledger", "ledger_notes")


def draw(stored: Mapping[str, Results], page: Page) -> None:
    claims = ledger(stored)
    if claims.empty:
        return
    verdicts = [REPRODUCED, QUALITATIVE, DIFFERS]
    caption = "Verdicts on the published numbers."
    if (claims["verdict"] == NOT_RUN).any():
        verdicts.append(NOT_RUN)
        caption += " Not run: these results lack the paper's sizes, runs or settings (scale=paper)."
    counts = pd.crosstab(claims["experiment"], claims["verdict"])
    counts = counts.reindex(claims["experiment"].unique(), columns=verdicts, fill_value=0)
    page.table("verdicts", counts.reset_index(), caption, main=True)

    # Sources and explanations are long and shared, so the table refers to them by number.
    notes = [*claims["source"].unique(), *filter(None, claims["why"].unique())]
    number = {text: f"[{position}]" for position, text in enumerate(notes, start=1)}
    cited = (claims["source"].map(number) + claims["why"].map(number).fillna("")).rename("notes")
    page.table(
        "ledger",
        claims.drop(columns=["source", "why"]).join(cited),
        f"Published against reproduced numbers. The uncertainty is the standard error of ours "
        f"over its runs. {RULES}",
    )
    page.table(
        "ledger_notes",
        pd.DataFrame({"note": number.values(), "text": number.keys()}),
        "The ledger's sources, and why numbers differ.",
    )
