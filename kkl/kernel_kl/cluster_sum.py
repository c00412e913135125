"""KKL_α as a sum over groups of points that cannot see each other (derived).

If group c has the masses a_c under p and b_c under q, w_c = α a_c + (1 − α) b_c and
α_c = α a_c/w_c, then

    KKL_α(p‖q) = Σ_c a_c [ log(a_c/w_c) + KKL_{α_c}(p_c‖q_c) ]

Rounding errors grow like 1/α_c, but they count with a_c ≤ α_c/α, so a tiny α_c does no harm.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.evaluation import Evaluation, Wanted
from kkl.low_rank.clusters import cluster_labels, packed

# Keeps α_c within (0, 1), with room for its products, when one mass is negligible.
_LEAST_ALPHA, _LARGEST_ALPHA = 1e-100, 1 - 2**-50


class Group(NamedTuple):
    """The indices of a group's points in p and in q."""

    in_p: Tensor
    in_q: Tensor


class _Part:
    """A group as a problem of its own."""

    def __init__(self, group: Group, p: Cloud, q: Cloud) -> None:
        a, b = p.weights[group.in_p], q.weights[group.in_q]
        masses: list[float] = torch.stack([a.sum(), b.sum()]).tolist()
        self.p_mass, self.q_mass = masses
        self.p = Cloud(p.points[group.in_p], a.div_(self.p_mass))
        self.q = Cloud(q.points[group.in_q], b.div_(self.q_mass))

    def ratio(self, alpha: float) -> float:
        """a_c/w_c."""
        return self.p_mass / (alpha * self.p_mass + (1 - alpha) * self.q_mass)

    def alpha(self, alpha: float) -> float:
        return min(max(alpha * self.ratio(alpha), _LEAST_ALPHA), _LARGEST_ALPHA)

    def excess(self, alpha: float, value: Tensor) -> Tensor:
        """Its term, less the a_c log(1/α) that it would add if it had no points of q."""
        return self.p_mass * (value + (math.log(alpha) + math.log(self.ratio(alpha))))


def find_groups(p: Cloud, q: Cloud, distance: float, smallest: int) -> list[Group] | None:
    """The groups that have points of both clouds, or None if all the points make one."""
    n = len(p.points)
    labels = cluster_labels(torch.cat([p.points, q.points]), distance)
    count = int(labels.max()) + 1
    if count == 1:
        return None
    mixed = (labels[:n].bincount(minlength=count) > 0) & (labels[n:].bincount(minlength=count) > 0)
    (members,) = mixed[labels].nonzero(as_tuple=True)
    if not len(members):
        return []
    groups = [members[indices] for indices in packed(labels[members], smallest)]
    return [Group(group[group < n], group[group >= n] - n) for group in groups]


def sum_over_groups(
    groups: Sequence[Group],
    p: Cloud,
    q: Cloud,
    alpha: float,
    wanted: Wanted,
    evaluate: Callable[[Cloud, Cloud, float, Wanted], Evaluation],
) -> Evaluation:
    """The whole evaluation from that of each group. Points outside the groups feel no pull."""
    value = p.points.new_tensor(-math.log(alpha))
    x_gradient, x_variation, y_gradient, y_variation = (
        torch.zeros_like(like) if needed else None
        for like, needed in zip((*p, *q), wanted, strict=True)
    )
    if x_variation is not None:
        x_variation -= math.log(alpha) + 1
    for group in groups:
        part = _Part(group, p, q)
        found = evaluate(part.p, part.q, part.alpha(alpha), wanted)
        value += part.excess(alpha, found.value)
        # The operator A of a group gains log(a_c/w_c), and its B a factor.
        ratio = part.ratio(alpha)
        factor = ratio * (1 - alpha) / (1 - part.alpha(alpha))
        for whole, own, indices, scale, shift in (
            (x_gradient, found.x_gradient, group.in_p, 1, 0),
            (x_variation, found.x_variation, group.in_p, 1, math.log(ratio)),
            (y_gradient, found.y_gradient, group.in_q, factor, 0),
            (y_variation, found.y_variation, group.in_q, factor, 0),
        ):
            if whole is not None and own is not None:
                whole[indices] = scale * own + shift
    return Evaluation(value, x_gradient, x_variation, y_gradient, y_variation)


def path_over_groups(
    groups: Sequence[Group],
    p: Cloud,
    q: Cloud,
    alphas: Sequence[float],
    path: Callable[[Cloud, Cloud, Sequence[float]], Tensor],
) -> Tensor:
    """The values at each α, from those of each group."""
    values = -p.points.new_tensor(alphas).log()
    for group in groups:
        part = _Part(group, p, q)
        found = path(part.p, part.q, [part.alpha(alpha) for alpha in alphas])
        values += torch.stack([part.excess(*each) for each in zip(alphas, found, strict=True)])
    return values
