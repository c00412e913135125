"""The look of every figure: sizes, fonts, and one colour and label for each method."""

import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from kkl.reproduce.scoring.columns import CONTROLS

Value = TypeVar("Value")
Dashes = tuple[float, ...]

# Inches: one column and the full text width of a two-column paper.
COLUMN = 3.4
PAGE = 7.0

INK = "#222222"
REFERENCE = "#6b6b6b"
TARGET = "#c4c4c4"

SOLID: Dashes = ()
DOTTED: Dashes = (1, 1.5)
VARIANT_DASHES: tuple[Dashes, ...] = (
    (4, 1.5),
    (5, 1.2, 1, 1.2),
    (2, 1),
    (7, 2),
    (3, 1, 1, 1, 1, 1),
)

_SETTINGS: dict[str, Any] = {
    "axes.edgecolor": REFERENCE,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    # For lines that are not methods: Paul Tol's muted palette.
    "axes.prop_cycle": "cycler(color=['#332288', '#CC6677', '#44AA99', '#DDCC77', '#882255', "
    "'#88CCEE', '#117733', '#999933', '#AA4499'])",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "figure.dpi": 200,
    "figure.labelsize": 8,
    "figure.titlesize": 9,
    "font.family": "DejaVu Sans",  # Ships with matplotlib, so every machine draws the same.
    "font.size": 8,
    "grid.color": "#ececec",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType. Conferences reject the default, Type 3.
    "text.color": INK,
    "xtick.color": REFERENCE,
    "xtick.labelcolor": INK,
    "xtick.labelsize": 7,
    "ytick.color": REFERENCE,
    "ytick.labelcolor": INK,
    "ytick.labelsize": 7,
}


@dataclass(frozen=True)
class MethodStyle:
    label: str
    colour: str
    marker: str
    dashes: Dashes = SOLID

    def line(self) -> dict[str, Any]:
        """Keyword arguments for `Axes.plot`."""
        return {
            "label": plain(self.label),
            "color": self.colour,
            "linestyle": (0, self.dashes) if self.dashes else "-",
        }


# Okabe and Ito's palette, extended by Paul Tol's muted one. Both are made for colour-blind readers.
_METHODS = {
    "kkl": MethodStyle("KKL", "#0072B2", "o"),
    "kkl_annealed": MethodStyle("KKL, annealed", "#332288", "*"),
    "mmd": MethodStyle("MMD", "#D55E00", "s"),
    "mmd_noise": MethodStyle("MMD with noise", "#E69F00", "D"),
    "svgd": MethodStyle("SVGD", "#009E73", "^"),
    "ksd": MethodStyle("KSD descent", "#44AA99", "<"),
    "kale": MethodStyle("KALE", "#CC79A7", "v"),
    "drmmd": MethodStyle("DrMMD", "#882255", "P"),
    "energy": MethodStyle("Energy distance", "#56B4E9", "X"),
    "sinkhorn": MethodStyle("Sinkhorn", "#999933", "p"),
    "trace": MethodStyle("Trace distance", "#661100", "d"),
    "true_sample": MethodStyle("True sample", REFERENCE, "_", DOTTED),
    "collapsed": MethodStyle("Collapsed", REFERENCE, "_", (5, 1.2, 1, 1.2)),
    "best_possible": MethodStyle("Best possible", INK, "_", (4, 1.5)),
}
_SPARE_COLOURS = ("#000000", "#8C510A", "#117733", "#AA4499", "#CC6677")
_SPARE_MARKERS = ("<", ">", "h", "d")


def house_style() -> AbstractContextManager[None]:
    """Our settings over matplotlib's defaults. The caller's own come back on exit."""
    return matplotlib.style.context(["default", _SETTINGS])


def method_style(name: str) -> MethodStyle:
    """The look of a method. It depends on the name alone, so all figures agree.

    A variant such as `mmd_annealed` has the colour of `mmd` and dashes of its own.
    """
    if name in _METHODS:
        return _METHODS[name]
    families = [known for known in _METHODS if name.startswith(f"{known}_")]
    if families:
        family = max(families, key=len)
        base, variant = _METHODS[family], name.removeprefix(f"{family}_")
        label = f"{base.label}, {variant.replace('_', ' ').replace('lbfgs', 'L-BFGS')}"
        return MethodStyle(label, base.colour, base.marker, _pick(VARIANT_DASHES, variant))
    return MethodStyle(name, _pick(_SPARE_COLOURS, name), _pick(_SPARE_MARKERS, name))


def method_order(name: str) -> tuple[int, str]:
    """A sort key: our methods with their variants, then users' methods, then the controls."""
    families = [known for known in _METHODS if f"{name}_".startswith(f"{known}_")]
    rank = list(_METHODS).index(families[0]) if families else len(_METHODS)
    return (rank + len(_METHODS) if name in CONTROLS else rank, name)


def _pick(choices: tuple[Value, ...], name: str) -> Value:
    # Python's own hash changes from one process to the next.
    return choices[zlib.crc32(name.encode()) % len(choices)]


def ordered_colours(values: Iterable[Value]) -> dict[Value, str]:
    """Colours from dark to light for the distinct values of a parameter, in the order given."""
    distinct = list(dict.fromkeys(values))
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 0.88, len(distinct)))
    return {value: to_hex(shade) for value, shade in zip(distinct, shades, strict=True)}


def plain(text: str) -> str:
    """`text` as matplotlib must be given it to show it letter for letter."""
    # A legend hides labels that begin with an underscore.
    guard = "\N{ZERO WIDTH SPACE}" if text.startswith("_") else ""
    return guard + text.replace("$", r"\$")


def subplots(
    rows: int = 1, columns: int = 1, width: float = COLUMN, aspect: float = 0.75, **sharing: Any
) -> tuple[Figure, NDArray[Any]]:
    """A figure unknown to pyplot, and its 2-D array of axes. `aspect` is one panel's h/w."""
    figure = Figure(figsize=(width, rows * aspect * width / columns), layout="constrained")
    FigureCanvasAgg(figure)
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def step_axis(axes: Axes, last: float) -> None:
    """Steps on a logarithmic x-axis that still shows step 0."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(0, 1.1 * max(last, 1))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def legend_below(figure: Figure) -> None:
    """One legend for all panels, in a strip added under them, in as many columns as fit."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if not entries:
        return
    for lines in range(1, len(entries) + 1):
        legend = figure.legend(
            list(entries.values()),
            list(entries),
            loc="outside lower center",
            ncols=-(-len(entries) // lines),
            columnspacing=1.4,
        )
        extent = legend.get_window_extent()
        if extent.width <= 0.98 * figure.bbox.width or lines == len(entries):
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + extent.height / figure.dpi)
    figure.set_figwidth(max(figure.get_figwidth(), extent.width / figure.dpi))
