"""Where each seed's flow on the rings ends, beside the authors' one run."""

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.paper.report import final_scores
from kkl.reproduce.store import Results

CAPTION = (
    "Where the flow to the rings ends from each seed's source points. Plain KKL uses SciPy's "
    "L-BFGS-B as published, and the authors ran it once. A run that ends as far away as a true "
    "sample has stalled."
)


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    generic.draw_summary(flows, page)
    for case in flows.cases:
        final_scores.draw_finals(flows, case, page, "seeds", CAPTION)
    final_scores.draw_particles_and_settings(flows, page)
