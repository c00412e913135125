"""Every divergence between two clouds, at one bandwidth, with permutation p-values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from kkl.divergence import Divergence
from kkl.errors import InputError, NotApplicable
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Kernel
from kkl.plain_function import as_divergence
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import configure
from kkl.reproduce.own_data.comparing import two_sample_test
from kkl.reproduce.own_data.comparing.settings import WASSERSTEIN_ORDERS, CompareSettings, Entry
from kkl.reproduce.own_data.comparing.two_sample_test import PermutationTest, Statistic
from kkl.reproduce.own_data.pool import Pool, TwoClouds
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.scoring.transport_bounds import Bounds
from kkl.reproduce.seeds import generator

# Shares of KKL's ceiling, log(1/α). Above the first it no longer tells near from far.
SATURATED, _WIDEN_ABOVE = 0.9, 0.8
_MOST_DOUBLINGS = 100
_PILOT_POINTS, _PROBE_POINTS = 200, 1024
# These take n² time but little memory, so in few dimensions they afford more points.
_PAIR_SUMS, _PAIR_SUM_FACTOR, _FEW_DIMENSIONS = ("mmd", "energy"), 8, 16
# Across more bandwidths than this, Sinkhorn needs many times as many iterations.
_WIDE = 100


@dataclass
class Comparison:
    """`points` has the sizes of the clouds from which each value was computed.

    Where a value is known only between `bounds`, it is the upper one.
    """

    bandwidth: float
    epsilon: float
    doublings: int
    test_points: tuple[int, int] = (0, 0)
    values: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, Bounds] = field(default_factory=dict)
    points: dict[str, tuple[int, int]] = field(default_factory=dict)
    tests: dict[str, PermutationTest] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def ceiling(alpha: float) -> float:
    """The largest value of KKL_α, which distant clouds reach."""
    return -math.log(alpha) if alpha > 0 else math.inf


def compare(
    pool: Pool,
    settings: CompareSettings,
    entries: dict[str, Entry],
    announce: Callable[[str], None],
) -> Comparison:
    """A divergence that cannot be computed is listed in `failures`, and stops no other."""
    kernel, doublings = _choose_kernel(pool, settings)
    result = Comparison(kernel.sigma, settings.epsilon or (kernel.sigma / 4) ** 2, doublings)
    divergences = {name: _build(name, entry, settings, result) for name, entry in entries.items()}
    tested = None
    if settings.tested:
        tested = two_sample_test.exchangeable_sample(pool, settings.test_points, settings.seed)
        result.test_points = tested.sizes
        least = two_sample_test.least_p_value(tested.sizes, settings.permutations)
        tested = tested if least <= two_sample_test.LEVEL else None
    for name in dict.fromkeys(settings.divergences):
        announce(name)
        try:
            if name in divergences:
                statistic = _statistic(divergences[name], settings.device)
                most = _most_points(name, pool, kernel, settings)
                value, sizes = _evaluate(statistic, pool, most, settings.seed)
            else:
                result.bounds[name] = pool.wasserstein(
                    WASSERSTEIN_ORDERS[name], settings.max_points
                )
                value, sizes = result.bounds[name].upper, pool.sizes
            result.values[name], result.points[name] = value, sizes
            if tested is not None and name in settings.tested:
                result.tests[name] = _test(name, divergences.get(name), tested, settings)
        except InputError as error:
            result.failures[name] = str(error)
    return result


def _choose_kernel(pool: Pool, settings: CompareSettings) -> tuple[Kernel, int]:
    """The kernel, and how often the median distance was doubled to keep KKL off its ceiling."""
    is_auto, points = settings.bandwidth == "auto", torch.as_tensor(pool.points)
    kernel: Kernel = build(
        settings.kernel | {"bandwidth": "median" if is_auto else settings.bandwidth}
    )
    kernel, doublings = kernel.resolve(points[:1], points[1:]), 0
    pilot = pool.sample(_PILOT_POINTS, settings.seed)
    while is_auto and 0 < settings.alpha < 1 and doublings < _MOST_DOUBLINGS:
        if KKL(settings.alpha, kernel)(*pilot) <= _WIDEN_ABOVE * ceiling(settings.alpha):
            break
        kernel, doublings = kernel.with_bandwidth(2 * kernel.sigma), doublings + 1
    return kernel, doublings


def _build(name: str, entry: Entry, settings: CompareSettings, result: Comparison) -> Divergence:
    shared = {
        "kernel": settings.kernel | {"bandwidth": entry.kept.get("bandwidth", result.bandwidth)},
        "bandwidth": result.bandwidth,
        "alpha": settings.alpha,
        "regularisation": settings.regularisation,
        "epsilon": result.epsilon,
    }
    return as_divergence(build(configure(entry.spec, {k: shared[k] for k in entry.follows}, name)))


def _statistic(divergence: Divergence, device: str) -> Statistic:
    def statistic(pair: TwoClouds) -> float:
        x = torch.as_tensor(pair.x, device=device)
        return float(divergence(x, pair.y, pair.x_weights, pair.y_weights))

    return statistic


def _evaluate(
    statistic: Statistic, pool: Pool, most: int | None, seed: int
) -> tuple[float, tuple[int, int]]:
    """The value, and the sizes of the clouds that gave it."""
    sample = pool.sample(most, seed)
    try:
        return statistic(sample), pool.sizes if pool.fits(most) else sample.sizes
    except NotApplicable:
        # A user's function that takes no weights.
        if pool.is_weighted:
            raise
        sample = pool.rows(most, seed)
        return statistic(sample), sample.sizes


def _test(
    name: str, divergence: Divergence | None, pair: TwoClouds, settings: CompareSettings
) -> PermutationTest:
    def distance(split: TwoClouds) -> float:
        return wasserstein(split.x, split.y, WASSERSTEIN_ORDERS[name])

    statistic: Statistic = distance
    if divergence is not None:
        divergence, pair = two_sample_test.tabulated(divergence, pair, settings.device)
        statistic = _statistic(divergence, settings.device)
    return two_sample_test.permutation_test(statistic, pair, settings.permutations, settings.seed)


def _most_points(name: str, pool: Pool, kernel: Kernel, settings: CompareSettings) -> int | None:
    most = settings.max_points
    if most is None or pool.fits(most):
        return most
    if name in _PAIR_SUMS and pool.points.shape[1] <= _FEW_DIMENSIONS:
        return _PAIR_SUM_FACTOR * most
    if name == "sinkhorn" and np.ptp(pool.points, axis=0).max() > _WIDE * kernel.sigma:
        return math.ceil(most / 2)
    return None if name == "kkl" and _has_low_rank(pool, kernel) else most


def _has_low_rank(pool: Pool, kernel: Kernel) -> bool:
    """Whether KKL's cost is linear in the number of points, judged from a probe.

    It is far points that raise the rank, and a random probe would miss them. So most of this one
    takes a point from each of the cells, half a bandwidth wide, that hold any.
    """
    rng = generator(0, "probe")
    cells = np.floor(pool.points * (2 / kernel.sigma)) @ rng.random(pool.points.shape[1])
    spread = rng.permutation(np.unique(cells, return_index=True)[1])[: 3 * _PROBE_POINTS // 4]
    others = rng.permutation(len(pool.points))[: _PROBE_POINTS - len(spread)]
    probe = torch.as_tensor(pool.points[np.union1d(spread, others)])
    rank = torch.linalg.matrix_rank(kernel.gram(probe, probe), atol=1e-10, hermitian=True)
    return 2 * int(rank) < len(probe)
