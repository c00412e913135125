"""Samples of a finite law as counts on its points, which cost the same whatever their size."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.polynomial import polyval

from kkl.laws import Array
from kkl.theory.covariance_pair import ROUNDING, CovariancePair, FlooredSpectrum

# NumPy's binomial draws grow too wide past 10¹⁸: their variance is 6% too large at 4 × 10¹⁸.
# Counts add up, so a larger sample is drawn in parts.
LARGEST_PART = 10**17
BATCH_ENTRIES = 2**17  # of one stack of matrices, so that a batch stays in the processor's cache
_SERIES = [(-1) ** power / ((power + 1) * (power + 2)) for power in range(8)]


def frequencies(probabilities: Array, n: int, runs: int, rng: np.random.Generator) -> Array:
    """The share of n independent draws that falls on each point, (runs, points)."""
    whole, rest = divmod(n, LARGEST_PART)
    parts = [LARGEST_PART] * whole + [rest]
    # The last point takes what rounding leaves, so it should be the heaviest. Single precision
    # keeps the last digits of tied weights from deciding the order, and with it the draws.
    order = probabilities.astype(np.float32).argsort(kind="stable")
    counts = rng.multinomial(parts, probabilities[order], size=(runs, len(parts)))
    return np.asarray(counts.sum(axis=1, dtype=np.float64)[:, order.argsort()] / float(n))


def sampling_errors(
    rule: CovariancePair,
    alphas: Sequence[float],
    n: int,
    m: int,
    runs: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """KKL_α(p̂‖q̂) − KKL_α(p‖q) in each run, (runs, α), and its mean rounding error, (α,).

    Each run draws n points of p and m of q on the rule's nodes, and serves every α.
    """
    p, q = rule.nodes.p, rule.nodes.q
    truths = divergences(rule, p[None], q[None], alphas)
    rng_p, rng_q = rng.spawn(2)
    batch = max(1, BATCH_ENTRIES // (len(p) * rule.rank))
    errors, distances, empty = [], [], []
    for done in range(0, runs, batch):
        count = min(batch, runs - done)
        drawn_p, drawn_q = frequencies(p, n, count, rng_p), frequencies(q, m, count, rng_q)
        errors.append(divergences(rule, drawn_p, drawn_q, alphas) - truths)
        distances.append(_distance(drawn_p, drawn_q))
        empty.append((drawn_p == 0).sum(axis=1).clip(max=rule.rank))
    # Every term of `divergences` has the weights' difference as a factor, and so has its rounding.
    share = np.concatenate(distances).mean() + _distance(p, q)
    floors = share * np.array([rule.divergence(alpha).error for alpha in alphas])
    # Each node that a sample misses can leave an eigenvalue of 0, which is seen as ROUNDING.
    unseen = np.concatenate(empty).mean() * ROUNDING * (1 - np.log(ROUNDING))
    return np.vstack(errors), floors + unseen


def divergences(rule: CovariancePair, p: Array, q: Array, alphas: Sequence[float]) -> Array:
    """KKL_α between stacks of weights (runs, nodes), to many digits however small it is.

    For Σ_p = Σ λ_j v_j v_jᵀ and Σ_α = Σ e_k u_k u_kᵀ, exactly,

        KKL_α = Σ_jk (v_jᵀ (Σ_p − Σ_α) u_k)² · (λ_j log(λ_j/e_k) − λ_j + e_k)/(λ_j − e_k)²

    No term is negative, and Σ_p − Σ_α comes from the weights' difference, so nothing cancels.
    """
    sigma_p, change = rule.covariance(p), rule.covariance(p - q)
    own = FlooredSpectrum.of(sigma_p)
    turned = own.basis.mT @ change
    values = np.empty((len(p), len(alphas)))
    for column, alpha in enumerate(alphas):
        mixed = FlooredSpectrum.of(sigma_p - (1 - alpha) * change)
        inverses = 1 / mixed.values[:, None, :]
        terms = np.square(turned @ mixed.basis) * inverses
        terms *= _curvature(own.values[:, :, None] * inverses)
        values[:, column] = (1 - alpha) ** 2 * terms.sum(axis=(1, 2))
    return values


def _curvature(ratios: Array) -> Array:
    """(r log r − r + 1)/(r − 1)², from its series where r is near 1."""
    steps = ratios - 1
    near = np.abs(steps) < 0.01
    values = (ratios * np.log(ratios) - steps) / np.where(near, 1, steps * steps)
    values[near] = polyval(steps[near], _SERIES)
    return np.asarray(values)


def _distance(p: Array, q: Array) -> Array:
    """The largest relative difference between two sets of weights, from 0 to 1."""
    larger = np.maximum(p, q)
    return np.asarray((np.abs(p - q) / np.where(larger > 0, larger, 1)).max(axis=-1))
