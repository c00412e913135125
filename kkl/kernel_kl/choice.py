"""Which algorithm runs when, with every threshold. The first row that applies is taken.

| The input                                 | Algorithm               | Decided by                 |
|-------------------------------------------|-------------------------|----------------------------|
| A batch of small pairs                    | batches                 | is_batched                 |
| A bound target: many points, d ≤ 2        | feature_form, Fourier   | fourier_box                |
| A bound target: many points, low rank     | feature_form, sketch    | is_sketched                |
| A bound target: few particles             | rational_form           | bound_rational_form_pays   |
| Groups that cannot see each other         | cluster_sum, and for    | cluster_distance           |
|                                           | each the rows below     |                            |
| Very few points                           | feature_form, landmarks | FEW_POINTS                 |
| Many points, d ≤ 2                        | feature_form, Fourier   | fourier_box                |
| A low rank, or too many points to fit     | feature_form, landmarks | select_landmarks           |
| Few particles                             | rational_form           | unbound_rational_form_pays |
| Many α                                    | rational_form           | rational_path_pays         |
| One α, and a Gram matrix of full rank     | closed_form             | is_resolved                |
| Anything else                             | feature_form, landmarks |                            |

Costs count the operations of a matrix product that take as long. They only steer the choice: every
algorithm that is allowed keeps the promise.
"""

import math
from collections.abc import Sequence

import torch

from kkl.clouds import Cloud
from kkl.evaluation import Wanted
from kkl.kernels import Gaussian, Kernel
from kkl.low_rank.clusters import reach, widths
from kkl.low_rank.features import EXACT_RESIDUAL, ONE_ROUND_POINTS
from kkl.low_rank.fourier import FourierBox
from kkl.numerics.distances import spread_sample
from kkl.numerics.memory import fits

DEFAULT_TOLERANCE = 1e-8
SMALLEST_ALPHA = 1e-9

# Accuracy: where each algorithm keeps the promise.

#: From this α on, one decomposition of Σ_α resolves the modes that Σ_p reaches.
PLAIN_FEATURES_ALPHA = 0.01
#: The closed form decomposes the eigenvalues below this share of the largest again, at small α.
CLOSED_FORM_SHARE = 1e-5
# Without that, its 1/α lifts its rounding error to as much as this over α.
_CLOSED_FORM_ROUNDING = 0.99e-12
# Transforms, sketches and the rational gradient leave errors near 1e-15 in Σ_q, beside α Σ_p.
_SMALLEST_COARSE_ALPHA = 1e-4
# Forms that work on K_p cannot resolve a particle of less weight.
_SMALLEST_RESOLVED_WEIGHT = 1e-12
# The ratio of the ends of the widest range on which one rational logarithm holds.
_LOG_RULE_RANGE = 1e-12
_FOURIER_CUTOFF = 7.5
# The gradient in y magnifies what features miss by 1/√α, which below this needs a halo.
_HALO_ALPHA = 1e-3

# Speed.

#: Smaller clusters are joined into groups of about this size, and so few points are never split.
SMALLEST_GROUP = 64
#: Up to this many points, the features cost less than testing for the closed form and using it.
FEW_POINTS = 64
#: Σ_p is decomposed within its own range if its rank is below this share of its size.
COMPRESSED_RANK_SHARE = 0.8
#: The features of this many points always fit, and finding the free memory would slow them.
UNGUARDED_POINTS = 2800
_MOST_BATCHED_POINTS = 256
_MOST_HALO_POINTS = 2048
_LARGEST_DECOMPOSED_TARGET = 4096
_FEWEST_FOURIER_POINTS = 3000
_MOST_FREQUENCIES = 12_000
# On a GPU, landmarks are cheap, and the Fourier matrices visit the host.
_FEWEST_GPU_FOURIER_POINTS, _MOST_GPU_FREQUENCIES = 200_000, 2000
# A sketch is made once, for about this many steps.
_STEPS = 50


def residual(kernel: Kernel, alpha: float, tolerance: float) -> float:
    """What landmarks may miss. The gradient's error is its root, the value's 12/√α of it."""
    if not kernel.smooth:
        return EXACT_RESIDUAL  # At a kink, a near twin left out gets a wholly wrong gradient.
    for_gradient = EXACT_RESIDUAL * (tolerance / DEFAULT_TOLERANCE) ** 2
    return max(EXACT_RESIDUAL, min(for_gradient, tolerance * math.sqrt(alpha) / 50))


def closed_form_is_plain(alpha: float, tolerance: float) -> bool:
    return alpha * tolerance >= _CLOSED_FORM_ROUNDING


def least_closed_form_eigenvalues(
    alpha: float, tolerance: float, count: int
) -> tuple[float, float]:
    """The least eigenvalues of K that the closed form resolves, along p's points and q's.

    Eigenvalues carry an error of 1e-16. One of size e · α/n passes that on to the gradient, times
    1/(α √e). A second decomposition shrinks the error along p's points, whose rows are small.
    """

    def least(error: float) -> float:
        return max(1e-12, (error / (alpha * tolerance)) ** 2) * min(alpha, 1 - alpha) / count

    gain = 1 if closed_form_is_plain(alpha, tolerance) else max(CLOSED_FORM_SHARE, alpha)
    return least(1e-15 * gain), least(1e-15)


def needs_halo(kernel: Kernel, alpha: float, wanted: Wanted) -> bool:
    return wanted.y_gradient and alpha < _HALO_ALPHA and kernel.smooth


def halo_fits(rank: int, dimension: int) -> bool:
    return rank * dimension <= _MOST_HALO_POINTS


def resolves_particles(p: Cloud) -> bool:
    return float(p.weights.min()) >= _SMALLEST_RESOLVED_WEIGHT


def is_batched(p: Cloud, q: Cloud, alpha: float) -> bool:
    return (
        0 < alpha < 1
        and p.points.shape[1] + q.points.shape[1] <= _MOST_BATCHED_POINTS
        and resolves_particles(p)
        and bool(q.weights.all())
    )


def is_sketched(m: int, alpha: float) -> bool:
    return m > _LARGEST_DECOMPOSED_TARGET and alpha >= _SMALLEST_COARSE_ALPHA


def is_outnumbered(n: int, m: int) -> bool:
    """Whether a step against a sketch costs less than any pass over the target."""
    return 4 * n <= m


def cluster_distance(
    p: Cloud, q: Cloud, kernel: Kernel, alpha: float, tolerance: float
) -> float | None:
    """The gap that separates two clusters, or None if the clouds are too compact to search.

    A coupling k between clusters moves the value by no more than about k/α.
    """
    gap = reach(kernel, tolerance * alpha / 10)
    if p.points.shape[0] + q.points.shape[0] <= 2 * SMALLEST_GROUP or math.isinf(gap):
        return None
    return gap * kernel.sigma if math.hypot(*widths(kernel, p.points, q.points)) > 2 * gap else None


def fourier_box(
    p: Cloud, q: Cloud, kernel: Kernel, alpha: float, *, bound: bool = False
) -> FourierBox | None:
    """The box for Fourier features, if they are accurate enough and cheaper than landmarks."""
    (n, dimension), m, on_cpu = p.points.shape, len(q.points), p.points.is_cpu
    if not (
        n + m >= (_FEWEST_FOURIER_POINTS if on_cpu else _FEWEST_GPU_FOURIER_POINTS)
        and type(kernel) is Gaussian
        and dimension <= 2
        and alpha >= _SMALLEST_COARSE_ALPHA
    ):
        return None
    sides = widths(kernel, p.points, q.points)
    box = FourierBox.around(q.points, sides, kernel.sigma, _FOURIER_CUTOFF)
    size = math.prod(box.shape())
    if size > (_MOST_FREQUENCIES if on_cpu else _MOST_GPU_FREQUENCIES):
        return None
    count = n + (min(m, max(_LARGEST_DECOMPOSED_TARGET, m // _STEPS)) if bound else m)
    pays = _fourier_pays(p, q, box, count)
    return box if pays and fits(4 * 8 * size**2, torch.device("cpu")) else None


def _fourier_pays(p: Cloud, q: Cloud, box: FourierBox, count: int) -> bool:
    """Against landmarks for this many points, at a rank guessed from the cells that they occupy."""
    size, dimension = int(box.masses.count_nonzero()), len(box.lengths)
    sample = torch.cat([c.points[spread_sample(len(c.points), 1024)] for c in (p, q)])
    cells = (sample - sample[0]).div_(box.bandwidth).floor_()
    keys = cells[:, 0] + math.pi * cells[:, -1]
    rank: float = min(size / 2, 10**dimension + 2.5**dimension * len(keys.unique()))
    return size**2 * (1500 + 6 * rank) < count * rank * (600 + 4 * rank)


def allows_rational_form(p: Cloud, alpha: float) -> bool:
    return alpha >= _SMALLEST_COARSE_ALPHA and resolves_particles(p)


def particle_form_pays(p: Cloud, rank: int) -> bool:
    return p.points.shape[0] <= rank and resolves_particles(p)


def bound_rational_form_pays(n: int, m: int, rank: int, groups: list[tuple[int, int]]) -> bool:
    """Against a target of this rank, where the other way is to take groups of these sizes."""
    # Particles add to the rank, but seldom by more than half of it.
    other = sum(_feature_cost(i, j, min(j, rank) + min(i, rank // 2)) for i, j in groups)
    return _rational_cost(n, m, rank) < other


def unbound_rational_form_pays(p: Cloud, m: int, alpha: float, wanted: Wanted) -> bool:
    """At a rank near n + m."""
    n = len(p.points)
    return (
        n + m > ONE_ROUND_POINTS
        and _spectrum_cost(m) + _rational_cost(n, m, m) < _spectrum_cost(n + m) + 6 * n * m * m
        and not any(wanted[2:])
        and allows_rational_form(p, alpha)
    )


def rational_path_pays(n: int, m: int, rank: int, alphas: Sequence[float]) -> bool:
    """Some 30 spectra of size n, against one of the rank's size for each α."""
    if min(alphas) * (1 - max(alphas)) / n < _LOG_RULE_RANGE:
        return False
    once = _spectrum_cost(m) + 30 * (n * n * m + _spectrum_cost(n) / 2) + 1e8
    return once < len(alphas) * (_spectrum_cost(rank) + 3 * rank**3)


def _rational_cost(n: int, m: int, rank: int) -> float:
    poles = 24 if rank == m else 36
    return 4 * n * m * rank + poles * (n * rank * (4 * n + 50) + 10 * n**3 + 500 * n**2) + 5e7


def _feature_cost(n: int, m: int, rank: int) -> float:
    return _spectrum_cost(rank) + (n + m) * rank * (2 * rank + 600) + 6 * n * rank**2 + 4e7


def _spectrum_cost(size: int) -> float:
    return 7 * size**3 + 1800 * size**2
