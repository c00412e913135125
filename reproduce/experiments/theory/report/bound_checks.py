"""What the reports of the two bounds share."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import plain
from kkl.reproduce.drawing.tables import MISSING, format_number
from kkl.reproduce.experiments.theory.verdicts import VERDICTS
from kkl.reproduce.scoring.rates import Rate

MEANINGS = (
    "A bound is vacuous where it exceeds the largest possible error, and that is no verification."
)


def pair_panels(
    rows: pd.DataFrame, xlabel: str, ylabel: str
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A figure with a logarithmic panel for each pair, and each panel with its pair's rows."""
    pairs = rows.groupby("pair")
    figure, grid = panels(len(pairs), sharex=True, sharey=True)
    for axes, (name, _) in zip(grid, pairs, strict=True):
        title = plain(str(name).replace("_", " "))
        axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel, title=title)
        axes.label_outer()
    return figure, [(axes, pair) for axes, (_, pair) in zip(grid, pairs, strict=True)]


def count_verdicts(rows: pd.DataFrame) -> str:
    """Such as "holds: 9, vacuous: 3", each `not applicable` with the assumption that fails."""
    counts = []
    for verdict in VERDICTS:
        chosen = rows[rows["verdict"] == verdict]
        if len(chosen):
            reasons = "; ".join(chosen["reason"].unique()) if verdict == "not applicable" else ""
            counts.append(f"{verdict}: {len(chosen)}" + (f" ({reasons})" if reasons else ""))
    return ", ".join(counts)


def state_verdicts(rows: pd.DataFrame, page: Page) -> None:
    factor = rows["bound_factor"].iloc[0]
    bound = "the paper's bound" + (f" times {format_number(factor)}" if factor != 1 else "")
    page.text(f"Verdicts on {bound}, by number of rows. {count_verdicts(rows)}. {MEANINGS}")


def format_rate(rate: Rate) -> str:
    """Such as "−0.52 [−0.55, −0.49]"."""
    if pd.isna(rate.exponent):
        return MISSING
    interval = "" if pd.isna(rate.low) else f" [{rate.low:.2f}, {rate.high:.2f}]"
    return f"{rate.exponent:.2f}{interval}".replace("-", "−")
