"""The answer, and every divergence between two clouds at one bandwidth with its references."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial

import torch
from torch import Tensor

from kkl.divergence import Divergence
from kkl.errors import InputError, NotApplicable
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Kernel
from kkl.plain_function import as_divergence
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import configure
from kkl.reproduce.own_data.comparing import references
from kkl.reproduce.own_data.comparing.answer import FileAnswer, find_answer
from kkl.reproduce.own_data.comparing.costs import Costs
from kkl.reproduce.own_data.comparing.references import LEVEL, PermutationTest, least_p_value
from kkl.reproduce.own_data.comparing.settings import WASSERSTEIN_ORDERS, CompareSettings, Entry
from kkl.reproduce.own_data.pool import Drawn, Pool, TwoClouds
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.scoring.transport_bounds import Bounds
from kkl.statistics.interval import ConfidenceInterval, confidence_interval

# Shares of KKL's ceiling, log(1/α). Above the first it no longer tells near from far.
_SATURATED, _WIDEN_ABOVE = 0.9, 0.8
_MOST_DOUBLINGS, _PILOT_POINTS = 100, 200


@dataclass
class Comparison:
    """`points` has the sizes of the clouds from which each value was computed.

    Where a value is known only between `bounds`, it is the upper one. `if_shuffled` has the
    same computation as the value, on the same points dealt out at random.
    """

    bandwidth: float
    epsilon: float
    doublings: int
    test_points: tuple[int, int] = (0, 0)
    answer: FileAnswer | None = None
    interval: ConfidenceInterval | None = None
    if_shuffled: dict[str, float] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, Bounds] = field(default_factory=dict)
    points: dict[str, tuple[int, int]] = field(default_factory=dict)
    tests: dict[str, PermutationTest] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """What cannot be computed is listed in `failures`, and stops nothing else."""
        try:
            yield
        except InputError as error:
            self.failures[name] = str(error)

    def is_saturated(self, alpha: float) -> bool:
        return alpha < 1 and self.values.get("kkl", -1) >= _SATURATED * KKL(alpha).ceiling


def compare(
    pool: Pool,
    settings: CompareSettings,
    entries: dict[str, Entry],
    announce: Callable[[str], None],
) -> Comparison:
    kernel, doublings = _choose_kernel(pool, settings)
    result = Comparison(kernel.sigma, settings.epsilon or (kernel.sigma / 4) ** 2, doublings)
    divergences = {name: _build(name, entry, settings, result) for name, entry in entries.items()}
    costs, draw = Costs(pool, kernel, settings), cache(partial(pool.draw, seed=settings.seed))

    def is_testable(drawn: Drawn) -> bool:
        return least_p_value(drawn.sizes, settings.permutations) <= LEVEL

    if settings.permutations:
        announce("Testing")
        with result.attempt("the test"):
            drawn = draw(costs.test_points("kkl"))
            result.test_points = drawn.sizes
            if is_testable(drawn):
                is_median = isinstance(settings.bandwidth, str)
                searched = build(settings.kernel | {"bandwidth": "median"}) if is_median else kernel
                result.answer = find_answer(pool, drawn, searched, kernel, settings)
    for name in dict.fromkeys(settings.divergences):
        announce(name)
        with result.attempt(name):
            _add_value(result, name, divergences.get(name), costs)
            if name in settings.tested and is_testable(drawn := draw(costs.test_points(name))):
                _add_test(result, name, divergences.get(name), costs, drawn)
    if "kkl" in result.tests and settings.alpha < 1 and costs.affords_interval(result.test_points):
        announce("The confidence interval")
        drawn = draw(costs.test_points("kkl"))
        x, y = (torch.as_tensor(pool.points[own], device=settings.device) for own in drawn)
        with result.attempt("the interval"), suppress(NotApplicable):
            result.interval = confidence_interval(x, y, divergences["kkl"], seed=settings.seed)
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
        divergence = KKL(settings.alpha, kernel)
        if divergence(*pilot) <= _WIDEN_ABOVE * divergence.ceiling:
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


def _statistic(divergence: Divergence, device: str, pair: TwoClouds) -> float:
    x = torch.as_tensor(pair.x, device=device)
    return float(divergence(x, pair.y, pair.x_weights, pair.y_weights))


def _add_value(result: Comparison, name: str, divergence: Divergence | None, costs: Costs) -> None:
    pool, settings = costs.pool, costs.settings
    if divergence is None:
        result.bounds[name] = pool.wasserstein(WASSERSTEIN_ORDERS[name], settings.max_points)
        result.values[name], result.points[name] = result.bounds[name].upper, pool.sizes
        return
    most = costs.value_points(name)
    sample = pool.sample(most, settings.seed)
    try:
        result.values[name] = _statistic(divergence, settings.device, sample)
        result.points[name] = pool.sizes if pool.fits(most) else sample.sizes
    except NotApplicable:
        # A user's function that takes no weights.
        if pool.is_weighted:
            raise
        sample = pool.rows(most, settings.seed)
        result.values[name] = _statistic(divergence, settings.device, sample)
        result.points[name] = sample.sizes


def _add_test(
    result: Comparison, name: str, divergence: Divergence | None, costs: Costs, drawn: Drawn
) -> None:
    def distance(x: Tensor, y: Tensor) -> Tensor:
        clouds = x.numpy(force=True), y.numpy(force=True)
        return x.new_tensor(wasserstein(*clouds, WASSERSTEIN_ORDERS[name]))

    pool, settings = costs.pool, costs.settings
    found = result.answer.test if result.answer and name == "kkl" else None
    # At a given bandwidth and the default α, the answer has made this very test.
    if found is None or any(view.divergence != divergence for view in found.views):
        found = references.run_test(pool, drawn, divergence or distance, settings)
    test = result.tests[name] = PermutationTest.of(found, drawn.sizes)
    is_bounded = len(set(result.bounds.get(name, ()))) > 1
    if pool.is_weighted or is_bounded or not result.points[name] == test.points == pool.sizes:
        return
    if test.exact:
        result.if_shuffled[name] = test.shuffled
    elif divergence is not None and costs.can_repeat(name):
        statistic = partial(_statistic, divergence, settings.device)
        result.if_shuffled[name] = references.shuffled_value(statistic, pool, drawn, settings.seed)
