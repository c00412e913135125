"""DrMMD, the de-regularised MMD (Chen et al. 2025)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.baselines.solvers.mean_discrepancy import from_fields
from kkl.baselines.solvers.target_gram import FeatureHessian, WholeHessian
from kkl.baselines.solvers.witness import Fit, WitnessFunction, require_regularisation
from kkl.clouds import Cloud
from kkl.divergence import TargetFirst
from kkl.evaluation import Evaluation, Evaluator, Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel

# A solve in the features loses a factor of 1/λ to cancellation.
# Each repeat on its residual wins that back.
FEATURE_SOLVES = 3


@dataclass(frozen=True)
class DrMMD(TargetFirst, KernelDivergence):
    """(1 + λ) ‖(Σ_q + λ)^(−1/2) (μ_p − μ_q)‖², with the uncentred covariance Σ_q.

    It tends to `MMD` as λ → ∞, and to the χ² divergence as λ → 0.

    Args:
        kernel: The kernel of the feature map.
        regularisation: λ, from 1e-7 to 1e12.
    """

    kernel: Kernel
    regularisation: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require_regularisation(self.regularisation)

    def towards(self, y: Cloud) -> Evaluator:
        return _DrMMDTowards(self.kernel, self.regularisation, y)

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor:
        with torch.no_grad():
            towards = _DrMMDTowards(self.kernel, self.regularisation, y)
        return (1 + self.regularisation) * towards.witness.kernel_term(x, towards.solve, live)


class _DrMMDTowards:
    """With h = (Σ_q + λ)⁻¹ (μ_p − μ_q), the values g = h(y) and masses u = b (1 + g) minimise

        Σ b_j g_j² + ‖μ_p − Σ u_j φ(y_j)‖²/λ

    and the minimum is DrMMD/(1 + λ). The Hessian depends on the target alone.
    """

    def __init__(self, kernel: Kernel, regularisation: float, y: Cloud) -> None:
        self.regularisation = regularisation
        self.witness = WitnessFunction(kernel, regularisation, y)
        gram, weights = self.witness.gram, self.witness.weights
        self.own_embedding = gram.times(weights)
        self.hessian = (
            FeatureHessian(gram.features, weights, regularisation)
            if gram.whole is None
            else WholeHessian(gram.whole, weights, regularisation)
        )

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        fit, at_x, at_y = self.witness.fit(x, self.solve, wanted)
        scale = 1 + self.regularisation
        # The first variations are 2h at x and −2h − h² at y.
        if at_x is not None:
            at_x = 2 * scale * at_x
        if at_y is not None:
            h = at_y[:1]
            at_y = -scale * torch.cat([h * (2 + h), 2 * (1 + h) * at_y[1:]])
        return from_fields(x.points.new_tensor(scale * fit.value), at_x, at_y)

    def solve(self, embedding: Tensor, squared_norm: float) -> Fit:
        gram, weights = self.witness.gram, self.witness.weights
        excess, fitted = torch.zeros_like(weights), self.own_embedding
        for _ in range(FEATURE_SOLVES if gram.whole is None else 1):
            excess += self.hessian.solve((embedding - fitted) / self.regularisation - excess)
            masses = weights * (1 + excess)
            fitted = gram.times(masses)
        misfit = squared_norm + masses @ (fitted - 2 * embedding)
        value = weights @ excess.square() + misfit / self.regularisation
        return Fit(max(float(value), 0.0), masses)
