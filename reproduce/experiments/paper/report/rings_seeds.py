"""Where each seed's flow on the rings ends, beside the authors' one run."""

import numpy as np

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import REFERENCE, legend_below, subplots
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.paper.ledger import published_claims
from kkl.reproduce.scoring.columns import column_label
from kkl.reproduce.store import Results

NAMES = "Plain KKL uses SciPy's L-BFGS-B as published."


def draw(results: Results, page: Page) -> None:
    authors_run = next(
        claim.published
        for claim in published_claims()
        if claim.experiment == "rings_seeds" and claim.statistic == "median"
    )
    generic.draw(results, page)
    for case in Flows(results).cases:
        if not case.has("w2_fitted"):
            continue
        figure, ((axes,),) = subplots()
        for series in case.series:
            if not series.is_control:
                scores = np.sort(series.scores("w2_fitted"))
                ranks = np.arange(1, len(scores) + 1)
                axes.plot(ranks, scores, marker=series.style.marker, **series.style.line())
        axes.axhline(authors_run, color=REFERENCE, linestyle=":", label="The authors' run")
        axes.set(xlabel="seeds, from best to worst", ylabel=column_label("w2_fitted"), yscale="log")
        axes.locator_params(axis="x", integer=True)
        legend_below(figure)
        page.figure("seeds", figure, f"The final fitted W₂ of each seed on {case.title}. {NAMES}")
