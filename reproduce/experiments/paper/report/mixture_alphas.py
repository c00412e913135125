"""Figure 9: the fitted W1, which the paper plots, and the fitted W2, which it names, for each α."""

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.experiments.paper.report import final_scores
from kkl.reproduce.scoring.columns import column_label
from kkl.reproduce.store import Results

CAPTION = (
    "KKL's flow for each α. The paper plots the fitted W₁ and calls it W₂. "
    + final_scores.MEANS_CAPTION
)


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    for case in flows.cases:
        metrics = {key: column_label(key) for key in ("w1_fitted", "w2_fitted") if case.has(key)}
        by_label = {one.variant or one.name: one for one in case.series if one.is_kkl}
        if metrics and by_label:
            figure = final_scores.means_figure(flows, by_label, metrics)
            page.figure(f"alphas{flows.suffix(case)}", figure, CAPTION)
    generic.draw_summary(flows, page)
    final_scores.note_shared_laws(flows, page)
    final_scores.draw_particles_and_settings(flows, page)
