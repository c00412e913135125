"""The largest value of KKL_α. The bounds read it too, so this file imports no torch."""

import math


def kkl_ceiling(alpha: float) -> float:
    """log(1/α), which is infinite at α = 0."""
    return -math.log(alpha) if alpha else math.inf
