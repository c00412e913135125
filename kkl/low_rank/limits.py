"""How high a rank the free memory allows."""

import math

import torch

from kkl.numerics.memory import available_memory, fits

#: The largest rank of a problem whose whole Gram matrix does not fit in memory.
MAX_RANK = 4096
#: The matrices that a solver holds at once, in bytes for each entry of one of them.
BYTES_PER_ENTRY = 12 * 8
# LAPACK counts the entries of a matrix in 32 bits.
_LARGEST_MATRIX = math.isqrt(2**31 - 1)


def largest_whole(device: torch.device) -> int:
    """How many points have a Gram matrix that can be decomposed as a whole."""
    return min(_LARGEST_MATRIX, math.isqrt(available_memory(device) // BYTES_PER_ENTRY))


def rank_limit(count: int, device: torch.device, *, kept: bool = False) -> int:
    """The largest rank to try on `count` points. It is `count` if their Gram matrix fits.

    With `kept`, the features of all the points must fit at once, and not only a chunk of them.
    """
    if count <= _LARGEST_MATRIX and fits(BYTES_PER_ENTRY * count**2, device):
        return count
    largest = largest_whole(device)
    return min(MAX_RANK, largest**2 // count if kept else largest // 2)
