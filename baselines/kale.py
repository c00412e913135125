"""KALE, the KL approximate lower-bound estimator (Glaser, Arbel and Gretton 2021)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from kkl.baselines.solvers.kale_solver import RatioSolver
from kkl.baselines.solvers.mean_discrepancy import from_fields
from kkl.baselines.solvers.witness import WitnessFunction, require_regularisation
from kkl.clouds import ArrayInput, Cloud, as_pair
from kkl.divergence import TargetFirst
from kkl.errors import require_between
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel

# At a weightless point of the target the witness has no bound, and 0 · e^h must stay 0.
LARGEST_LOG_RATIO = 500.0


@dataclass(frozen=True)
class KALE(TargetFirst, KernelDivergence):
    """(1 + λ) min over u > 0 of 1 + Σ u_j log(u_j/b_j) − Σ u_j + ‖Σ u_j φ(y_j) − μ_p‖²/(2λ).

    It tends to half of `MMD` as λ → ∞, and to the KL divergence as λ → 0.

    Args:
        kernel: The kernel of the feature map φ.
        regularisation: λ, from 1e-7 to 1e12.
        tolerance: The inner solver's largest duality gap, as a share of the value. The witness,
            whose gradient moves the points, errs by its square root.
    """

    kernel: Kernel
    regularisation: float
    tolerance: float = 1e-12

    def __post_init__(self) -> None:
        super().__post_init__()
        require_regularisation(self.regularisation)
        require_between("tolerance", self.tolerance, 0, 0.1)

    def towards(self, y: Cloud) -> "KALETowards":
        return KALETowards(self, y)

    def kernel_term(self, x: Cloud, y: Cloud, live: Kernel) -> Tensor:
        with torch.no_grad():
            towards = self.towards(y)
        return towards.scale / 2 * towards.witness.kernel_term(x, towards.solver, live)

    def value_and_gap(
        self,
        x: ArrayInput,
        y: ArrayInput,
        x_weights: ArrayInput | None = None,
        y_weights: ArrayInput | None = None,
    ) -> tuple[float, float]:
        """The value, with a certificate of its accuracy.

        Args:
            x: Points of shape (n, d).
            y: Points of shape (m, d).
            x_weights: The weights of x, of shape (n,). They are equal by default.
            y_weights: The weights of y, of shape (m,). They are equal by default.

        Returns:
            The value and its duality gap. Up to rounding, KALE is in [value − gap, value].
        """
        source, target = (cloud.detach() for cloud in as_pair(x, y, x_weights, y_weights))
        with self.grad_mode():
            evaluator = self.resolve_for(source, target).towards(target)
            return float(evaluator(source, Wanted()).value), evaluator.duality_gap


class KALETowards:
    """KALE from one target. `duality_gap` belongs to the last evaluation."""

    def __init__(self, divergence: KALE, y: Cloud) -> None:
        regularisation = divergence.regularisation
        self.scale = 1 + regularisation
        self.witness = WitnessFunction(divergence.kernel, regularisation, y)
        self.solver = RatioSolver(
            self.witness.gram, self.witness.weights, regularisation, divergence.tolerance
        )
        self.duality_gap = math.nan

    def __call__(self, x: Cloud, wanted: Wanted) -> Evaluation:
        fit, at_x, at_y = self.witness.fit(x, self.solver, wanted)
        self.duality_gap = self.scale * fit.gap
        # With u held at its optimum, the first variations are h at x and 1 − e^h at y.
        if at_x is not None:
            at_x = self.scale * at_x
        if at_y is not None:
            logs = at_y[:1].clamp(max=LARGEST_LOG_RATIO)
            at_y = -self.scale * torch.cat([logs.expm1(), logs.exp() * at_y[1:]])
        return from_fields(x.points.new_tensor(self.scale * fit.value), at_x, at_y)
