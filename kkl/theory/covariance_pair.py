"""Σ_p and Σ_q of two sets of weights on shared nodes, and what rounding does to their functions.

`kkl.KKL` is built for samples and promises a tolerance. Population values need the opposite: every
digit that float64 holds, at α = 0 too, and an honest account of the digits it does not.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import xlogy

from kkl.kernels import Kernel
from kkl.laws import Array
from kkl.numerics.linalg import log_differences, pivoted_cholesky
from kkl.numerics.memory import require_memory
from kkl.theory.quadrature import Nodes

ROUNDING = 8 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Estimate:
    """A computed value, and an estimate of how far it may lie from the true one."""

    value: float
    error: float

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.error + other.error)


@dataclass(frozen=True)
class FlooredSpectrum:
    """A covariance, or a stack of them, with no eigenvalue left below what rounding resolves."""

    values: Array
    basis: Array

    @classmethod
    def of(cls, covariance: Array) -> "FlooredSpectrum":
        values, basis = np.linalg.eigh(covariance)
        return cls(np.maximum(values, ROUNDING * values[..., -1:]), basis)

    def log_differences(self, other: "FlooredSpectrum") -> Array:
        """(log e_j − log e′_k)/(e_j − e′_k), for our eigenvalues e and the other's e′."""
        return log_differences(*map(torch.from_numpy, (self.values, other.values))).numpy()


def require_room(count: int) -> None:
    """Refuse a `CovariancePair` on more nodes than the memory holds."""
    what = f"a rule of {count:,} nodes"
    require_memory(24 * count**2, torch.device("cpu"), what, "Use fewer points.")


class CovariancePair:
    """The covariance operators of p and q, as matrices in one basis."""

    def __init__(self, nodes: Nodes, kernel: Kernel) -> None:
        self.nodes = nodes
        require_room(len(nodes.points))
        points = torch.from_numpy(nodes.points)
        # Weighting the factorisation spends its rank where either law has mass.
        self._weights = nodes.p + nodes.q
        roots = np.sqrt(self._weights)
        with torch.no_grad():
            gram = kernel.resolve(points, points).gram(points, points).numpy()
        gram *= roots
        gram *= roots[:, None]
        order, factor = pivoted_cholesky(torch.from_numpy(gram), ROUNDING * self._weights.max())
        weighted, self.rank = factor[order.argsort()].numpy(), factor.shape[1]
        self._missed = np.abs(self._weights - np.square(weighted).sum(axis=1))
        self.features: Array = weighted / roots[:, None]  # φ at each node, (nodes, rank)
        self.sigma_p, self.sigma_q = self.covariance(nodes.p), self.covariance(nodes.q)

    def covariance(self, weights: Array) -> Array:
        """Σ weights · φφᵀ for weights of either sign, (…, nodes) → (…, rank, rank)."""
        return (self.features.T * weights[..., None, :]) @ self.features

    def mixed(self, alpha: float) -> Array:
        """Σ_α = α Σ_p + (1 − α) Σ_q."""
        return alpha * self.sigma_p + (1 - alpha) * self.sigma_q

    def divergence(self, alpha: float) -> Estimate:
        """KKL_α(p‖q) = Tr Σ_p log Σ_p − Tr Σ_p log Σ_α, for α in [0, 1]."""
        if alpha == 1:
            return Estimate(0.0, 0.0)
        difference = self._own_term - self.cross_term(alpha)
        return Estimate(max(difference.value, 0.0), difference.error)

    def cross_term(self, alpha: float = 0.0) -> Estimate:
        """Tr Σ_p log Σ_α."""
        used = self.nodes.p > 0
        mixed = (alpha * self.nodes.p + (1 - alpha) * self.nodes.q)[used]
        if not mixed.all():
            return Estimate(-math.inf, 0.0)
        spectrum, basis = np.linalg.eigh(self.mixed(alpha))
        masses = ((self.sigma_p @ basis) * basis).sum(axis=0)
        floor = ROUNDING * spectrum[-1]
        resolved = spectrum.clip(min=floor)
        # To first order, an error of `floor` in Σ_α moves the trace by floor · Σ mass/eigenvalue.
        # Mass that lies below the floor, or outside the basis, meets a logarithm that we cannot
        # see. Σ_α ≥ Σ_p/ratio limits how deep that goes. A bounded ratio leaves no such mass.
        log_ratio = float((np.log(self.nodes.p[used]) - np.log(mixed)).max())
        unseen = np.abs(masses[spectrum < 2 * floor]).sum() + self._missed_by_p
        error = floor * (np.abs(masses) / resolved - np.log(resolved)).sum()
        error += unseen * (log_ratio - math.log(floor)) + ROUNDING
        return Estimate(float(masses @ np.log(resolved)), float(error))

    def regularisation_error(self, alpha: float) -> Estimate:
        """KKL − KKL_α = Tr Σ_p (log Σ_α − log Σ_q), without subtracting nearly equal numbers.

        Between the two eigenbases, the difference of the logarithms is that of the matrices
        times divided differences. So its rounding error shrinks with α, as it does itself.
        """
        mixed, target = FlooredSpectrum.of(self.mixed(alpha)), self._spectrum_q
        own, change = (mixed.basis.T @ each @ target.basis for each in (self.sigma_p, self._change))
        slope = float((own * change * mixed.log_differences(target)).sum())
        return Estimate(alpha * max(slope, 0.0), alpha * self._slope_error)

    def chi_squared(self) -> Estimate:
        """Minus the slope of KKL_α at α = 0."""
        if (self.nodes.q == 0).any():
            return Estimate(math.inf, 0.0)
        target = self._spectrum_q
        change = target.basis.T @ self._change @ target.basis
        return Estimate(
            float((change**2 * target.log_differences(target)).sum()), self._slope_error
        )

    def spectral_constant(self) -> Estimate:
        """c = ∫₀^∞ sup_x ⟨φ(x), (Σ_p + β)⁻¹ φ(x)⟩² dβ, the supremum being over the nodes."""
        lightest = float(self.nodes.p.min())
        if lightest == 0:
            return Estimate(math.inf, 0.0)  # at such a node the inner product grows like 1/β
        spectrum, basis = np.linalg.eigh(self.sigma_p)
        shares = np.square(self.features @ basis)
        # β runs evenly in its logarithm from where rounding ends to where the integrand is 1/β².
        first, last = 1e-13, 1e6
        log_betas = np.linspace(math.log(first), math.log(last), 1001)
        betas = np.exp(log_betas)
        leverages = (shares @ (1 / (spectrum.clip(min=0)[:, None] + betas))).max(axis=0)
        # What the basis misses of φ(x) can only add to the inner product, and at most this much.
        blind = (self._missed / self._weights).max() / betas
        upper = np.minimum(leverages * (1 + ROUNDING / betas) + blind, 1 / lightest)

        def integral(values: Array, stride: int = 1) -> float:
            return float(np.trapezoid((values**2 * betas)[::stride], log_betas[::stride]))

        value = integral(leverages) + 1 / last
        # Below `first` the inner product is at most 1/lightest, and grows no faster than 1/β.
        head = 2 * first * float(upper[0]) / lightest
        coarseness = abs(integral(leverages, 2) - integral(leverages))
        return Estimate(value, head + coarseness + abs(integral(upper) - integral(leverages)))

    @cached_property
    def _own_term(self) -> Estimate:
        spectrum = np.linalg.eigvalsh(self.sigma_p).clip(min=0)
        floor = ROUNDING * spectrum[-1]
        error = floor * (1 - np.log(spectrum.clip(min=floor))).sum()
        error -= self._missed_by_p * math.log(floor)
        return Estimate(float(xlogy(spectrum, spectrum).sum()), float(error))

    @cached_property
    def _missed_by_p(self) -> float:
        return float(self._missed @ (self.nodes.p / self._weights))

    @cached_property
    def _spectrum_q(self) -> FlooredSpectrum:
        return FlooredSpectrum.of(self.sigma_q)

    @cached_property
    def _change(self) -> Array:
        return self.covariance(self.nodes.p - self.nodes.q)

    @cached_property
    def _slope_error(self) -> float:
        """A slope is quadratic in Σ_p/Σ_q, so rounded or missed mass counts ratio² times."""
        with np.errstate(divide="ignore", over="ignore"):
            squared_ratio = float(np.square(self.nodes.p / self.nodes.q).max())
        rounded = self.rank * ROUNDING * float(self._spectrum_q.values[-1])
        return 2 * squared_ratio * (rounded + float(self._missed.sum()))
