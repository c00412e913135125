"""The two bounds of Chazal, Korba and Bach (2024), as plain functions of their ingredients.

Both assume dp/dq ≤ 1/μ. `kkl.theory.density_ratio` finds μ, and `kkl.theory.population` finds c and
Tr Σ_p log Σ_q. docs/bounds.md says which parts of our reading are unconfirmed.
"""

import math

from scipy.optimize import brentq

from kkl.errors import InputError, is_number, require_between, require_count

LARGEST_SAMPLE_ALPHA = 0.5


def alpha_bound(alpha: float, mu: float, cross_term: float) -> float:
    """The bound on |KKL_α(p‖q) − KKL(p‖q)|, for 0 ≤ α < 1 and `cross_term` = Tr Σ_p log Σ_q:

    [ α (1 + 1/μ) + α² (1 + 1/μ²)/(1 − α) ] · |Tr Σ_p log Σ_q|
    """
    if not (is_number(alpha) and 0 <= alpha < 1):
        raise InputError(f"alpha must be a number in [0, 1), got {alpha!r}")
    _require_fraction("mu", mu, 1)
    if not is_number(cross_term):
        raise InputError(f"cross_term must be a finite number, got {cross_term!r}")
    relative = alpha / mu
    return (alpha + relative + (alpha**2 + relative * relative) / (1 - alpha)) * abs(cross_term)


def sample_bound(n: int, m: int, alpha: float, mu: float, c: float) -> float:
    """The bound on E|KKL_α(p̂‖q̂) − KKL_α(p‖q)| for n draws from p and m from q, 0 < α ≤ ½:

    35 (2√c + log n)/(α μ √N) + [ 1 + 1/μ + c (24 log n)² (1 + n/N)/(α μ²) ]/N,  N = min(n, m)

    The bracketing, the condition on α and the definition of c are unconfirmed.
    """
    require_count("n", n)
    require_count("m", m)
    _require_sample_assumptions(alpha, mu, c)
    return _sample_bound(n, m, alpha, mu, c)


def largest_sample_error(alpha: float, value: float) -> float:
    """The furthest that any estimate, which lies in [0, log(1/α)], can be from KKL_α = `value`."""
    _require_fraction("alpha", alpha, 1)
    return max(value, -math.log(alpha) - value)


def informative_size(alpha: float, mu: float, c: float, value: float, m_over_n: float = 1) -> float:
    """The n from which `sample_bound` lies below `largest_sample_error`; infinite past 10³⁰⁰."""
    _require_sample_assumptions(alpha, mu, c)
    largest = largest_sample_error(alpha, value)

    def excess(digits: float) -> float:
        n = 10**digits
        return _sample_bound(n, m_over_n * n, alpha, mu, c) - largest

    # The bound falls from n = 10 on, and there it is far above log(1/α), so one root lies between.
    return 10 ** float(brentq(excess, 1, 300)) if excess(300) < 0 else math.inf


def _sample_bound(n: float, m: float, alpha: float, mu: float, c: float) -> float:
    smaller, log_n = min(n, m), math.log(n)
    slow = 35 * (2 * math.sqrt(c) + log_n) / alpha / mu
    fast = 1 + 1 / mu + c * (24 * log_n) ** 2 * (1 + n / smaller) / alpha / mu / mu
    return slow / math.sqrt(smaller) + fast / smaller


def _require_sample_assumptions(alpha: float, mu: float, c: float) -> None:
    _require_fraction("alpha", alpha, LARGEST_SAMPLE_ALPHA)
    _require_fraction("mu", mu, 1)
    require_between("c", c, 0)


def _require_fraction(name: str, value: float, most: float) -> None:
    if not (is_number(value) and 0 < value <= most):
        raise InputError(f"{name} must be a number in (0, {most:g}], got {value!r}")
