"""Positive definite kernels with k(x, x) = 1."""

from kkl.kernels.bandwidths import median_distance as median_distance
from kkl.kernels.base import Kernel as Kernel
from kkl.kernels.base import RadialKernel as RadialKernel
from kkl.kernels.base import require_unit_diagonal as require_unit_diagonal
from kkl.kernels.built_in import Gaussian as Gaussian
from kkl.kernels.built_in import InverseMultiquadric as InverseMultiquadric
from kkl.kernels.built_in import Laplace as Laplace
from kkl.kernels.built_in import Periodic as Periodic
from kkl.kernels.on_features import OnFeatures as OnFeatures
