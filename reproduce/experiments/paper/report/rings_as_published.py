"""Figure 2 in the paper's time T, which counts hundredths of each method's own budget."""

from dataclasses import replace

import numpy as np

from kkl.reproduce.drawing.animation import animate
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.snapshots import snapshot_figure
from kkl.reproduce.drawing.style import PAGE, legend_below
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.curves import draw_curves
from kkl.reproduce.experiments.flows.report.series import Case, Flows, Series
from kkl.reproduce.experiments.flows.report.tables import settings_table
from kkl.reproduce.store import Results

PANELS = (0, 2, 30, 60, 100)
FIGURE_ALPHA = 0.01


def draw(results: Results, page: Page) -> None:
    flows = Flows(results)
    page.text(
        "As published, this is not like for like: optimisers, bandwidths and budgets differ, and "
        "there is one seed. The experiment three_rings is the fair comparison."
    )
    generic.draw_summary(flows, page)
    for case in flows.cases:
        suffix = f"_{case.title}" if len(flows.cases) > 1 else ""
        alphas = [series for series in case.series if _is_published_kkl(series)]
        middle = [series for series in alphas if series.settings.get("alpha") == FIGURE_ALPHA]
        others = [series for series in case.series if not _is_published_kkl(series)]
        methods = replace(case, series=[*(middle or alphas), *others])
        _draw_panels(flows, methods, page, f"snapshots{suffix}")
        if len(alphas) > 1:
            _draw_panels(flows, replace(case, series=alphas), page, f"alphas{suffix}")
        _draw_curves(flows, case, page, f"curves{suffix}")
        if found := generic.find_scene(flows, methods):
            caption = "Each method over its own budget. Later steps pass faster."
            page.animation(f"animation{suffix}", animate(found[0]), caption)
    page.table("settings", settings_table(flows), "Each method's settings, and why it stopped.")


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
        replace(one, rows=one.rows.assign(step=one.rows["step"] / _steps_per_t(flows, one)))
        for one in case.series
        if not one.is_control
    ]
    figure, grid = panels(len(metrics), width=PAGE, aspect=0.7)
    for axes, metric in zip(grid, metrics, strict=True):
        draw_curves(axes, replace(case, series=in_t), "step", metric)
        axes.set_xlabel("T")
    legend_below(figure)
    page.figure(name, figure, "Distances against T, the hundredths of each method's budget.")
