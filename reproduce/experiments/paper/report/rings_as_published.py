"""Figure 2 in the paper's time T, which counts hundredths of each method's own budget."""

from dataclasses import replace

import numpy as np

from kkl.reproduce.drawing.animation import animate
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.snapshots import snapshot_figure
from kkl.reproduce.drawing.style import PAGE, SOLID, legend_below
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.curves import draw_curves
from kkl.reproduce.experiments.flows.report.series import Case, Flows, Series
from kkl.reproduce.experiments.paper.report import final_scores
from kkl.reproduce.experiments.paper.report.beside_published import mark_published
from kkl.reproduce.store import Results

PANELS = (0, 2, 30, 60, 100)
FIGURE_ALPHA = 0.01
RIVALS = ("kale", "mmd")


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    page.text(
        "As published, this is not like for like: optimisers, bandwidths and budgets differ, and "
        "there is one seed. The experiment three_rings is the fair comparison."
    )
    generic.draw_summary(flows, page)
    for case in flows.cases:
        suffix = flows.suffix(case)
        alphas = [series for series in case.series if _is_published_kkl(series)]
        middle = [series for series in alphas if series.settings.get("alpha") == FIGURE_ALPHA]
        others = [series for series in case.series if not _is_published_kkl(series)]
        methods = replace(case, series=[*(middle or alphas), *others])
        _draw_panels(flows, methods, page, f"snapshots{suffix}")
        if len(alphas) > 1:
            _draw_panels(flows, replace(case, series=alphas), page, f"alphas{suffix}")
        rivals = [series for series in others if series.method in RIVALS]
        compared = [*(middle or alphas), *rivals] or others
        _draw_curves(flows, replace(case, series=compared), page, f"curves{suffix}")
        caption = "Where each run ends, and the published value if the run has its settings."
        final_scores.draw_finals(flows, case, page, "finals", caption)
        if found := generic.find_scene(flows, methods):
            caption = "Each method over its own budget. Later steps pass faster."
            page.animation(f"animation{suffix}", animate(found[0]), caption)
    final_scores.draw_settings(flows, page)


def _is_published_kkl(series: Series) -> bool:
    return series.is_kkl and series.settings.get("optimiser") == "PublishedLBFGSB"


def _steps_per_t(flows: Flows, series: Series) -> float:
    config = flows.results.config
    budget = config.get("budgets", {}).get(series.method, config["budget"])
    return float(budget.get("steps") or budget["evaluations"]) / 100


def _draw_panels(flows: Flows, case: Case, page: Page, name: str) -> None:
    found = generic.find_scene(flows, case)
    if found is None:
        return
    scene, units = found[0], {one.style.label: _steps_per_t(flows, one) for one in case.series}
    cut = []
    for whole in scene.trajectories:
        frames = np.unique([whole.frame_at(round(t * units[whole.label])) for t in PANELS])
        cut.append(replace(whole, steps=whole.steps[frames], particles=whole.particles[frames]))
    scene.trajectories = cut
    figure = snapshot_figure(scene, [int(step) for one in cut for step in one.steps])
    caption = (
        "Particles at T = 0, 2, 30, 60 and 100, where T counts hundredths of each method's budget. "
        "A run that stopped early stays where it stopped. The target is grey."
    )
    page.figure(name, figure, caption)


def _draw_curves(flows: Flows, case: Case, page: Page, name: str) -> None:
    metrics = [metric for metric in ("w2_fitted", "energy") if case.has(metric)]
    if not metrics:
        return
    in_t = [
        replace(
            one,
            rows=one.rows.assign(step=one.rows["step"] / _steps_per_t(flows, one)),
            style=replace(one.style, dashes=SOLID) if is_alone else one.style,
        )
        for one in case.series
        if not one.is_control
        for is_alone in [sum(other.method == one.method for other in case.series) == 1]
    ]
    figure, grid = panels(len(metrics), width=PAGE, aspect=0.7)
    for axes, metric in zip(grid, metrics, strict=True):
        draw_curves(axes, replace(case, series=in_t), "step", metric)
        axes.set(xlabel="T", xscale="linear", xlim=(0, 103))
        for one in case.series:
            published = final_scores.published_final(flows, one, metric)
            mark_published(axes, 100, published, one.style.colour)
    legend_below(figure)
    caption = "The methods of the paper's figure against T, the hundredths of each one's budget."
    page.figure(name, figure, caption)
