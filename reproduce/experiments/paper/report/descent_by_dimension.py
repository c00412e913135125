"""The paper's plot of KKL against the iteration, with one curve for each dimension."""

from dataclasses import replace

from kkl.reproduce.cells import class_name
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import legend_below, ordered_colours, subplots
from kkl.reproduce.experiments.flows.report import curves
from kkl.reproduce.experiments.flows.report import draw as generic
from kkl.reproduce.experiments.flows.report.series import Case, Flows
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    cases = Flows(results).cases
    # The published method builds its divergence as it starts, so its rows name none.
    published = [
        name
        for name, method in results.config["methods"].items()
        if class_name(method) == "PublishedDescent"
    ]
    colours = ordered_colours(case.title for case in cases)
    by_case = [
        replace(one, style=replace(one.style, label=label, colour=colours[case.title]))
        for case in cases
        for one in case.series
        if one.method in published
        for label in [f"{case.title}, {one.variant}" if one.variant else case.title]
    ]
    if by_case:
        figure, ((axes,),) = subplots()
        curves.draw_curves(axes, Case({}, "", by_case), "step", "objective")
        axes.set_ylabel("KKL")
        legend_below(figure)
        page.figure("objective", figure, f"KKL along its own flow. {curves.CAPTION}")
    generic.draw(results, page)
