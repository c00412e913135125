"""A confidence interval for the divergence between the laws of two samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from kkl.clouds import ArrayInput, Cloud, as_pair
from kkl.divergence import Divergence, require_two_samples
from kkl.errors import NotApplicable, require_between, require_count
from kkl.evaluation import Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernel_kl.divergence import KKL
from kkl.kernels.on_features import deep_kernel
from kkl.plain_function import PlainFunction, as_divergence
from kkl.statistics.subsamples import NullValues, halved_values, null_values, with_unseen_mass

FEWEST_POINTS = 20
#: Halving the points must multiply the bias by this much. A bias like 1/n doubles.
LEAST_BIAS_GROWTH = 1.5
_SPLITS, _NULL_SPLITS = 8, 6
# Without first variations, the standard error has to come from the splits too.
_SPLITS_FOR_ERROR = 32
# In standard errors. Between the two, a few splits may have been unlucky, so more are drawn.
_LIKELY, _CERTAIN, _SPLITS_TO_CONFIRM = 3, 12, 16


@dataclass(frozen=True)
class ConfidenceInterval:
    """An estimate of the divergence between two laws, and the range in which it lies.

    Attributes:
        value: The estimate, corrected for bias.
        low: The lower end of the interval.
        high: The upper end. The interval is not symmetric about `value`.
        level: The confidence level that was asked for.
        plain: The divergence between the samples themselves, which is biased upwards.
        standard_error: The standard error to first order. The interval allows for more.
        divergence: The divergence that is estimated, with a median bandwidth made a number.
    """

    value: float
    low: float
    high: float
    level: float
    plain: float
    standard_error: float
    divergence: Divergence = field(repr=False)


@torch.no_grad()
def confidence_interval(
    x: ArrayInput,
    y: ArrayInput,
    divergence: Divergence | Callable[..., Tensor],
    *,
    level: float = 0.95,
    seed: int = 0,
) -> ConfidenceInterval:
    """The divergence between the laws that x and y were drawn from, with a confidence interval.

    The value is 2 D(x‖y) − mean D(half of x‖half of y), which removes a bias like 1/n. The
    interval allows for sampling error, for the bias that is left, and for mass that the samples
    may have missed.

    Args:
        x: Independent draws from one law, of shape (n, d).
        y: Independent draws from another, of shape (m, d).
        divergence: A divergence or a function of (x, y), which is 0 between equal laws. A median
            bandwidth is fixed once, from all the points.
        level: The share of samples whose interval should hold the true value, from 0.5 to 0.999.
        seed: The seed of the random halves.

    Returns:
        The estimate and its interval, as floats.

    Raises:
        NotApplicable: If the points are too few for the dimension and the bandwidth.

    >>> import kkl
    >>> rng = np.random.default_rng(0)
    >>> x, y = rng.normal(1, 1, 500), rng.normal(0, 1, 500)
    >>> found = confidence_interval(x, y, kkl.KKL(alpha=0.1, kernel=kkl.Gaussian(1.0)))
    >>> 0 < found.low < found.value < found.high
    True
    """
    require_between("level", level, 0.5, 0.999)
    require_count("seed", seed, least=0)
    p, q = (cloud.detach() for cloud in as_pair(x, y))
    divergence = as_divergence(divergence)
    _require_samples(divergence, p, q)
    divergence = divergence.resolve_for(p, q)
    if isinstance(divergence, KernelDivergence) and (kernel := deep_kernel(divergence.kernel)):
        # The points that are added below may have no features.
        inner = divergence.with_kernel(kernel.kernel)
        features = kernel.mapped(p.points, q.points)
        found = confidence_interval(*features, inner, level=level, seed=seed)
        return replace(found, divergence=divergence)
    rng = np.random.default_rng(seed)

    leftover = max(
        _leftover_bias(divergence, points, name, rng)
        for name, points in (("x", p.points), ("y", q.points))
    )
    plain, error = _value_and_error(divergence, p, q)
    splits = _SPLITS_FOR_ERROR if error is None else _SPLITS
    halves = halved_values(divergence, p.points, q.points, splits, rng)
    # A sample misses the mass of this many points with the chance 1 − level.
    closer, farther = with_unseen_mass(divergence, p.points, q.points, -math.log1p(-level), rng)
    _require_finite(divergence, plain, closer, farther, *halves.flat)

    freedom = min(len(p.points), len(q.points)) - 1
    if error is None:
        error, freedom = math.sqrt(np.square(np.diff(halves)).mean()) / 2, min(freedom, splits)
    quantile = float(stdtrit(freedom, (1 + level) / 2))
    # The first order cancels between the halves, so these are draws of the second-order error.
    excess = halves.mean(1) - plain
    value, curvature = plain - float(excess.mean()), float(excess.std(ddof=1))
    noise = quantile * math.hypot(error, curvature / math.sqrt(splits))
    low = value - math.hypot(noise, max(plain - closer, 0)) - leftover
    # Near equal laws the error grows with the value, as (|w| + z)² = w² + 2z|w| + z² does.
    high = value + math.hypot(noise, max(farther - plain, 0)) + quantile**2 * curvature / 2**0.5

    value, low, high = (min(max(0.0, end), divergence.ceiling) for end in (value, low, high))
    return ConfidenceInterval(value, low, high, level, plain, error, divergence)


def _value_and_error(divergence: Divergence, p: Cloud, q: Cloud) -> tuple[float, float | None]:
    """The plain value, and its standard error if the divergence has first variations."""
    if isinstance(divergence, PlainFunction):
        return float(divergence(p.points, q.points)), None
    found = divergence.evaluate(p, q, Wanted(x_variation=True, y_variation=True))
    if found.x_variation is None or found.y_variation is None:
        return float(found.value), None
    variance = sum(float(part.var()) / len(part) for part in (found.x_variation, found.y_variation))
    return float(found.value), math.sqrt(variance)


def _leftover_bias(
    divergence: Divergence, points: Tensor, name: str, rng: np.random.Generator
) -> float:
    """What the correction leaves between parts of one sample, where the truth is known to be 0.

    The refusal reads nothing but this. One that compared the samples would answer only for
    those that happen to differ most, and their intervals would lie too high.
    """
    null = null_values(divergence, points, _NULL_SPLITS, rng)
    _require_finite(divergence, *null.halves, *null.quarters)
    if _is_slow(null, _LIKELY) and not _is_slow(null, _CERTAIN):
        null = null_values(divergence, points, _SPLITS_TO_CONFIRM, rng)
    if _is_slow(null, _LIKELY):
        raise _too_few(divergence, points, name, null)
    return max(_shortfall(null, 2, errors=1), 0)


def _is_slow(null: NullValues, errors: float) -> bool:
    return _shortfall(null, LEAST_BIAS_GROWTH, errors) > 0


def _shortfall(null: NullValues, growth: float, errors: float) -> float:
    """How far the quarters lie below `growth` times the halves, less some standard errors."""
    halves, quarters = growth * null.halves, null.quarters
    error = math.sqrt((halves.var(ddof=1) + quarters.var(ddof=1)) / len(halves))
    return float(halves.mean() - quarters.mean()) - errors * error


def _too_few(divergence: Divergence, points: Tensor, name: str, null: NullValues) -> NotApplicable:
    smoother = "a wider bandwidth" if isinstance(divergence, KernelDivergence) else "more smoothing"
    return NotApplicable(
        f"an interval needs more than the {len(points):,} points of {name} in "
        f"{points.shape[1]} dimensions under {divergence!r}: two halves of {name} itself are "
        f"{null.halves.mean():.3g} apart and two quarters {null.quarters.mean():.3g}, so the bias "
        f"falls too slowly to be corrected. Use more points, fewer dimensions or {smoother}."
    )


def _require_samples(divergence: Divergence, p: Cloud, q: Cloud) -> None:
    require_two_samples(divergence, "an interval")
    if divergence.noisy:
        raise NotApplicable(
            f"an interval corrects the bias itself, got {divergence!r}. Pass the divergence inside."
        )
    if isinstance(divergence, KKL) and divergence.alpha == 0:
        raise NotApplicable(
            "an interval needs alpha above 0, got 0, at which one unseen point makes KKL infinite"
        )
    if min(len(p.points), len(q.points)) < FEWEST_POINTS:
        raise NotApplicable(
            f"an interval needs at least {FEWEST_POINTS} points in each sample, got "
            f"{len(p.points)} and {len(q.points)}. Use more points."
        )


def _require_finite(divergence: Divergence, *values: float) -> None:
    if not np.isfinite(values).all():
        raise NotApplicable(
            f"an interval needs a divergence that is finite on any points, got {divergence!r}, "
            "which is not on some parts or extensions of these samples"
        )
