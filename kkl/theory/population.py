"""Values between laws rather than samples, each with an estimate of its own error.

Finite sets are exact up to rounding. Densities in low dimension, on ℝᵈ or the torus, are refined
until two rules agree. Two normal laws under the Gaussian kernel have a closed form at α = 0.
"""

import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from kkl.errors import InputError, require_between, require_positive
from kkl.kernels import Gaussian, Kernel, RadialKernel
from kkl.kernels.bandwidths import current_values, listed
from kkl.laws import Law, Normal
from kkl.theory.covariance_pair import ROUNDING, CovariancePair, Estimate, require_room
from kkl.theory.quadrature import MOST_NODES, REFINEMENT, Domain, common_domain, finite_nodes, rules
from kkl.theory.two_gaussians import gaussian_cross_term

TOLERANCE = 1e-9
# Rough kernels have full rank and converge slowly. Past this rank a finer rule takes minutes.
MOST_RANK = 1500


def population_kkl(
    p: Law, q: Law, alpha: float, kernel: Kernel, tolerance: float = TOLERANCE
) -> Estimate:
    """KKL_α(p‖q) between two laws, by quadrature on at most 8,000 nodes.

    Args:
        p, q: Two laws on one domain.
        alpha: In [0, 1].
        kernel: A kernel with a numeric bandwidth.
        tolerance: The change between two quadrature rules at which refinement stops.

    Returns:
        A `value` and an estimate of its `error`, from rounding and quadrature. At α = 0 with a huge
        density ratio, the error can be as large as the value.
    """
    return population_path(p, q, [alpha], kernel, tolerance)[0]


def population_path(
    p: Law, q: Law, alphas: Sequence[float], kernel: Kernel, tolerance: float = TOLERANCE
) -> list[Estimate]:
    """`population_kkl` at each α, from one set of nodes.

    Args:
        p, q, kernel, tolerance: As for `population_kkl`.
        alphas: Each in [0, 1].
    """
    for alpha in alphas:
        require_between("alpha", alpha, 0, 1)
    known: dict[float, Estimate] = {1: Estimate(0.0, 0.0)}
    if 0 in alphas and (cross := _closed_cross_term(p, q, kernel)):
        difference = cross_term(p, p, kernel) - cross
        known[0] = Estimate(max(difference.value, 0.0), difference.error)
    if rest := [alpha for alpha in alphas if alpha not in known]:
        _, values = refined(p, q, kernel, tolerance, lambda pair: [*map(pair.divergence, rest)])
        known.update(zip(rest, values, strict=True))
    return [known[alpha] for alpha in alphas]


def cross_term(p: Law, q: Law, kernel: Kernel, tolerance: float = TOLERANCE) -> Estimate:
    """Tr Σ_p log Σ_q, the factor in the bound in α. It is at most 0.

    Args:
        p, q, kernel, tolerance: As for `population_kkl`.
    """
    closed = _closed_cross_term(p, q, kernel)
    return closed or _one(p, q, kernel, tolerance, CovariancePair.cross_term)


def chi_squared(p: Law, q: Law, kernel: Kernel, tolerance: float = TOLERANCE) -> Estimate:
    """χ², minus the slope of KKL_α(p‖q) at α = 0: the factor in `sharp_alpha_bound`.

    It is at most the χ² divergence of the densities, and so at most 1/μ − 1. Its `error` grows
    like 1/μ², and says nothing once 1/μ passes about 10⁶.

    Args:
        p, q, kernel, tolerance: As for `population_kkl`.
    """
    return _one(p, q, kernel, tolerance, CovariancePair.chi_squared)


def spectral_constant(p: Law, q: Law, kernel: Kernel, tolerance: float = 0.01) -> Estimate:
    """c = ∫₀^∞ sup_x ⟨φ(x), (Σ_p + β)⁻¹ φ(x)⟩² dβ, in the bound in n (unconfirmed).

    q only says where x ranges. On ℝᵈ the inner product tends to 1/β far from p's mass, so c is
    infinite (derived). So it is on a finite set where q has a point that p lacks.

    Args:
        p, q, kernel, tolerance: As for `population_kkl`.
    """
    if common_domain(p, q) is Domain.SPACE:
        if not isinstance(kernel, RadialKernel):
            raise InputError(f"c on ℝᵈ needs a kernel that decays with distance, got {kernel!r}")
        return Estimate(math.inf, 0.0)
    return _one(p, q, kernel, tolerance, CovariancePair.spectral_constant)


def require_integrable(p: Law, q: Law, kernel: Kernel) -> None:
    """Refuse laws whose population values are out of reach, without computing any."""
    bandwidth = numeric_bandwidth(kernel)
    if common_domain(p, q) is Domain.FINITE:
        require_room(len(finite_nodes(p, q).points))
    elif len(list(islice(rules(p, q, bandwidth), 2))) < 2:  # an error estimate takes two rules
        raise _too_many_nodes(p, bandwidth)


def refined(
    p: Law,
    q: Law,
    kernel: Kernel,
    tolerance: float,
    measure: Callable[[CovariancePair], list[Estimate]],
) -> tuple[CovariancePair, list[Estimate]]:
    """The finest rule needed, and `measure` on it with the quadrature error added to its errors."""
    require_positive("tolerance", tolerance)
    bandwidth = numeric_bandwidth(kernel)
    if common_domain(p, q) is Domain.FINITE:
        pair = CovariancePair(finite_nodes(p, q), kernel)
        return pair, measure(pair)
    coarse: list[Estimate] = []
    best: list[Estimate] = []
    for nodes in rules(p, q, bandwidth):
        pair = CovariancePair(nodes, kernel)
        fine = measure(pair)
        if coarse:
            changes = [_change(*both) for both in zip(coarse, fine, strict=True)]
            # Richardson's estimate for the slowest convergence that we meet, first order.
            best = [
                Estimate(estimate.value, estimate.error + change / (REFINEMENT - 1))
                for estimate, change in zip(fine, changes, strict=True)
            ]
            settled = (c <= tolerance + e.error for c, e in zip(changes, fine, strict=True))
            if all(settled) or pair.rank > MOST_RANK:
                break
        coarse = fine
    if not best:
        raise _too_many_nodes(p, bandwidth)
    return pair, best


def _one(
    p: Law, q: Law, kernel: Kernel, tolerance: float, measure: Callable[[CovariancePair], Estimate]
) -> Estimate:
    _, (estimate,) = refined(p, q, kernel, tolerance, lambda pair: [measure(pair)])
    return estimate


def _too_many_nodes(p: Law, bandwidth: float) -> InputError:
    return InputError(
        f"quadrature may use {MOST_NODES} nodes, and these laws need more (d = {p.dimension}, "
        f"bandwidth {bandwidth:g}): use one or two dimensions, wider components, a wider "
        "kernel, or on_grid"
    )


def _change(coarse: Estimate, fine: Estimate) -> float:
    same = np.array_equal(coarse.value, fine.value, equal_nan=True)  # ∞ − ∞ is NaN
    return 0.0 if same else abs(coarse.value - fine.value)


def _closed_cross_term(p: Law, q: Law, kernel: Kernel) -> Estimate | None:
    if not (isinstance(p, Normal) and isinstance(q, Normal) and type(kernel) is Gaussian):
        return None
    if len(listed(kernel.bandwidth)) > 1:
        return None
    value = gaussian_cross_term(p.centre, p.matrix, q.centre, q.matrix, numeric_bandwidth(kernel))
    # The value can go as the inverse of q's smallest variance, which has the fewest digits.
    return Estimate(value, ROUNDING * p.dimension * float(np.linalg.cond(q.matrix)) * abs(value))


def numeric_bandwidth(kernel: Kernel) -> float:
    """The bandwidth or, of several, the narrowest, which a quadrature rule must resolve."""
    if isinstance(kernel.bandwidth, str):
        raise InputError(f"population values need a numeric bandwidth, got {kernel.bandwidth!r}")
    return float(np.min(current_values(kernel.bandwidth)))
