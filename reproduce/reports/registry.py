"""The reports that stored results may name. A stored name never imports anything else."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from kkl.errors import InputError

if TYPE_CHECKING:
    from kkl.reproduce.reports.page import Page
    from kkl.reproduce.store import Results

Report = Callable[["Results", "Page"], None]

# Each is a module of this package with a function `draw(results, page)`.
REPORTS = [
    "flows",
    "rows",
    "leaderboard",
    "sensitivity",
    "tuning",
    "density_target",
    "rings_as_published",
    "rings_seeds",
    "descent_by_dimension",
    "mixture_alphas",
    "alpha_bound",
    "concentration",
    "flow_scaling",
    "kernel_limit",
    "sample_bound",
    "speed",
]


def find_report(name: str) -> Report:
    if name not in REPORTS:
        raise InputError(f"the report must be one of {', '.join(sorted(REPORTS))}, got {name!r}")
    return cast(Report, importlib.import_module(f"kkl.reproduce.reports.{name}").draw)
