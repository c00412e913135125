"""The report on a generator of digits, and on where each minibatch loss is least."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.panels import finished_rows, panels
from kkl.reproduce.drawing.style import INK, PAGE, legend_below, method_style, plain
from kkl.reproduce.drawing.tables import Shown, format_number
from kkl.reproduce.store import Results

_CONTROLS = {"shuffled_pixels": "Shuffled pixels", "training_images": "Training images"}
_CREDIT = "The digits are by Alpaydin and Kaynak (1998, CC BY 4.0), as scikit-learn ships them."
_SIDE = 8


def draw(results: Results, page: Page) -> None:
    parts = {part: results.rows[results.rows["part"] == part] for part in ("digits", "means")}
    digits = finished_rows(replace(results, rows=parts["digits"]), "energy", page)
    if not digits.empty:
        digits = digits.sort_values(
            "method", key=lambda names: names.isin(_CONTROLS), kind="stable"
        )
        _scores(digits, page)
        _images(digits[digits["seed"] == digits["seed"].min()], results, page)
    means = finished_rows(replace(results, rows=parts["means"]), "mean", page)
    if not means.empty:
        _means(means, page)


def _label(method: object) -> str:
    return _CONTROLS.get(str(method), method_style(str(method)).label)


def _scores(rows: pd.DataFrame, page: Page) -> None:
    table = [
        {
            "loss": _label(method),
            "variance kept": Shown(share := own["variance_share"].median(), f"{share:.0%}"),
            "its range": "[{:.0%}, {:.0%}]".format(*own["variance_share"].agg(["min", "max"])),
            "energy distance": own["energy"].median(),
            "range": "[{}, {}]".format(*map(format_number, own["energy"].agg(["min", "max"]))),
            "seeds": len(own),
        }
        for method, own in rows.groupby("method", sort=False)
    ]
    first = rows.iloc[0]
    page.table(
        "digits",
        pd.DataFrame(table),
        f"A generator after {first['steps']:,.0f} steps on batches of {first['batch_size']:,.0f}: "
        "medians and ranges over seeds. The variance is a share of the training images', and the "
        "energy distance is to held-out images. Shuffled pixels are noise in which each pixel "
        f"keeps its own law. {_CREDIT}",
        main=True,
    )


def _images(rows: pd.DataFrame, results: Results, page: Page) -> None:
    strips = []
    for cell, method in zip(rows["cell"], rows["method"], strict=True):
        images = results.arrays_of(cell)[method if method in _CONTROLS else "images"]
        framed = np.pad(images.reshape(-1, _SIDE, _SIDE), ((0, 0), (1, 1), (1, 1)))
        strips.append(np.hstack(list(framed)))
    figure, (axes,) = panels(width=PAGE, aspect=0.06 * len(rows))
    axes.imshow(np.vstack(strips), cmap="gray_r", vmin=0, vmax=1, aspect="auto")
    middles = (_SIDE + 2) * (np.arange(len(rows)) + 0.5) - 0.5
    axes.set_yticks(middles, [plain(_label(method)) for method in rows["method"]])
    axes.set(xticks=[], frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)
    page.figure("images", figure, f"The first images of each generator, at one seed. {_CREDIT}")


def _means(rows: pd.DataFrame, page: Page) -> None:
    by_dimension = rows.groupby("dimension")
    figure, grid = panels(len(by_dimension))
    for axes, (dimension, panel) in zip(grid, by_dimension, strict=True):
        axes.axvline(1, color=INK, linewidth=0.6)
        for rank, (method, curve) in enumerate(panel.groupby("method", sort=False)):
            style, least = method_style(str(method)), curve.nsmallest(1, "mean")
            axes.plot(curve["spread"], curve["mean"], **style.line())
            size = 4 + 2.5 * rank  # Several rings may coincide.
            axes.plot(least["spread"], least["mean"], "o", color=style.colour, ms=size, mfc="none")
        axes.set(ymargin=0.1, xlabel="spread s", title=f"d = {dimension:g}")
    grid[0].set_ylabel("mean loss")
    legend_below(figure)
    first = rows.iloc[0]
    setting = (
        f"{first['draws']:,.0f} pairs of batches of {first['batch_size']:,.0f} from s · N(0, I) "
        "and N(0, I). The laws are equal at s = 1"
    )
    page.figure("means", figure, f"The mean loss over {setting}, and a ring marks each least.")
    table = [
        {"loss": _label(method)}
        | {f"d = {d:g}": _least(curve) for d, curve in own.groupby("dimension")}
        for method, own in rows.groupby("method", sort=False)
    ]
    page.table(
        "least",
        pd.DataFrame(table),
        f"The spread s at which the mean loss is least, among {rows['spread'].nunique()} from "
        f"{rows['spread'].min():g} to {rows['spread'].max():g}, over {setting}. A range holds "
        "the spreads whose mean is within two standard errors of the least.",
        main=True,
    )


def _least(curve: pd.DataFrame) -> Shown:
    best = curve.nsmallest(1, "mean").iloc[0]
    tied = curve.loc[curve["mean"] - best["mean"] <= 2 * curve["error"], "spread"]
    ends = dict.fromkeys(f"{end:g}" for end in (tied.min(), tied.max()))
    return Shown(best["spread"], " to ".join(ends))
