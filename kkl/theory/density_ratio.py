"""The constant μ of the assumption dp/dq ≤ 1/μ, proved from the laws' parameters.

A maximum over a grid would miss the tails, which is where the assumption usually fails.
"""

import math

import numpy as np
from scipy.optimize import linprog

from kkl.laws import Array, Law, Normal, Ring
from kkl.reference_laws import Cosine, Exponential, unmixed
from kkl.theory.quadrature import Domain, common_domain, finite_nodes


def density_ratio_mu(p: Law, q: Law) -> float:
    """A μ such that dp/dq ≤ 1/μ everywhere, or 0 where we can prove none.

    It is the largest such μ for finite sets and for two normal, cosine or exponential laws. For
    rings and mixtures it may be smaller, which only loosens the bounds that use it.

    Args:
        p, q: Two laws on one domain.

    >>> round(1 / density_ratio_mu(Cosine([0.8]), Cosine([0.0])), 12)
    1.8
    """
    if common_domain(p, q) is Domain.FINITE:
        nodes = finite_nodes(p, q)
        used = nodes.p > 0
        with np.errstate(over="ignore"):
            return min(float((nodes.q[used] / nodes.p[used]).min()), 1.0)
    shares_p, parts_p = zip(*unmixed(p), strict=True)
    shares_q, parts_q = zip(*unmixed(q), strict=True)
    mus = np.array([[_mu_of_parts(first, second) for second in parts_q] for first in parts_p])
    return min(_mu_of_mixtures(np.array(shares_p), np.array(shares_q), mus), 1.0)


def _mu_of_mixtures(shares_p: Array, shares_q: Array, mus: Array) -> float:
    """Given μ_ij p_i ≤ q_j, lend each p_i a part θ_ij of q_j's share, as well as can be done.

    Then q ≥ Σ_i (Σ_j θ_ij v_j μ_ij) p_i for shares v, so μ = min_i Σ_j θ_ij v_j μ_ij / w_i.
    """
    rows, columns = mus.shape
    gains = mus * shares_q / shares_p[:, None]
    scale = gains.max(axis=1).min()
    if scale == 0:
        return 0.0
    # The unknowns are θ and μ/scale. The cap keeps the programme within the solver's range.
    capped = np.minimum(gains / scale, 1e6)
    covered = np.hstack([-np.repeat(np.eye(rows), columns, 1) * capped.ravel(), np.ones((rows, 1))])
    lent = np.hstack([np.tile(np.eye(columns), rows), np.zeros((columns, 1))])
    solution = linprog(
        np.r_[np.zeros(rows * columns), -1],
        A_ub=np.vstack([covered, lent]),
        b_ub=np.r_[np.zeros(rows), np.ones(columns)],
    )
    # μ is recomputed from an exactly feasible θ, so the solver's tolerance cannot overstate it.
    parts = solution.x[:-1].reshape(rows, columns).clip(min=0)
    parts /= np.maximum(parts.sum(axis=0), 1)
    return float((parts * gains).sum(axis=1).min())


def _mu_of_parts(p: Law, q: Law) -> float:
    if isinstance(p, Normal | Ring) and isinstance(q, Normal | Ring):
        return _mu_of_blurs(p, q)
    if isinstance(p, Cosine) and isinstance(q, Cosine):
        return _mu_of_cosines(p, q)
    if isinstance(p, Exponential) and isinstance(q, Exponential) and q.rate <= p.rate:
        return q.rate / p.rate
    return 0.0


def _mu_of_blurs(p: Normal | Ring, q: Normal | Ring) -> float:
    """For normal laws, sup p/q = √(det S_q / det S_p) · exp(½ δᵀ (S_q − S_p)⁻¹ δ).

    A ring is a mixture of normal laws over its angle. Pairing equal angles adds at most the
    difference of the radii to δ.
    """
    (centre_p, matrix_p, radius_p), (centre_q, matrix_q, radius_q) = _blur(p), _blur(q)
    slack, axes = np.linalg.eigh(matrix_q - matrix_p)
    shift, reach = axes.T @ (centre_p - centre_q), abs(radius_p - radius_q)
    tight = slack == 0
    if slack[0] < 0 or shift[tight].any() or (reach > 0 and tight.any()):
        return 0.0
    distance = math.sqrt((shift[~tight] ** 2 / slack[~tight]).sum())
    if reach > 0:
        distance += reach / math.sqrt(slack[0])
    log_ratio = np.linalg.slogdet(matrix_q).logabsdet - np.linalg.slogdet(matrix_p).logabsdet
    return math.exp(-(log_ratio + distance**2) / 2)


def _blur(law: Normal | Ring) -> tuple[Array, Array, float]:
    """The centre, the covariance of the blur, and the radius of the circle that is blurred."""
    if isinstance(law, Normal):
        return law.centre, law.matrix, 0.0
    return np.asarray(law.centre, dtype=np.float64), law.blur**2 * np.eye(2), law.radius


def _mu_of_cosines(p: Cosine, q: Cosine) -> float:
    """Per coordinate, with complex amplitudes A and B, the largest μ with 1 − μ ≥ |B − μA|."""
    first, second = (law.heights * np.exp(1j * law.phases) for law in (p, q))
    middle = 1 - (first * second.conj()).real
    # middle² − (1 − |A|²)(1 − |B|²), in a form that keeps its digits when A is near B.
    discriminant = np.abs(first - second) ** 2 - (first * second.conj()).imag ** 2
    return float(np.prod((1 - np.abs(second) ** 2) / (middle + np.sqrt(discriminant.clip(min=0)))))
