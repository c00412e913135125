"""The report of the flows' final scores over n and α."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import panels
from kkl.reproduce.drawing.style import MethodStyle, legend_below, plain
from kkl.reproduce.drawing.tables import format_number
from kkl.reproduce.drawing.ticks import plain_ticks
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.flows.report.series import Flows, Series, describe
from kkl.reproduce.experiments.flows.report.statistics import quartiles
from kkl.reproduce.experiments.flows.report.tables import overridden_column
from kkl.reproduce.experiments.theory.report.bound_checks import format_rate
from kkl.reproduce.scoring.columns import LOST_RULE, column_label, final_score
from kkl.reproduce.scoring.rates import fit_rate
from kkl.reproduce.store import Results


@dataclass(frozen=True)
class _Curve:
    """One method with one set of settings on one problem. `runs` has a row for each n and seed."""

    problem: str
    name: str
    style: MethodStyle
    runs: pd.DataFrame
    unfinished: list[str]
    overridden: dict[str, str]


def draw(results: Results, page: Page) -> None:
    alphas = sorted(results.config["score_alphas"])
    scores = {f"kkl {alpha}": f"KKL, α = {format_number(alpha)}" for alpha in alphas}
    flows = Flows(results)
    curves = _curves(flows, alphas)
    page.figure(
        "scaling",
        _figure(curves),
        "The final W₂ to an independent reference of the target, against the number of particles; "
        "lower is better. Points are medians over seeds, set a little apart, and bars span the "
        "quartiles." + notes_sentence(flows.final),
    )
    method = (
        "at the largest n, as a median over seeds, and its exponent in n with a 95% interval, "
        f"fitted to every run. {LOST_RULE} and leaves no exponent."
    )
    others = [name for name in flows.metrics if name != "w2"]
    page.table("summary", _table(curves, {"w2": "W₂"}, others), f"The final W₂ {method}", main=True)
    page.table("kkl", _table(curves, scores), f"The final KKL_α to the reference {method}")


def _curves(flows: Flows, alphas: list[float]) -> list[_Curve]:
    grouped: dict[tuple[str, str], list[Series]] = {}
    for case in flows.cases:
        dimension = describe({"dimension": case.settings.get("dimension")})
        problem = ", ".join(filter(None, [case.settings["problem"], dimension]))
        for series in case.series:
            grouped.setdefault((problem, series.style.label), []).append(series)

    def runs(series: Series) -> pd.DataFrame:
        final, rows = series.final, series.rows
        frame = pd.DataFrame({name: series.scores(name) for name in flows.metrics})
        for alpha in alphas:
            values = rows[rows["score_alpha"] == alpha].set_index("cell")["kkl"]
            frame[f"kkl {alpha}"] = final_score(final["cell"].map(values), final["status"])
        return frame.assign(n=final["n"].to_numpy())

    return [
        _Curve(
            problem,
            by_size[0].name,
            by_size[0].style,
            pd.concat(map(runs, by_size), ignore_index=True),
            [f"{s.unfinished} at n = {s.final['n'].iloc[0]:g}" for s in by_size if s.unfinished],
            overridden_column(flows, by_size[0]),
        )
        for (problem, _), by_size in grouped.items()
    ]


def _figure(curves: list[_Curve]) -> Figure:
    problems = list(dict.fromkeys(curve.problem for curve in curves))
    figure, grid = panels(len(problems), 2)
    for axes, problem in zip(grid, problems, strict=True):
        own = [curve for curve in curves if curve.problem == problem]
        for place, curve in enumerate(own):
            _draw_curve(axes, curve, shift=1.04 ** (place - (len(own) - 1) / 2))
        sizes = sorted({n for curve in own for n in curve.runs["n"]})
        axes.set(xscale="log", yscale="log", xlabel="particles n", ylabel="final W₂")
        axes.set_title(plain(problem.replace("_", " ")))
        axes.set_xticks(sizes, [f"{n:g}" for n in sizes])
        axes.set_xticks([], minor=True)
        plain_ticks(axes.yaxis)
    legend_below(figure)
    return figure


def _draw_curve(axes: Axes, curve: _Curve, shift: float) -> None:
    by_size = curve.runs.groupby("n")["w2"]
    median, style = by_size.median().replace(np.inf, np.nan), curve.style
    sizes = shift * median.index.to_numpy(float)
    look = replace(style, label=curve.name).line()
    axes.plot(sizes, median, marker=style.marker, linewidth=1, **look)
    low, high = np.transpose([quartiles(runs.to_numpy(float)) for _, runs in by_size])
    axes.vlines(sizes, low, high, color=style.colour, linewidth=0.8)


def _table(
    curves: list[_Curve], scores: dict[str, str], others: Sequence[str] = ()
) -> pd.DataFrame:
    """`scores` with their rates, and the metrics `others` without."""
    lines = []
    for curve in curves:
        runs = curve.runs
        largest = runs[runs["n"] == runs["n"].max()]
        line = {"problem": curve.problem, "method": curve.style.label, "n": int(runs["n"].max())}
        for score, name in scores.items():
            line[name] = largest[score].median()
            line[f"rate of {name}"] = format_rate(fit_rate(runs["n"], runs[score]))
        line |= {column_label(name): largest[name].median() for name in others}
        line["unfinished"] = "; ".join(curve.unfinished) or "none"
        lines.append(line | curve.overridden)
    return pd.DataFrame(lines)
