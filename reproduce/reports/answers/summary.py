"""The claims and findings of a folder of results, as tables and as one screen."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.paper.ledger import ledger
from kkl.reproduce.reports.answers import sources
from kkl.reproduce.reports.answers.claims import CLAIMS, SHARED_RULES, claims
from kkl.reproduce.reports.answers.findings import findings
from kkl.reproduce.reports.answers.judging import VOCABULARY
from kkl.reproduce.store import Results

TABLES = ("claims", "claim_rules", "findings")
WIDTH = 100


@dataclass(frozen=True)
class Answers:
    """`claims` is empty if the folder has none of their experiments."""

    claims: pd.DataFrame
    findings: pd.DataFrame
    is_quick: bool
    numbers: list[str]  # The ledger's verdicts.

    wording: ClassVar[str] = (
        "The claims are in our words, from the authors' slides and saved results; the final paper "
        "may differ. The like-for-like checks are ours. Each verdict is computed from stored rows."
    )

    @classmethod
    def of(cls, stored: Mapping[str, Results]) -> Self:
        used = [stored[name] for claim in CLAIMS for name in claim.experiments if name in stored]
        is_quick = not all(map(sources.is_at_paper_scale, used))
        numbers = list(ledger(stored).get("verdict", []))
        return cls(claims(stored)[: None if used else 0], findings(stored), is_quick, numbers)

    @property
    def is_empty(self) -> bool:
        return self.claims.empty and self.findings.empty

    @property
    def tally(self) -> str:
        """Such as "Of 13 claims: 10 hold, 3 not run.", with the scale if it is the quick one."""
        counts = self.claims["verdict"].value_counts()
        words = (
            f"{counts[verdict]} {verdict.removesuffix('s') if counts[verdict] > 1 else verdict}"
            for verdict in VOCABULARY
            if verdict in counts
        )
        scale = ", at the quick scale" if self.is_quick else ""
        return f"Of {len(self.claims)} claims{scale}: {', '.join(words)}."

    @property
    def ledger_tally(self) -> str:
        counts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(self.numbers).most_common())
        counts = counts.replace("differs", "different")
        return f"Of {len(self.numbers)} published numbers: {counts}." if self.numbers else ""

    def draw(self, page: Page) -> None:
        """Write `TABLES`, as far as they have rows."""
        if not self.claims.empty:
            page.table("claims", self.claims.drop(columns="rule"), f"{self.tally} {self.wording}")
            page.table("claim_rules", self.claims[["claim", "rule"]], SHARED_RULES)
        if not self.findings.empty:
            page.table("findings", self.findings, "These findings are ours, not the paper's.")

    def screen(self) -> str:
        lines = [] if self.claims.empty else ["", f"Does the paper reproduce? {self.tally}"]
        margin = 4 + max(map(len, VOCABULARY))
        for claim, verdict, evidence in self.claims[["claim", "verdict", "evidence"]].to_numpy():
            lines += _wrapped(f"  {verdict}", claim, margin) + _wrapped("", evidence, margin)
        lines += _wrapped("", self.ledger_tally, 0)
        lines += [] if self.findings.empty else ["", "Beyond the paper"]
        for finding in self.findings["finding"]:
            lines += _wrapped("-", finding, 2)
        return "\n".join(lines)


def _wrapped(label: str, text: str, margin: int) -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=label.ljust(margin), subsequent_indent=" " * margin
    )
