"""The two bounds of Chazal, Korba and Bach (2024) and ours, as functions of their ingredients.

The paper's assume dp/dq ≤ 1/μ. `kkl.theory.density_ratio` finds μ, and `kkl.theory.population`
the other ingredients. docs/findings/bounds.md has our proofs, and says which parts of our
reading of the paper are unconfirmed.
"""

import math
from collections.abc import Callable

from scipy.optimize import bisect

from kkl.errors import InputError, NotApplicable, is_number, require_between, require_fraction
from kkl.kernel_kl.ceiling import kkl_ceiling

MOST_DIGITS = 50  # of an informative size


def alpha_bound(alpha: float, mu: float, cross_term: float) -> float:
    """The paper's bound on |KKL_α(p‖q) − KKL(p‖q)|:

    [ α (1 + 1/μ) + α² (1 + 1/μ²)/(1 − α) ] · |Tr Σ_p log Σ_q|

    Args:
        alpha: In [0, 1).
        mu: In (0, 1], with dp/dq ≤ 1/μ.
        cross_term: Tr Σ_p log Σ_q.
    """
    if not (is_number(alpha) and 0 <= alpha < 1):
        raise InputError(f"alpha must be a number in [0, 1), got {alpha!r}")
    require_fraction("mu", mu)
    if not is_number(cross_term):
        raise InputError(f"cross_term must be a finite number, got {cross_term!r}")
    relative = alpha / mu
    return (alpha + relative + (alpha**2 + relative * relative) / (1 - alpha)) * abs(cross_term)


def sharp_alpha_bound(alpha: float, mu: float, chi_squared: float) -> float:
    """Our bound on KKL(p‖q) − KKL_α(p‖q), not the paper's: min(α χ², log(1 + α (1/μ − 1))).

    Args:
        alpha: In [0, 1].
        mu: In [0, 1], with dp/dq ≤ 1/μ. 0 says that no such bound is known.
        chi_squared: The value of `kkl.chi_squared`. It may be infinite.

    >>> sharp_alpha_bound(0.01, mu=0.5, chi_squared=0.25)
    0.0025
    """
    require_between("alpha", alpha, 0, 1)
    require_between("mu", mu, 0, 1)
    if chi_squared != math.inf:
        require_between("chi_squared", chi_squared, 0)
    if alpha == 0:
        return 0.0
    return min(alpha * chi_squared, math.log1p(alpha * (1 - mu) / mu) if mu > 0 else math.inf)


def sample_bound(n: float, m: float, alpha: float, mu: float, c: float) -> float:
    """The paper's bound on E|KKL_α(p̂‖q̂) − KKL_α(p‖q)|, with N = min(n, m):

    35 (2√c + log n)/(α μ √N) + [ 1 + 1/μ + c (24 log n)² (1 + n/N)/(α μ²) ]/N

    The bracketing, the condition on α and the definition of c are unconfirmed.

    Args:
        n, m: The numbers of independent draws from p and from q.
        alpha: In (0, ½]. Above ½ the bound raises `NotApplicable`.
        mu: In (0, 1], with dp/dq ≤ 1/μ.
        c: The value of `kkl.spectral_constant`, which must be finite.
    """
    require_between("n", n, 1)
    require_between("m", m, 1)
    require_fraction("alpha", alpha)
    require_fraction("mu", mu)
    require_between("c", c, 0)
    if alpha > 0.5:
        raise NotApplicable(f"alpha must be at most ½, got {alpha!r}")
    smaller, log_n = min(n, m), math.log(n)
    slow = 35 * (2 * math.sqrt(c) + log_n) / alpha / mu
    fast = 1 + 1 / mu + c * (24 * log_n) ** 2 * (1 + n / smaller) / alpha / mu / mu
    return slow / math.sqrt(smaller) + fast / smaller


def largest_sample_error(alpha: float, value: float) -> float:
    """The furthest that any estimate, which lies in [0, log(1/α)], can be from KKL_α = `value`."""
    require_fraction("alpha", alpha)
    return max(value, kkl_ceiling(alpha) - value)


def informative_size(bound_at: Callable[[float], float], largest: float, least: float) -> float:
    """The n ≥ `least` from which `bound_at(n)` stays below `largest`; infinite past 10⁵⁰."""

    def side(digits: float) -> int:
        return -1 if bound_at(least * 10.0**digits) < largest else 1

    # From the top, as a bound with log n in it may also be small at the smallest n.
    last = next((digits for digits in range(MOST_DIGITS, -1, -1) if side(digits) > 0), None)
    if last is None:
        return least
    return math.inf if last == MOST_DIGITS else least * 10 ** float(bisect(side, last, last + 1))
