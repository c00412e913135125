"""The flow report, and what the importance weights were worth."""

import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report import draw as flows
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    runs = Flows(results)
    if results.rows["cell"].is_unique:  # Final scores alone make no curves.
        flows.draw_summary(runs, page)
    else:
        flows.draw(results, page)
    if runs.rows["effective_sample_size"].notna().any():
        page.table(
            "weights",
            pd.DataFrame(_effective_sizes(runs)),
            "The effective sample size of the importance-weighted points, over seeds. SVGD uses "
            "the exact score and none of these points. Drawing them is not in any method's time.",
            main=True,
        )


def _effective_sizes(runs: Flows) -> list[dict[str, object]]:
    lines: list[dict[str, object]] = []
    for case in runs.cases:
        final = pd.concat([series.final for series in case.series])
        sizes = final.groupby("seed")["effective_sample_size"].first().dropna()
        lines.append(
            {
                "problem": case.settings["problem"],
                "draws": case.settings.get("m"),
                "median effective size": sizes.median(),
                "smallest": sizes.min(),
                "seeds": len(sizes),
            }
        )
    return lines
