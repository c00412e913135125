"""The built-in reports: the only ones that stored results may run unasked."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from kkl.reproduce.drawing.page import Page
    from kkl.reproduce.store import Results

Report = Callable[["Results", "Page"], None]

# Each is a module of kkl.reproduce with a function `draw(results, page)`.
REPORTS = {
    "flows": "experiments.flows.report.draw",
    "rows": "reports.rows",
    "leaderboard": "experiments.leaderboard.report.leaderboard",
    "sensitivity": "experiments.leaderboard.report.sensitivity",
    "separation": "experiments.leaderboard.report.separation",
    "tuning": "experiments.leaderboard.report.tuning",
    "coverage": "experiments.coverage.report",
    "generator": "experiments.generator.report",
    "density_target": "experiments.density.report",
    "rings_as_published": "experiments.paper.report.rings_as_published",
    "rings_seeds": "experiments.paper.report.rings_seeds",
    "shape_transfer": "experiments.paper.report.shape_transfer",
    "descent_by_dimension": "experiments.paper.report.descent_by_dimension",
    "mixture_alphas": "experiments.paper.report.mixture_alphas",
    "alpha_bound": "experiments.theory.report.alpha_bound",
    "concentration": "experiments.paper.report.concentration",
    "flow_scaling": "experiments.scaling.report",
    "identities": "experiments.theory.report.identities",
    "kernel_limit": "experiments.theory.report.kernel_limit",
    "power": "experiments.power.report.draw",
    "sample_bound": "experiments.theory.report.sample_bound",
    "speed": "experiments.speed.report.draw",
}


def find_report(name: str) -> Report:
    """One of `REPORTS`."""
    return cast(Report, importlib.import_module(f"kkl.reproduce.{REPORTS[name]}").draw)
