"""The report of the tuning: the chosen settings, and how every candidate did."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kkl.reproduce.drawing.method_axes import method_panels
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.style import INK, legend_below, method_order, method_style
from kkl.reproduce.experiments.flows.report.caveats import display_names, notes_sentence
from kkl.reproduce.experiments.leaderboard.chosen import chosen_settings, tried_settings
from kkl.reproduce.scoring.columns import column_label
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    trials = tried_settings(results.rows)
    page.table(
        "tuned",
        chosen_settings(results.rows),
        "The best setting, and its mean W₂ over the tuning seeds; on a mixture above three "
        "dimensions that is the mixture W₂. A setting is unusable if it diverged or failed on a "
        "seed. An edge is a parameter in which the setting lacks a tried neighbour on one side. "
        "Lengths are in the data's units, and in each stage's for an annealed method. A step size "
        "means a fixed step in place of L-BFGS. The version is a hash of the method's config. "
        "Give this table's CSV to the leaderboard as tuned=PATH." + notes_sentence(trials),
        main=True,
    )
    if np.isfinite(trials["mean_w2"]).any():
        page.figure(
            "candidates",
            _candidates(trials),
            "The mean score of every usable setting, on the seeds that it was tried on. A "
            "method whose row is tight needs no tuning." + notes_sentence(trials),
        )


def _candidates(trials: pd.DataFrame) -> Figure:
    methods = sorted(trials["method"].unique(), key=method_order)
    problems = list(trials["problem"].unique())
    titles = [problem.replace("_", " ") for problem in problems]
    names = display_names(trials)
    figure, panels = method_panels(titles, [names[method] for method in methods])
    usable = trials[np.isfinite(trials["mean_w2"])]
    for axes, problem in zip(panels, problems, strict=True):
        for metric in usable.loc[usable["problem"] == problem, "ranked_by"].dropna()[:1]:
            axes.set_xlabel(column_label(metric))
        for (method, by_lbfgs), own in usable[usable["problem"] == problem].groupby(
            ["method", usable["optimiser"].eq("LBFGS")]
        ):
            heights = [methods.index(method)] * len(own)
            colour = method_style(str(method)).colour
            axes.plot(own["mean_w2"], heights, "o" if by_lbfgs else "x", color=colour, alpha=0.6)
    panels[0].plot([], [], "o", color=INK, label="L-BFGS")
    panels[0].plot([], [], "x", color=INK, label="fixed or adaptive step")
    legend_below(figure)
    return figure
