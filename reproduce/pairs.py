"""A pair of laws and a kernel: what the two bounds are checked on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kkl.errors import InputError
from kkl.kernels import Kernel
from kkl.laws import Law
from kkl.reference_laws import Finite, Mixture
from kkl.theory.population import require_integrable
from kkl.theory.quadrature import finite_nodes


@dataclass(frozen=True)
class Pair:
    p: Law
    q: Law
    kernel: Kernel

    def __post_init__(self) -> None:
        require_integrable(self.p, self.q, self.kernel)

    def blended(self, blend: float) -> Self:
        """The pair with blend · p + (1 − blend) · q for p, which draws 1/μ towards 1."""
        p, q = self.p, self.q
        if blend == 1:
            return self
        if isinstance(p, Finite) and isinstance(q, Finite):
            weights = np.r_[blend * p.probabilities, (1 - blend) * q.probabilities]
            return replace(self, p=Finite(np.vstack([p.support, q.support]), weights))
        return replace(self, p=Mixture([blend, 1 - blend], [p, q]))

    @property
    def can_be_thinned(self) -> bool:
        return isinstance(self.p, Finite) and not finite_nodes(self.p, self.q).equal

    def thinned(self, thinning: float) -> Self:
        """A finite pair with q's weights times `thinning` where p's are larger, and normalised.

        That takes μ down by about the same factor. p stays, and so does c.
        """
        if thinning == 1:
            return self
        nodes = finite_nodes(self.p, self.q)
        weights = np.where(nodes.p > nodes.q, thinning, 1) * nodes.q
        return replace(self, q=Finite(nodes.points, weights))


def require_fractions(name: str, values: Collection[float], one_allowed: bool = False) -> None:
    """`values` must be distinct numbers in (0, 1), or in (0, 1], and at least one."""
    inside = all(0 < value < 1 or (one_allowed and value == 1) for value in values)
    if not (values and inside and len(set(values)) == len(values)):
        interval = "(0, 1]" if one_allowed else "(0, 1)"
        raise InputError(f"{name} must be distinct numbers in {interval}, got {list(values)}")
