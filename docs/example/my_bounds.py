"""Conjectured bounds of one's own. docs/use/checking-bounds.md puts them to the test."""

import math


def logarithmic(alpha, chi_squared):
    """On KKL − KKL_α. It lies below both α χ² and log(1 + α (1/μ − 1))."""
    return math.log1p(alpha * chi_squared)


def root_n(n, m):
    """On the sampling error: the rate alone, whatever the laws."""
    return math.sqrt(1 / n + 1 / m)
