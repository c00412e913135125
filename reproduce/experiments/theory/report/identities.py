"""The report of the closed form, its gradient and its monotonicity in α."""

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows
from kkl.reproduce.experiments.theory.report.bound_checks import count_verdicts
from kkl.reproduce.experiments.theory.verdicts import UNDECIDED
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    rows = finished_rows(results, "check", page)
    if rows.empty:
        return
    table = pd.DataFrame(
        {
            "check": check,
            "kernel": str(kernel).replace("_", " "),
            "cases": len(cases),
            "worst error": cases.loc[cases["verdict"] != UNDECIDED, "measured"].max(),
            "tolerance": cases["bound"].max(),
            "verdicts": count_verdicts(cases),
        }
        for (check, kernel), cases in rows.groupby(["check", "kernel"])
    )
    page.table(
        "summary",
        table,
        f"A case is one α on one of {rows['cell'].nunique()} random pairs of clouds, of up to "
        f"{max(rows['n'].max(), rows['m'].max()):.0f} points in up to "
        f"{rows['dimension'].max():.0f} dimensions. The definition is computed from the "
        "covariance operators themselves. The "
        "closed form's error is its distance from the definition. The gradient's error is its "
        "distance from finite differences of the definition along a random direction, as a share "
        "of its length. For monotonicity, the error is the rise from one α to the next. A case is "
        "undecided, and has no part in the worst error, where the reference is too coarse to tell.",
        main=True,
    )
