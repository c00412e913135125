from .drmmd import DrMMD as DrMMD
from .energy import Energy as Energy
from .kale import KALE as KALE
from .mmd import MMD as MMD
from .noisy_mmd import NoisyMMD as NoisyMMD
from .sinkhorn import Sinkhorn as Sinkhorn
from .solvers.convergence import NotConverged as NotConverged
from .svgd import SVGD as SVGD
