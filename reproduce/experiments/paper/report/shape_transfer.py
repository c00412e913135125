"""The shape transfer: the particles, and where each method ends beside the authors' run."""

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.paper.report import final_scores
from kkl.reproduce.store import Results

CAPTION = (
    "Where each seed's run ends. The authors' one run is between other shapes, which come from "
    "images, so only the order of the methods can be compared."
)


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    generic.draw_summary(flows, page)
    for case in flows.cases:
        generic.draw_particles(flows, case, page, flows.suffix(case))
        final_scores.draw_finals(flows, case, page, "finals", CAPTION)
    final_scores.draw_settings(flows, page)
