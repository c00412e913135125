"""Ticks that read as numbers, where matplotlib would write powers of ten."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

_MOST_TICKS = 6


def plain_ticks(axis: Axis) -> None:
    """Round numbers on a logarithmic axis, as many as there is room for."""
    low, high = axis.get_view_interval()
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for leading in ((1, 1.2, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for tick in np.outer(powers, leading).flat if low <= tick <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    axis.set_major_locator(FixedLocator(ticks, _MOST_TICKS) if len(ticks) > 1 else MaxNLocator(3))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())
