"""KKL_α from a rational logarithm, which leaves the target to be decomposed only once (derived).

With γ = α/(1 − α), a rule log e ≈ c − Σ w/(e + t), and Woodbury's identity,

    KKL_α = log(1/α) − Σ w [ Tr K_p (t + γ K_p)⁻¹ − Tr H (t + γ H)⁻¹ ]
    H = K_p − K_pq (K_q + t)⁻¹ K_qp

where all Gram matrices have √weights on both sides. H is of size n and free of α, and nothing is
divided by α.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_kl.closed_form import weighted
from kkl.kernel_kl.log_rule import log_rule
from kkl.kernels import Kernel, require_unit_diagonal
from kkl.low_rank.embedding import field_of
from kkl.low_rank.features import own_gram
from kkl.numerics.linalg import row_products, spectrum, spectrum_within

# Below this share of the largest, an eigenvalue is rounding noise.
_NOISE = 2e-16
# A gradient needs inverses, so its rule ends at this share, which keeps the poles above the noise.
_LOWEST_INVERTED = 5e-15
# This share on K_q's diagonal outweighs its rounding errors, and keeps each t + γH positive.
_MARGIN = 1e-15
_LOWEST_ROUGH = 1e-12
# The poles are taken a few at a time, so that their matrices stay in the processor's cache.
_CPU_ENTRIES, _GPU_ENTRIES = 2**17, 2**26


@dataclass(frozen=True)
class TargetSpectrum:
    """K_q = U diag(values) Uᵀ without its null space. `vectors` is √b U."""

    kernel: Kernel
    points: Tensor
    values: Tensor
    vectors: Tensor

    @classmethod
    def of(cls, y: Cloud, kernel: Kernel, features: Tensor | None = None) -> "TargetSpectrum":
        """Features of y, one to a column, save time where there are far fewer rows than columns."""
        roots = y.weights.sqrt()
        gram = weighted(own_gram(y.points, kernel), roots)
        if features is None or 2 * len(features) > len(gram):
            values, vectors = spectrum(gram)
        else:
            values, vectors = spectrum_within(gram, torch.linalg.qr((features * roots).T).Q)
        null = int((values < _NOISE * values[-1]).sum())
        return cls(kernel, y.points, values[null:], roots[:, None] * vectors[:, null:])


class RationalForm:
    """The form for one source against a decomposed target."""

    def __init__(self, x: Cloud, target: TargetSpectrum, tolerance: float) -> None:
        self._x, self._target, self._tolerance = x, target, tolerance
        self._points, self._roots = torch.cat([x.points, target.points]), x.weights.sqrt()
        self._gram, n = target.kernel.gram(x.points, self._points), len(x.points)
        require_unit_diagonal(self._gram[:, :n], target.kernel)
        self._own = weighted(self._gram[:, :n], self._roots)
        self._own_spectrum = spectrum(self._own)
        self._own_spectrum.values.clamp_(min=0)
        self._cross = (self._gram[:, n:] @ target.vectors).mul_(self._roots[:, None])

    def path(self, alphas: Sequence[float]) -> Tensor:
        """The values at each α in (0, 1), from the eigenvalues of each H."""
        gammas = [alpha / (1 - alpha) for alpha in alphas]
        # The modes below e hold at most n e/γ of p's mass.
        knee = min(gammas) / len(self._own)
        low = max(self._lowest(min(gammas)), self._tolerance / 100 * knee)
        poles, weights = self._rule(low, knee, self._highest(max(gammas)))
        left = torch.cat([torch.linalg.eigvalsh(each) for _, _, each in self._complements(poles)])

        def traces(values: Tensor, gamma: float) -> Tensor:
            return (values / (poles[:, None] + gamma * values)).sum(1)

        own, left = self._own_spectrum.values, left.clamp_(min=0)
        integrals = [weights @ (traces(own, gamma) - traces(left, gamma)) for gamma in gammas]
        return -poles.new_tensor(alphas).log() - torch.stack(integrals)

    def evaluate(self, alpha: float, wanted: Wanted) -> Evaluation | None:
        """The value and the derivatives in x, or None if K is too near singular for them.

        With G = w t (t + γH)⁻², each pole adds G to the derivative in K_p, and
        −2 G K_pq (K_q + t)⁻¹ to that in K_pq.
        """
        gamma, own = alpha / (1 - alpha), self._own_spectrum.values
        high = self._highest(gamma)
        low, knee = self._lowest(gamma), gamma / len(own)
        if not self._target.kernel.smooth:
            # At a kink, the smallest eigenvalue pulls as hard as any.
            if low < _LOWEST_ROUGH * high:
                return None
            knee = low
        poles, weights = self._rule(max(low, _LOWEST_INVERTED * high), knee, high)
        resolvents = (poles[:, None] + gamma * own).reciprocal_()
        value = -math.log(alpha) - weights @ resolvents @ own
        in_own = self._own_spectrum.with_values(-(weights * poles) @ resolvents.square_())
        in_cross, failures = torch.zeros_like(self._cross), []
        moves = wanted.x_gradient or wanted.x_variation
        for part, solved, complements in self._complements(poles + _MARGIN * high):
            shifted = gamma * complements
            shifted.diagonal(0, 1, 2).add_(poles[part, None])
            factors, failed = torch.linalg.cholesky_ex(shifted)
            failures.append(failed)
            identity = torch.eye(len(own), dtype=own.dtype, device=own.device)
            halves = torch.linalg.solve_triangular(factors, identity, upper=False)
            inverses = row_products(halves.mT)
            value += weights[part] @ complements.mul_(inverses).sum((1, 2))
            if moves:
                pulls = row_products(inverses)
                pulls.mul_((weights * poles)[part, None, None])
                in_own += pulls.sum(0)
                in_cross.addmm_(pulls.flatten(0, 1).T, solved.flatten(0, 1), alpha=-1)
        if torch.cat(failures).any():
            return None
        if not moves:
            return Evaluation(value)
        coefficients = torch.cat([in_own.mul_(self._roots), in_cross @ self._target.vectors.T], 1)
        gradient, variation = field_of(
            self._target.kernel,
            self._x.points,
            self._points,
            self._gram,
            coefficients.div_(self._roots[:, None]),
            wanted.x_gradient,
            wanted.x_variation,
        )
        # The constant that the other forms' variations have.
        constant = -math.log(alpha) - 1
        return Evaluation(value, gradient, None if variation is None else variation + constant)

    def _complements(self, poles: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some poles at a time, each with K_pq (K_q + t)⁻¹ in the basis U, and with H."""
        entries = _CPU_ENTRIES if poles.is_cpu else _GPU_ENTRIES
        count = max(1, entries // max(self._cross.numel(), self._own.numel()))
        for start in range(0, len(poles), count):
            part = slice(start, start + count)
            scales = (self._target.values + poles[part, None, None]).rsqrt_()
            half = self._cross * scales
            complements = self._own - row_products(half)
            yield part, half.mul_(scales), complements

    def _highest(self, gamma: float) -> float:
        """A bound above the spectrum of K/(1 − α)."""
        return float(self._target.values[-1] + gamma * self._own_spectrum.values[-1])

    def _lowest(self, gamma: float) -> float:
        """A bound below it: K/(1 − α) exceeds e if e ≤ s < K_q and e ≤ γ H(−s)."""
        own, target = self._own_spectrum.values, self._target.values
        shift = float(torch.minimum(target[0] / 4, gamma * own[0]))
        if shift < _LOWEST_INVERTED * self._highest(gamma):
            return 0.0
        _, _, complement = next(self._complements(own.new_tensor([-shift])))
        return min(shift, gamma * float(torch.linalg.eigvalsh(complement)[0, 0]))

    def _rule(self, low: float, knee: float, high: float) -> tuple[Tensor, Tensor]:
        poles, weights = self._own.new_tensor(log_rule(low, knee, high, self._tolerance / 4))
        return poles, weights
