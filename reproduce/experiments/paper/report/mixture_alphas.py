"""Figure 9: the fitted W1, which the paper plots, and the fitted W2, which it names, for each α."""

from dataclasses import replace

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import PAGE, SOLID, legend_below, ordered_colours
from kkl.reproduce.experiments.flows.report import curves
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Flows
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    for case in Flows(results).cases:
        metrics = [metric for metric in ("w1_fitted", "w2_fitted") if case.has(metric)]
        alphas = [series for series in case.series if series.is_kkl]
        if not (metrics and alphas):
            continue
        colours = ordered_colours(series.style.label for series in alphas)
        shaded = [
            replace(one, style=replace(one.style, colour=colours[one.style.label], dashes=SOLID))
            for one in alphas
        ]
        figure, grid = panels(len(metrics), width=PAGE, aspect=0.7)
        for axes, metric in zip(grid, metrics, strict=True):
            curves.draw_curves(axes, replace(case, series=shaded), "step", metric)
        legend_below(figure)
        caption = f"KKL for each α on {case.title}. The paper plots the fitted W₁ and calls it W₂."
        page.figure("alphas", figure, f"{caption} {curves.CAPTION}")
    generic.draw(results, page)
