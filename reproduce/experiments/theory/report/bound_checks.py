"""What the reports of the two bounds share."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import INK, plain
from kkl.reproduce.drawing.tables import MISSING, format_number
from kkl.reproduce.experiments.theory.verdicts import (
    HOLDS,
    NOT_APPLICABLE,
    UNDECIDED,
    VERDICTS,
    VIOLATED,
)
from kkl.reproduce.scoring.columns import with_columns
from kkl.reproduce.scoring.rates import Rate

MEANINGS = (
    "A bound is vacuous where it exceeds the largest possible error, and that is no verification."
)
_MARKERS = {HOLDS: "v", VIOLATED: "x"}


def pair_panels(
    rows: pd.DataFrame, xlabel: str, ylabel: str, sharey: bool = True
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A figure with a logarithmic panel for each pair, and each panel with its pair's rows."""
    pairs = rows.groupby("pair", sort=False)
    figure, grid = panels(len(pairs), sharex=True, sharey=sharey)
    for axes, (name, _) in zip(grid, pairs, strict=True):
        axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel, title=pair_label(name))
        axes.label_outer()
        if not sharey:
            axes.tick_params(labelleft=True)
    return figure, [(axes, pair) for axes, (_, pair) in zip(grid, pairs, strict=True)]


def mark_verdicts(axes: Axes, curve: pd.DataFrame, column: str, colour: str) -> None:
    """Mark the bound, drawn against `column`, where it holds and where it is violated."""
    for verdict, marker in _MARKERS.items():
        judged, ink = curve[curve["verdict"] == verdict], "red" if verdict == VIOLATED else colour
        axes.plot(judged[column], judged["bound"], marker, color=ink, markersize=3)


def name_verdicts(axes: Axes, rows: pd.DataFrame) -> None:
    """Put the marks of `mark_verdicts` that occur among `rows` into the legend."""
    for verdict, marker in _MARKERS.items():
        if (rows["verdict"] == verdict).any():
            axes.plot([], [], marker, color="red" if verdict == VIOLATED else INK, label=verdict)


def pair_label(name: object) -> str:
    return plain(str(name).replace("_", " "))


def pair_colours(rows: pd.DataFrame) -> dict[object, str]:
    return {name: f"C{index}" for index, name in enumerate(rows["pair"].unique())}


def count_verdicts(rows: pd.DataFrame) -> str:
    """Such as "holds: 9, vacuous: 3", with the assumptions that fail and the runs that lack."""
    counts = []
    for verdict in VERDICTS:
        chosen = with_columns(rows[rows["verdict"] == verdict], "runs_needed")
        if len(chosen):
            counts.append(f"{verdict}: {len(chosen)}{_remark(verdict, chosen)}")
    return ", ".join(counts)


def _remark(verdict: str, rows: pd.DataFrame) -> str:
    if verdict == NOT_APPLICABLE:
        return f" ({'; '.join(rows['reason'].unique())})"
    if verdict == UNDECIDED and (needed := rows["runs_needed"].max()) > 0:
        return f" (about {format_number(needed)} runs would decide {rows['runs_needed'].count()})"
    return ""


def bound_title(rows: pd.DataFrame) -> str:
    """Such as "the paper's bound" or "my_module.my_bound times 0.1"."""
    first = with_columns(rows, "bound_name").iloc[0]
    name, factor = first["bound_name"], first["bound_factor"]
    papers = pd.isna(name) or name in ("kkl.alpha_bound", "kkl.sample_bound")
    title = "the paper's bound" if papers else str(name)
    return title if factor == 1 else f"{title} times {format_number(factor)}"


def state_verdicts(rows: pd.DataFrame, page: Page) -> None:
    counts = count_verdicts(rows)
    page.text(f"Verdicts on {bound_title(rows)}, by number of rows. {counts}. {MEANINGS}")


def format_rate(rate: Rate) -> str:
    """Such as "−0.52 [−0.55, −0.49]"."""
    if pd.isna(rate.exponent):
        return MISSING
    interval = "" if pd.isna(rate.low) else f" [{rate.low:.2f}, {rate.high:.2f}]"
    return f"{rate.exponent:.2f}{interval}".replace("-", "−")
