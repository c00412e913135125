"""The paper's plot of KKL against the iteration, with one curve for each dimension."""

from kkl.reproduce.cells import class_name
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows, describe
from kkl.reproduce.experiments.paper.report import final_scores
from kkl.reproduce.store import Results

CAPTION = f"KKL along its own flow. {final_scores.MEANS_CAPTION}"


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    # The published method builds its divergence as it starts, so its rows name none.
    published = [
        name
        for name, method in results.config["methods"].items()
        if class_name(method) == "PublishedDescent"
    ]
    varying = flows.varying(flows.case_columns)
    by_label = {
        ", ".join(filter(None, [sizes, one.variant])) or case.title: one
        for case in flows.cases
        for sizes in [describe({name: case.settings.get(name) for name in varying})]
        for one in case.series
        if one.method in published
    }
    if not by_label:
        generic.draw(results, page)
        return
    figure = final_scores.means_figure(flows, by_label, {"objective": "KKL"})
    page.figure("objective", figure, CAPTION)
    generic.draw_summary(flows, page)
    final_scores.note_shared_laws(flows, page)
    final_scores.draw_particles_and_settings(flows, page)
