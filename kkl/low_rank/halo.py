"""Features that also span the directions in which the points could move.

Landmarks on a curve miss how far a point lies off it, if that is below 1e-7 bandwidths: float64
cannot show it in the kernel between them. The kernel with a point beside the curve shows it well.
"""

from collections.abc import Sequence

import torch

from kkl.low_rank.embedding import LandmarkEmbedding, in_basis
from kkl.low_rank.features import EXACT_RESIDUAL, Basis
from kkl.numerics.linalg import pivoted_cholesky

# A longer step strays from the tangent, and a shorter one is lost in rounding.
_HALO_BANDWIDTHS = 0.01
# Landmarks down to this pivot stay ahead of the halo. Every later feature is then small on the
# clouds, so that their covariances keep their small eigenvalues.
_LEADING_PIVOT = 1e-8


def with_halo(embeddings: Sequence[LandmarkEmbedding]) -> list[LandmarkEmbedding]:
    """The clouds of one basis, in one that spans a step along each axis from each landmark."""
    basis = embeddings[0].basis
    kernel, landmarks, factor = basis
    kept = basis.leading(int((factor.diagonal().square() >= _LEADING_PIVOT).cumprod(0).sum()))
    steps = landmarks.new_full(landmarks.shape[1:], _HALO_BANDWIDTHS * kernel.sigma).diag()
    pool = torch.cat([landmarks[len(kept.landmarks) :], (landmarks[:, None] + steps).flatten(0, 1)])
    known = kept.features(pool)
    schur = kernel.gram(pool, pool).addmm_(known.T, known, alpha=-1)
    if schur.diagonal().max() <= EXACT_RESIDUAL:
        return list(embeddings)
    order, rest = pivoted_cholesky(schur, EXACT_RESIDUAL)
    chosen = order[: rest.shape[1]]
    whole = torch.block_diag(kept.factor, rest[: len(chosen)])
    whole[len(known) :, : len(known)] = known[:, chosen].T
    wider = Basis(kernel, torch.cat([kept.landmarks, pool[chosen]]), whole)
    return [in_basis(each.cloud, wider) for each in embeddings]
