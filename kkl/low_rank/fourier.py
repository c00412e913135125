"""Fourier features of the Gaussian kernel, and sums of them over many points.

On a box with a margin around the points, the kernel is a Fourier series Σ d_ω² cos ω·(x − y) with
d_ω ∝ exp(−|ω|²/4) in bandwidths. A margin of R bandwidths and frequencies up to R each leave an
error of exp(−R²/2).

Grids are always on the CPU, where the sums are non-uniform FFTs. A GPU, in up to two dimensions,
forms them directly as matrix products.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud

_CHUNK = 2**17
_DIRECT_ENTRIES = 2**24
# Sorting the points pays only for a grid that leaves the processor's cache.
_CACHED_MODES = 2**15
# Sums of this many terms are formed first, which keeps rounding errors from piling up.
_PARTIAL_SUM = 4096

Result = TypeVar("Result")


@dataclass(frozen=True)
class FourierBox:
    """The frequencies ω = 2πj/L of a periodic box, up to `cutoff` along each axis.

    `lengths` L and `cutoff` are in bandwidths. Phases count from `origin`. `accuracy` is that of
    the non-uniform FFTs, relative to what they sum.
    """

    origin: tuple[float, ...]
    lengths: tuple[int, ...]
    bandwidth: float
    cutoff: float
    accuracy: float = 1e-14

    @classmethod
    def around(
        cls, y: Tensor, widths: list[float], bandwidth: float, cutoff: float
    ) -> "FourierBox":
        """A box for y and other points, which together are `widths` bandwidths wide."""
        # Whole numbers, so that a moving cloud keeps its box for many steps.
        lengths = tuple(math.ceil(width + cutoff) for width in widths)
        return cls(tuple(y[0].tolist()), lengths, bandwidth, cutoff)

    def shape(self, order: int = 1) -> tuple[int, ...]:
        """The grid that holds the sums and differences of `order` frequencies."""
        return tuple(
            2 * order * int(self.cutoff * length / (2 * math.pi)) + 1 for length in self.lengths
        )

    def frequencies(self, order: int = 1) -> tuple[Tensor, ...]:
        """Each coordinate of ω on that grid."""
        axes = (
            (torch.arange(size, dtype=torch.float64, device="cpu") - size // 2)
            * (2 * math.pi / length)
            for size, length in zip(self.shape(order), self.lengths, strict=True)
        )
        return torch.meshgrid(*axes, indexing="ij")

    @cached_property
    def masses(self) -> Tensor:
        """d_ω², which sum to 1 and are 0 beyond the cutoff."""
        squares = reduce(torch.add, (axis.square() for axis in self.frequencies()))
        masses = squares.div(-2).exp_().masked_fill_(squares > self.cutoff**2, 0)
        return masses.div_(masses.sum())

    def transform(self, points: Tensor, weights: Tensor, order: int = 1) -> Tensor:
        """T(ω) = Σ_i w_i exp(iω·z_i) on the grid of this order."""
        shape = self.shape(order)
        if not points.is_cpu:
            return self._direct_transform(points, weights, shape)

        def of_chunk(chunk: slice) -> Any:
            plan = self._plan(1, shape, points.numpy()[chunk], spread_max_sp_size=_PARTIAL_SUM)
            return plan.execute(weights.numpy()[chunk].astype(complex))

        return torch.from_numpy(sum(_over_chunks(of_chunk, len(points), shape)))

    def series(
        self, coefficients: Tensor, points: Tensor, gradient: bool, value: bool, order: int = 1
    ) -> tuple[Tensor | None, Tensor | None]:
        """The gradient, (n, d), and value, (n,), of Re Σ C(ω) exp(iω·z), where they are wanted."""
        if not (gradient or value):
            return None, None
        # With C(−ω) = conj C(ω) a series is real, so one complex transform carries two.
        real = (coefficients + coefficients.flip(list(range(coefficients.ndim))).conj()) / 2
        slopes = self.frequencies(order) if gradient else ()
        parts = [real * (axis * (1j / self.bandwidth)) for axis in slopes]
        if value:
            parts.append(real)
        packed = [
            parts[k] + 1j * parts[k + 1] if k + 1 < len(parts) else parts[k]
            for k in range(0, len(parts), 2)
        ]
        sums = self._fast_series if points.is_cpu else self._direct_series
        columns = torch.view_as_real(sums(packed, points)).flatten(1)
        return (
            columns[:, : len(slopes)].contiguous() if gradient else None,
            columns[:, len(slopes)].contiguous() if value else None,
        )

    def _fast_series(self, grids: list[Tensor], points: Tensor) -> Tensor:
        """Σ C(ω) exp(iω·z), with a column for each grid of coefficients."""
        result, shape = np.empty((len(points), len(grids)), complex), tuple(grids[0].shape)

        def fill(chunk: slice) -> None:
            plan = self._plan(2, shape, points.numpy()[chunk])
            for index, grid in enumerate(grids):
                result[chunk, index] = plan.execute(np.ascontiguousarray(grid.numpy()))

        _over_chunks(fill, len(points), shape)
        return torch.from_numpy(result)

    def _direct_series(self, grids: list[Tensor], points: Tensor) -> Tensor:
        shape = tuple(grids[0].shape)
        stack = torch.stack(grids).to(points.device).view(len(grids), shape[0], -1)
        waves = (self._waves(chunk, shape) for chunk in points.split(_DIRECT_ENTRIES // max(shape)))
        return torch.cat([(first @ stack).mul_(second).sum(2).T for first, second in waves])

    def _direct_transform(self, points: Tensor, weights: Tensor, shape: tuple[int, ...]) -> Tensor:
        size, sums = _DIRECT_ENTRIES // max(shape), []
        for chunk, own in zip(points.split(size), weights.split(size), strict=True):
            first, second = self._waves(chunk, shape)
            sums.append(first.T @ second.mul_(own[:, None]))
        return torch.stack(sums).sum(0).view(shape).cpu()

    def _waves(self, points: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """exp(iω·z) along each of two axes, with a row for each point."""
        one, waves = points.new_ones(()), []
        for phases, size in zip(self._phases(points.T), shape, strict=True):
            steps = torch.arange(size, device=points.device) - size // 2
            waves.append(torch.polar(one, phases[:, None] * steps))
        return waves[0], waves[1] if len(waves) == 2 else torch.ones_like(waves[0][:, :1])

    def _phases(self, coordinates: Any) -> list[Any]:
        """Each coordinate, of an array or a tensor, as an angle around the box."""
        return [
            (coordinate - start) * (2 * math.pi / (length * self.bandwidth))
            for coordinate, start, length in zip(
                coordinates, self.origin, self.lengths, strict=True
            )
        ]

    def _plan(self, kind: int, shape: tuple[int, ...], points: Any, **options: Any) -> Any:
        import finufft  # Loading it starts a second OpenMP runtime, which most calls never need.

        plan = finufft.Plan(
            kind,
            shape,
            eps=self.accuracy,
            isign=1,
            nthreads=1,
            upsampfac=2.0,
            spread_sort=int(math.prod(shape) > _CACHED_MODES),
            # On a wide grid the phases' rounding exceeds eps. That only moves each point by 1e-16
            # of the box, which is harmless, where a looser eps would not be.
            allow_tol_too_small=1,
            showwarn=0,
            **options,
        )
        plan.setpts(*self._phases(points.T))
        return plan


class KeptTransform:
    """The transform of a fixed cloud, which is computed again only when the box changes."""

    def __init__(self, cloud: Cloud, order: int = 1) -> None:
        self._cloud, self._order = cloud, order
        self._last: tuple[FourierBox, Tensor] | None = None

    def within(self, box: FourierBox) -> Tensor:
        if self._last is None or self._last[0] != box:
            self._last = box, box.transform(*self._cloud, self._order)
        return self._last[1]


def _over_chunks(
    work: Callable[[slice], Result], count: int, shape: tuple[int, ...]
) -> list[Result]:
    """`work` on each chunk of the points, on as many threads as torch has.

    FINUFFT's own threads would add their shares in an order that changes from call to call.
    """
    size = max(_CHUNK, 4 * math.prod(shape))
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    threads = min(torch.get_num_threads(), len(chunks))
    if threads == 1:
        return list(map(work, chunks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chunks))
