"""A rational logarithm with few poles: log e ≈ c − Σ w_k/(e + t_k), with all w_k, t_k > 0."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Ends are rounded outwards to powers of this, so that a flow uses few rules.
_ROUNDING = 4
_LOOSEST = 0.1


class LogRule(NamedTuple):
    poles: tuple[float, ...]
    weights: tuple[float, ...]


def log_rule(low: float, knee: float, high: float, error: float) -> LogRule:
    """A rule that is within `error` on [knee, high], and `error` · √(knee/e) on [low, knee]."""
    top = math.ceil(math.log(high, _ROUNDING))
    bottom, bend = (min(-1, math.floor(math.log(end, _ROUNDING)) - top) for end in (low, knee))
    poles, weights = _unit_rule(float(_ROUNDING**bottom), float(_ROUNDING**bend), error)
    scale = float(_ROUNDING**top)
    return LogRule(tuple(scale * t for t in poles), tuple(scale * w for w in weights))


@lru_cache(maxsize=256)
def _unit_rule(low: float, knee: float, error: float) -> LogRule:
    """The rule for high = 1, with as few poles as pass the test on a fine grid."""
    logs = math.log(low) * (1 + np.cos(np.linspace(0, np.pi, 2000))) / 2
    grid, middles = np.exp(logs), np.exp((logs[1:] + logs[:-1]) / 2)
    allowed = np.minimum(error * np.sqrt(np.maximum(1, knee / grid)), _LOOSEST)
    # An error ε takes log(1/ε)/2π² poles to each factor e, and more towards the ends.
    crowding = 1 / np.sqrt((1 - middles) * (1 - low / middles))
    density = np.log(8 * np.pi / allowed[1:]) / (2 * np.pi**2) * crowding
    needed = np.concatenate([[0], np.cumsum(density * np.diff(logs))])
    for count in range(math.ceil(needed[-1]), math.ceil(needed[-1]) + 20):
        nodes = np.exp(np.interp((np.arange(count) + 0.5) / count * needed[-1], needed, logs))
        poles, weights = _touching(nodes)
        found = (weights / (poles + 1) * (grid[:, None] - 1) / (grid[:, None] + poles)).sum(1)
        if (np.abs(found - logs) <= allowed).all():
            return LogRule(tuple(poles.tolist()), tuple(weights.tolist()))
    raise ArithmeticError(f"float64 has no rule within {error:g} from {knee:g} to 1")


def _touching(nodes: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rule that has the logarithm's value and slope at each node, and its value at 1.

    log e/(e − 1) = ∫ dt/((1 + t)(e + t)) is bᵀ(e + T)⁻¹b on a fine grid of t, with T = diag(t).
    Projected on the vectors (node + T)⁻¹b, T has the poles as its eigenvalues.
    """
    step = 0.5
    t = np.exp(np.arange(math.log(nodes[0]) - 35, 35, step))
    b = np.sqrt(step * t / (1 + t))
    basis = np.linalg.qr(b[:, None] / (t[:, None] + nodes)).Q
    _, roots, rotation = np.linalg.svd(np.sqrt(t)[:, None] * basis, full_matrices=False)
    return roots**2, (rotation @ (b @ basis)) ** 2 * (1 + roots**2)
