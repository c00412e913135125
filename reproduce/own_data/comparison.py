"""Every divergence between two clouds, at one bandwidth, with permutation p-values."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from kkl.baselines import MMD
from kkl.divergence import Divergence
from kkl.errors import InputError, require_between, require_count, require_positive
from kkl.kernel_kl.divergence import KKL
from kkl.kernels import Kernel
from kkl.plain_function import as_divergence
from kkl.reproduce.cells import Spec
from kkl.reproduce.config import composition
from kkl.reproduce.config.objects import build
from kkl.reproduce.config.parameters import configure, parameters
from kkl.reproduce.own_data.samples import (
    PermutationTest,
    Statistic,
    TwoClouds,
    exchangeable_sample,
    permutation_test,
    subsample,
)
from kkl.reproduce.own_data.settings import TwoFileSettings
from kkl.reproduce.scoring.optimal_transport import wasserstein

# Shares of KKL's ceiling, log(1/α). Above the first it no longer tells near from far.
SATURATED, _WIDEN_ABOVE = 0.9, 0.8
_MOST_DOUBLINGS = 100
_PILOT_POINTS = 200
_WASSERSTEIN_ORDERS = {"w2": 2, "w1": 1}
# These take n² time but little memory, so in few dimensions they afford more points.
_PAIR_SUMS, _PAIR_SUM_FACTOR, _FEW_DIMENSIONS = ("mmd", "energy"), 8, 16


@dataclass(frozen=True, kw_only=True)
class CompareSettings(TwoFileSettings):
    """The keys of conf/compare.yaml."""

    kernel: Spec
    divergences: tuple[str, ...]
    alpha: float
    bandwidth: float | Literal["auto", "median"]
    regularisation: float
    epsilon: float | None
    test: tuple[str, ...]
    permutations: int
    test_points: int
    format: Literal["table", "json"]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("alpha", self.alpha, 0, 1)
        require_positive("regularisation", self.regularisation)
        if self.epsilon is not None:
            require_positive("epsilon", self.epsilon)
        require_count("permutations", self.permutations, least=0)
        require_count("test_points", self.test_points)
        if self.kernel.get("bandwidth", "median") != "median" and self.bandwidth == "auto":
            object.__setattr__(self, "bandwidth", self.kernel["bandwidth"])


@dataclass
class Comparison:
    """`points` has the sizes of the clouds from which each value was computed."""

    bandwidth: float
    epsilon: float
    doublings: int
    test_points: tuple[int, int]
    values: dict[str, float] = field(default_factory=dict)
    points: dict[str, tuple[int, int]] = field(default_factory=dict)
    tests: dict[str, PermutationTest] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def ceiling(alpha: float) -> float:
    """The largest value of KKL_α, which distant clouds reach."""
    return -math.log(alpha) if alpha > 0 else math.inf


def compare(
    pair: TwoClouds, settings: CompareSettings, user_conf: Path, announce: Callable[[str], None]
) -> Comparison:
    """A divergence that cannot be computed is listed in `failures`, and stops no other."""
    pilot = subsample(pair, _PILOT_POINTS, settings.seed)
    kernel, doublings = _choose_kernel(pair, pilot, settings)
    epsilon = settings.epsilon or (kernel.sigma / 4) ** 2
    shared = {
        "kernel": settings.kernel | {"bandwidth": kernel.sigma},
        "alpha": settings.alpha,
        "regularisation": settings.regularisation,
        "epsilon": epsilon,
    }
    divergences = {
        name: _load_divergence(name, shared, user_conf)
        for name in settings.divergences
        if name not in _WASSERSTEIN_ORDERS
    }
    tested = exchangeable_sample(pair, settings.test_points, settings.seed)
    result = Comparison(kernel.sigma, epsilon, doublings, tested.sizes)
    for name in settings.divergences:
        announce(name)
        divergence = divergences.get(name)
        if divergence is None:
            statistic = _wasserstein(_WASSERSTEIN_ORDERS[name])
        else:
            statistic = _statistic(divergence, settings.device)
        sample = subsample(pair, _most_points(name, pilot, kernel, settings), settings.seed)
        try:
            result.values[name], result.points[name] = statistic(sample), sample.sizes
            if name in settings.test and settings.permutations:
                test = (statistic, tested)
                # At α = 0 KKL must see which points coincide.
                if isinstance(divergence, KKL | MMD) and settings.alpha > 0:
                    test = _on_row_numbers(divergence, tested, settings.device)
                result.tests[name] = permutation_test(*test, settings.permutations, settings.seed)
        except InputError as error:
            result.failures[name] = str(error)
    return result


def _choose_kernel(
    pair: TwoClouds, pilot: TwoClouds, settings: CompareSettings
) -> tuple[Kernel, int]:
    """The kernel, and how often the median distance was doubled to keep KKL off its ceiling."""

    def kernel_at(bandwidth: float | str) -> Kernel:
        kernel: Kernel = build(settings.kernel | {"bandwidth": bandwidth})
        return kernel

    is_auto = settings.bandwidth == "auto"
    kernel = kernel_at("median" if is_auto else settings.bandwidth)
    # Points that weigh nothing have no say in the median.
    weighted = pair.x_weights is not None or pair.y_weights is not None
    points = exchangeable_sample(pair, 1024, settings.seed) if weighted else pair
    kernel = kernel.resolve(torch.as_tensor(points.x), torch.as_tensor(points.y))
    doublings = 0
    while is_auto and 0 < settings.alpha < 1 and doublings < _MOST_DOUBLINGS:
        if KKL(settings.alpha, kernel)(*pilot) <= _WIDEN_ABOVE * ceiling(settings.alpha):
            break
        kernel, doublings = kernel_at(2 * kernel.sigma), doublings + 1
    return kernel, doublings


def _load_divergence(name: str, shared: Spec, user_conf: Path) -> Divergence:
    method = composition.load_option("method", name, user_conf)
    if "divergence" not in method:
        raise InputError(f"divergences must name methods with a `divergence` key, got {name!r}")
    spec = method["divergence"]
    own = {key: value for key, value in shared.items() if key in parameters(spec)}
    return as_divergence(build(configure(spec, own, name)))


def _statistic(divergence: Divergence, device: str) -> Statistic:
    def statistic(pair: TwoClouds) -> float:
        x = torch.as_tensor(pair.x, device=device)
        return float(divergence(x, pair.y, pair.x_weights, pair.y_weights))

    return statistic


def _wasserstein(order: int) -> Statistic:
    return lambda pair: wasserstein(pair.x, pair.y, order, pair.x_weights, pair.y_weights)


@dataclass(frozen=True, eq=False)
class _Tabulated(Kernel):
    """A kernel on the row numbers of a Gram matrix."""

    table: Tensor = field(kw_only=True)

    def gram(self, x: Tensor, y: Tensor) -> Tensor:
        return self.table[x[:, 0].long()][:, y[:, 0].long()]


def _on_row_numbers(
    divergence: KKL | MMD, pair: TwoClouds, device: str
) -> tuple[Statistic, TwoClouds]:
    """The same statistic and points, with one Gram matrix for all the permutations."""
    pool = torch.as_tensor(np.concatenate([pair.x, pair.y]), device=device)
    kernel = _Tabulated(1.0, table=divergence.kernel.gram(pool, pool))
    numbers = np.split(np.arange(len(pool), dtype=np.float64)[:, None], [len(pair.x)])
    return _statistic(replace(divergence, kernel=kernel), device), TwoClouds(*numbers)


def _most_points(
    name: str, pilot: TwoClouds, kernel: Kernel, settings: CompareSettings
) -> int | None:
    most = settings.max_points
    if most is None:
        return None
    if name in _PAIR_SUMS and pilot.x.shape[1] <= _FEW_DIMENSIONS:
        return _PAIR_SUM_FACTOR * most
    if name == "kkl":
        # Where the Gram matrix has low rank, the cost is linear in the number of points.
        pool = torch.cat([torch.as_tensor(pilot.x), torch.as_tensor(pilot.y)])
        rank = torch.linalg.matrix_rank(kernel.gram(pool, pool), atol=1e-10, hermitian=True)
        if 2 * int(rank) < len(pool):
            return None
    return most
