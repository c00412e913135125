"""The law that the sampling error of KKL_α follows as the samples grow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kkl.errors import require_between, require_fraction
from kkl.kernels import Kernel
from kkl.laws import Array, Law
from kkl.theory.covariance_pair import CovariancePair, Estimate, FlooredSpectrum
from kkl.theory.population import refined
from kkl.theory.quadrature import Domain, common_domain

# Far below the Monte Carlo error of any check, and it spares the finest quadrature rules.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class ErrorLaw:
    """How far KKL_α(p̂‖q̂) lies from KKL_α(p‖q), for many independent draws.

    Attributes:
        variance_p, variance_q: of the first variations in p and in q, each under its own law.
        null_bias: for p = q, where both variances vanish, the mean error over 1/n + 1/m.
            Otherwise 0. It is NaN for p = q on ℝᵈ, where the tails leave no such constant.
    """

    variance_p: Estimate
    variance_q: Estimate
    null_bias: Estimate

    def mean_error(self, n: float, m: float) -> Estimate:
        """E|KKL_α(p̂‖q̂) − KKL_α(p‖q)| to leading order, for n draws from p and m from q."""
        require_between("n", n, 1)
        require_between("m", m, 1)

        def law(variance_p: float, variance_q: float, null_bias: float) -> float:
            variance = variance_p / n + variance_q / m
            return math.sqrt(2 / math.pi * variance) + null_bias * (1 / n + 1 / m)

        constants = self.variance_p, self.variance_q, self.null_bias
        value = law(*(each.value for each in constants))
        return Estimate(value, law(*(each.value + each.error for each in constants)) - value)


def sample_error_law(p: Law, q: Law, alpha: float, kernel: Kernel) -> ErrorLaw:
    """The asymptotic law of the sampling error. It needs neither a bounded dp/dq nor a finite c.

    For p ≠ q the error is normal, so its mean size is √((2/π) (Var_p(F′)/n + Var_q(G′)/m)), with
    F′ and G′ the first variations. For p = q it falls like 1/n + 1/m.

    Args:
        p, q: Two laws on one domain.
        alpha: In (0, 1].
        kernel: A kernel with a numeric bandwidth.

    Returns:
        An object whose `mean_error(n, m)` is that mean size.
    """
    require_fraction("alpha", alpha)
    _, (law,) = error_laws(p, q, [alpha], kernel)
    return law


def error_laws(
    p: Law, q: Law, alphas: Sequence[float], kernel: Kernel
) -> tuple[CovariancePair, list[ErrorLaw]]:
    """The rule on which the laws have converged, and the law at each α."""
    unbounded = common_domain(p, q) is Domain.SPACE

    def constants(rule: CovariancePair, alpha: float) -> tuple[float, float, float]:
        if not rule.nodes.equal:
            return *_variances(rule, alpha), 0.0
        return 0.0, 0.0, math.nan if unbounded else (1 - alpha) ** 2 * _null_bias(rule)

    def measure(rule: CovariancePair) -> list[Estimate]:
        return [Estimate(value, 0.0) for alpha in alphas for value in constants(rule, alpha)]

    rule, values = refined(p, q, kernel, TOLERANCE, measure)
    return rule, [ErrorLaw(*values[start : start + 3]) for start in range(0, len(values), 3)]


def _variances(rule: CovariancePair, alpha: float) -> tuple[float, float]:
    """Var_p(F′) and Var_q(G′). docs/maintain/algorithms.md has the first variations."""
    own, mixed = FlooredSpectrum.of(rule.sigma_p), FlooredSpectrum.of(rule.mixed(alpha))
    along_own, along_mixed = rule.features @ own.basis, rule.features @ mixed.basis
    derivative = (mixed.basis.T @ rule.sigma_p @ mixed.basis) * mixed.log_differences(mixed)
    ratio = ((along_mixed @ derivative) * along_mixed).sum(axis=1)
    log_ratio = along_own**2 @ np.log(own.values) - along_mixed**2 @ np.log(mixed.values)
    return (
        _variance(log_ratio - alpha * ratio, rule.nodes.p),
        _variance((1 - alpha) * ratio, rule.nodes.q),
    )


def _variance(values: Array, weights: Array) -> float:
    return float(weights @ np.square(values - weights @ values))


def _null_bias(rule: CovariancePair) -> float:
    """½ Σ_jk D_jk Var_p(f_j f_k), the mean of KKL's second-order term at p = q."""
    own = FlooredSpectrum.of(rule.sigma_p)
    squares = np.square(rule.features @ own.basis)
    moments = (squares.T * rule.nodes.p) @ squares
    # The means of f_j f_k are the eigenvalues on the diagonal, where D is their inverse.
    return max(float((moments * own.log_differences(own)).sum() - own.values.sum()) / 2, 0.0)
