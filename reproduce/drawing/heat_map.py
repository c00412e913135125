"""A table of numbers as coloured squares."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from kkl.reproduce.drawing.style import INK

_LUMINANCE = (0.2126, 0.7152, 0.0722)


def draw_heat_map(
    axes: Axes, values: pd.DataFrame, texts: pd.DataFrame, colours: str, scale: Normalize
) -> None:
    """Each of `texts` on the colour of its value. Values beyond the scale take its ends."""
    clipped = values.clip(scale.vmin, scale.vmax).to_numpy(float)
    shades = matplotlib.colormaps[colours].with_extremes(bad="white")(scale(clipped))
    axes.imshow(shades, aspect="auto")
    axes.set_xticks(range(values.shape[1]), values.columns)
    axes.set_yticks(range(values.shape[0]), values.index)
    axes.grid(visible=False)
    for (row, column), text in np.ndenumerate(texts.to_numpy(object)):
        ink = "white" if shades[row, column, :3] @ _LUMINANCE < 0.5 else INK
        axes.text(column, row, text, ha="center", va="center", color=ink, size=7)
