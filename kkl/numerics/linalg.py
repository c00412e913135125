"""Decompositions of positive semi-definite matrices whose small eigenvalues matter.

Unless it says otherwise, each function also takes a stack of matrices.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.linalg import eigh, lapack
from threadpoolctl import ThreadpoolController
from torch import Tensor

# Up to this size the unblocked routine is as fast, and it wakes no second thread pool.
_UNBLOCKED_SIZE = 512
# From the first size on, the faster routines of NumPy and SciPy repay waking their pools of
# threads. The second holds where there are no threads to wake.
_POOLED_SIZE, _SERIAL_SIZE = 2000, 100
# Below this size, SciPy's `eigh` is no faster than torch's.
_SCIPY_SIZE = 200
_LARGEST_WORKSPACE = 2**31 - 1
# Rows of a symmetric matrix that are computed together.
_BAND = 64
_SMALL_PRODUCT = 10**7
_POOL_LOCK = threading.Lock()


class Spectrum(NamedTuple):
    """A matrix as `vectors @ diag(values) @ vectors.T`."""

    values: Tensor
    vectors: Tensor

    def with_values(self, values: Tensor) -> Tensor:
        """The matrix with these eigenvalues in place of its own."""
        return symmetric_product(self.vectors * values.unsqueeze(-2), self.vectors)


def from_bands(band: Callable[[slice, slice], Tensor], size: int, height: int) -> Tensor:
    """A symmetric matrix from bands of its upper half, which stay in the processor's cache.

    `band` gives the entries in some rows and columns.
    """
    if size <= height:
        return band(slice(None), slice(None))
    for start in range(0, size, height):
        rows, onward = slice(start, start + height), slice(start, None)
        part = band(rows, onward)
        if start == 0:
            result = part.new_empty(*part.shape[:-2], size, size)
        result[..., onward, rows], result[..., rows, onward] = part.mT, part
    return result


def band_height(like: Tensor, size: int) -> int:
    """For work on single entries. A GPU is fastest with the whole matrix at once."""
    return size if size <= 3 * _BAND or not like.is_cpu else _BAND


def symmetric_product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T` where that is known to be symmetric, in little over half the work."""
    size = left.shape[-2]
    if size < 2 * _BAND or size * left.numel() < _SMALL_PRODUCT or not left.is_cpu:
        return left @ right.mT
    return from_bands(
        lambda rows, columns: left[..., rows, :] @ right[..., columns, :].mT,
        size,
        max(_BAND, size // 6 + 1),
    )


def row_products(matrix: Tensor) -> Tensor:
    """`matrix @ matrix.T`."""
    if _numpy_is_faster(matrix):
        # NumPy sees that the product is symmetric and does half the work; torch does not.
        array = matrix.numpy()
        return torch.from_numpy(array @ array.swapaxes(-1, -2))
    return symmetric_product(matrix, matrix)


def _numpy_is_faster(matrix: Tensor) -> bool:
    size = matrix.shape[-2]
    if size < _SERIAL_SIZE or not matrix.is_cpu:
        return False
    return size >= _POOLED_SIZE or all(pool.num_threads == 1 for pool in _blas().lib_controllers)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _serial_blas() -> Iterator[None]:
    """Once woken, OpenBLAS's threads spin for a while, and take the cores from torch's."""
    with _POOL_LOCK, _blas().limit(limits=1):
        yield


def pivoted_cholesky(matrix: Tensor, smallest_pivot: float) -> tuple[Tensor, Tensor]:
    """An order and a lower trapezoidal L with `matrix[order][:, order] ≈ L @ L.T`.

    L has one column per pivot above `smallest_pivot`, and always a first one. In a stack, those of
    lower rank end in columns of zeros. `matrix` may be overwritten.
    """
    # torch has no such routine, and the matrices are small enough to visit the host.
    work = matrix.cpu().contiguous().numpy()
    size = work.shape[-1]

    def routine(each: Any) -> tuple[Any, int]:
        with _serial_blas() if _UNBLOCKED_SIZE < size < 2 * _POOLED_SIZE else nullcontext():
            factorise = lapack.dpstf2 if size <= _UNBLOCKED_SIZE else lapack.dpstrf
            # The transpose is in Fortran's order, so the routine works in place.
            _, order, rank, _ = factorise(each.T, smallest_pivot, 1, overwrite_a=1)
        return order, rank

    if work.ndim == 2:
        order, rank = routine(work)
        rows = work[:rank]
    else:
        order, ranks = map(np.array, zip(*map(routine, work), strict=True))
        rows = work[:, : ranks.max()]
        rows[np.arange(rows.shape[1]) >= ranks[:, None]] = 0
    return (
        torch.from_numpy(np.subtract(order, 1, dtype=np.int64)).to(matrix.device),
        torch.from_numpy(rows).to(matrix.device).triu().mT,
    )


def solve_lower(factor: Tensor, columns: Tensor) -> Tensor:
    """`factor⁻¹ @ columns` for one lower triangular factor, overwriting `columns`."""
    # Transposed, so that row-major columns need no copy for the column-major routine.
    rows = columns.T
    torch.linalg.solve_triangular(factor.T, rows, upper=True, left=False, out=rows)
    return columns


def spectrum(matrix: Tensor) -> Spectrum:
    """The eigenvalues, from the smallest up, and eigenvectors of a symmetric matrix."""
    size = matrix.shape[-1]
    if size < _SCIPY_SIZE or not _numpy_is_faster(matrix):
        return Spectrum(*torch.linalg.eigh(matrix))
    # Divide and conquer is the fastest, but it counts its workspace in 32 bits.
    driver = "evd" if 1 + 6 * size + 2 * size**2 <= _LARGEST_WORKSPACE else "evr"
    parts = eigh(matrix.mT.numpy(), driver=driver, check_finite=False)
    return Spectrum(*map(torch.from_numpy, parts))


def spectrum_within(matrix: Tensor, basis: Tensor) -> Spectrum:
    """The spectrum of a matrix within the span of some orthonormal columns."""
    values, rotation = spectrum(symmetric_product(basis.mT @ matrix, basis.mT))
    return Spectrum(values, basis @ rotation)


def graded_spectrum(matrix: Tensor, share: float = 1e-7) -> Spectrum:
    """The spectrum of a matrix whose rows shrink, as covariances of pivoted features do.

    One `eigh` leaves an error of 1e-16 of the largest eigenvalue on every other, although the
    entries fix the small ones far better. A second one, on the subspace of the eigenvalues below
    `share` of the largest, shrinks their error by that share at half the cost of an SVD.
    """
    values, vectors = spectrum(matrix)
    counts = (values < share * values[..., -1:]).sum(-1)
    for each, small in np.ndenumerate(counts.cpu().numpy()):
        if small:
            subspace = vectors[each][:, :small]
            values[each][:small], subspace[:] = spectrum_within(matrix[each], subspace)
    return Spectrum(values, vectors)


def log_differences(rows: Tensor, columns: Tensor) -> Tensor:
    """(log e_j − log e_k)/(e_j − e_k) for positive e, and 1/e_j where the two are equal."""
    rows, columns = rows.unsqueeze(-1), columns.unsqueeze(-2)
    lower = torch.minimum(rows, columns)
    # log1p(t)/t is 1 to rounding at the clamp, which so stands in for the limit.
    ratios = (rows - columns).abs_().div_(lower).clamp_(min=1e-18)
    lower.mul_(ratios)
    return ratios.log1p_().div_(lower)
