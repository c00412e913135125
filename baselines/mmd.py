"""The squared maximum mean discrepancy."""

from dataclasses import dataclass, field

from kkl.baselines.kernel_blocks import interaction_of
from kkl.baselines.mean_discrepancy import MeanDiscrepancy
from kkl.clouds import Cloud
from kkl.divergence import Evaluation, Evaluator, KernelDivergence, Wanted
from kkl.kernels import Gaussian, Kernel


@dataclass(frozen=True)
class MMD(KernelDivergence):
    """‖μ_p − μ_q‖² for the kernel means μ, as a V-statistic, with no root and no half.

    >>> MMD(Gaussian(bandwidth=1.0))([0.0], [100.0])
    2.0
    """

    kernel: Kernel = field(default_factory=Gaussian)

    def evaluate(self, x: Cloud, y: Cloud, wanted: Wanted) -> Evaluation:
        return self.towards(y)(x, wanted)

    def towards(self, y: Cloud) -> Evaluator:
        return MeanDiscrepancy(interaction_of(self.kernel), y)
