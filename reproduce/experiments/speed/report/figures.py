"""The speed benchmark's figures: each case's ratio, and the growth with n."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import INK, PAGE, REFERENCE, legend_below, method_style, plain
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.drawing.ticks import plain_ticks

_FASTER, _SLOWER = method_style("kkl").colour, method_style("mmd").colour
_TIE = 1.05
# A rival whose gradient errs by more is not doing the same job.
_NOTABLE_ERROR = 1e-3


def ratio_figure(raced: pd.DataFrame) -> Figure:
    """A bar for each case, from equal time, with its ratio and its rival in a column beside it."""
    lines: list[pd.Series | str] = []
    groups = raced["group"].astype(object).fillna("All cases")
    for group, members in raced.groupby(groups, sort=False):
        lines += [str(group), *(row for _, row in members.iterrows())]
    figure, (axes,) = panels(width=PAGE, aspect=0.1 + 0.021 * len(lines))
    for place, line in enumerate(lines):
        if isinstance(line, str):
            axes.axhspan(place - 0.4, place + 0.4, color="#f0f0f0", linewidth=0)
        else:
            _draw_case(axes, place, line)
    titles = [plain(line if isinstance(line, str) else line["title"]) for line in lines]
    axes.set_yticks(range(len(lines)), titles)
    for label, line in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("bold" if isinstance(line, str) else "normal")
    axes.axvline(1, color=INK, linewidth=0.8)
    ratios = raced["speedup"]
    axes.set(xscale="log", xlim=(min(ratios.min(), 1) / 1.5, max(ratios.max(), 1) * 1.5))
    axes.set(xlabel="the rival's time ÷ ours", ylim=(len(lines) - 0.4, -0.6))
    plain_ticks(axes.xaxis)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
    return figure


def _draw_case(axes: Axes, place: int, case: pd.Series) -> None:
    ratio = case["speedup"]
    colour, word = (_FASTER, "faster") if ratio >= 1 else (_SLOWER, "slower")
    factor = max(ratio, 1 / ratio)
    verdict, than = f"{format_number(factor, 2)}× {word}", "than"
    if factor <= _TIE:
        colour, verdict, than = REFERENCE, "as fast", "as"
    axes.barh(place, ratio - 1, 0.7, left=1, color=colour)
    rival, error = f"{than} {case['rival_name']}", case["rival_gradient_error"]
    if case["gradient_error"] < _NOTABLE_ERROR < error:
        rival += f", which errs by {error:.1%}" if error < 1 else ", whose gradient fails"
    for text, offset, side, ink in ((verdict, 52, "right", colour), (rival, 55, "left", INK)):
        where = (1, place), (offset, 0), axes.get_yaxis_transform(), "offset points"
        axes.annotate(plain(text), *where, ha=side, va="center", color=ink, fontsize=7)


def scaling_figure(sized: pd.DataFrame) -> Figure:
    figure, both = panels(2, aspect=0.65)
    measures = {"seconds": "seconds", "process_mb": "peak memory, MB"}
    for axes, (column, label) in zip(both, measures.items(), strict=True):
        axes.set_prop_cycle(color=[REFERENCE, "#D55E00", "#E69F00", "#009E73", "#CC79A7"])
        for (series, name), curve in sized.sort_values("n").groupby(["series", "name"], sort=False):
            title = f"{name}, {series}" if sized["series"].nunique() > 1 else str(name)
            colour = _FASTER if curve["ours"].all() else None
            axes.plot(curve["n"], curve[column], "o-", color=colour, label=plain(title))
        axes.set(xscale="log", yscale="log", xlabel="points in each cloud", ylabel=label)
        plain_ticks(axes.yaxis)
    legend_below(figure)
    return figure
