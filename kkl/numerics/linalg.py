"""Decompositions of positive semi-definite matrices whose small eigenvalues matter."""

from typing import NamedTuple

import torch
from scipy.linalg import eigh, lapack
from torch import Tensor

# Eigenvalues below this share of the largest are decomposed a second time, on their own.
_SECOND_PASS_SHARE = 1e-7
# Up to this size the unblocked routine is as fast, and it wakes no second thread pool.
_UNBLOCKED_SIZE = 512
# From this size on, the faster routine of SciPy repays waking that pool.
_SCIPY_SIZE = 2000


class Spectrum(NamedTuple):
    """A matrix as `vectors @ diag(values) @ vectors.T`."""

    values: Tensor
    vectors: Tensor


def pivoted_cholesky(matrix: Tensor, smallest_pivot: float) -> tuple[Tensor, Tensor]:
    """An order and a lower trapezoidal L with `matrix[order][:, order] ≈ L @ L.T`.

    L has one column per pivot above `smallest_pivot`, and always a first one. `matrix` may be
    overwritten.
    """
    # torch has no such routine, and the matrices are small enough to visit the host.
    routine = lapack.dpstf2 if len(matrix) <= _UNBLOCKED_SIZE else lapack.dpstrf
    factor, order, rank, _ = routine(
        matrix.cpu().numpy().T, tol=smallest_pivot, lower=1, overwrite_a=1
    )
    return (
        torch.from_numpy(order - 1).to(matrix.device, torch.int64),
        torch.from_numpy(factor[:, :rank]).tril().to(matrix.device),
    )


def solve_lower(factor: Tensor, columns: Tensor) -> Tensor:
    """`factor⁻¹ @ columns` for a lower triangular factor, overwriting `columns`."""
    # Transposed, so that row-major columns need no copy for the column-major routine.
    rows = columns.T
    torch.linalg.solve_triangular(factor.T, rows, upper=True, left=False, out=rows)
    return columns


def spectrum(matrix: Tensor) -> Spectrum:
    """The eigenvalues, from the smallest up, and eigenvectors of a symmetric matrix."""
    if matrix.is_cpu and len(matrix) >= _SCIPY_SIZE:
        parts = eigh(matrix.numpy().T, driver="evd", check_finite=False)
        return Spectrum(*map(torch.from_numpy, parts))
    return Spectrum(*torch.linalg.eigh(matrix))


def graded_spectrum(matrix: Tensor) -> Spectrum:
    """The spectrum of a matrix whose rows shrink, as covariances of pivoted features do.

    One `eigh` leaves an error of 1e-16 of the largest eigenvalue on every other, although the
    entries fix the small ones far better. A second one, on the subspace of the small
    eigenvalues alone, recovers them to 1e-23 at half the cost of an SVD.
    """
    values, vectors = spectrum(matrix)
    small = int((values < _SECOND_PASS_SHARE * values[-1]).sum())
    if small:
        subspace = vectors[:, :small]
        values[:small], rotation = spectrum(subspace.T @ (matrix @ subspace))
        vectors[:, :small] = subspace @ rotation
    return Spectrum(values, vectors)


def log_differences(rows: Tensor, columns: Tensor) -> Tensor:
    """(log e_j − log e_k)/(e_j − e_k) for positive e, and 1/e_j where the two are equal."""
    gaps = (rows[:, None] - columns).abs_()
    lower = torch.minimum(rows[:, None], columns)
    # log1p(t)/t is 1 to rounding at the clamp, which so stands in for the limit.
    ratios = gaps.div_(lower).clamp_(min=1e-18)
    return ratios.log1p().div_(ratios).div_(lower)
