"""Two laws as two sets of weights on shared nodes, at ever finer spacings.

Sharing the nodes keeps the density ratio, without which the unregularised KKL would be infinite.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import softmax

from kkl.errors import InputError
from kkl.laws import Array, Law, Normal, Ring
from kkl.reference_laws import Cosine, Exponential, Finite, lattice, unmixed

REFINEMENT = math.sqrt(2)  # each rule's spacing over the next one's
MOST_NODES = 8_000
NEGLIGIBLE = 1e-18  # a node is dropped when it weighs less than this under both laws
DEPTH = -math.log(NEGLIGIBLE)
PANEL_NODES = 8


class Domain(Enum):
    FINITE = "a finite set"
    TORUS = "the torus"
    SPACE = "ℝᵈ"


@dataclass(frozen=True)
class Nodes:
    """Points (k, d), and the weights (k,) that p and q give them. Each set of weights sums to 1."""

    points: Array
    p: Array
    q: Array

    @property
    def equal(self) -> bool:
        """Whether p and q are one law, but for the rounding of their weights."""
        return np.allclose(self.p, self.q, rtol=1e-12, atol=0)


def common_domain(p: Law, q: Law) -> Domain:
    """Where both laws live. Laws that cannot share nodes are refused."""
    domains = _domain(p), _domain(q)
    if domains[0] is not domains[1] or p.dimension != q.dimension:
        raise InputError(
            f"p and q must live on one domain, got {domains[0].value} with d = {p.dimension} "
            f"and {domains[1].value} with d = {q.dimension}"
        )
    return domains[0]


def finite_nodes(p: Law, q: Law) -> Nodes:
    """The points to which either finite law gives weight, each once."""
    assert isinstance(p, Finite)
    assert isinstance(q, Finite)
    points, index = np.unique(np.vstack([p.support, q.support]), axis=0, return_inverse=True)
    index_p, index_q = np.split(index.ravel(), [len(p.support)])
    weights_p = np.bincount(index_p, p.probabilities, len(points)).astype(np.float64)
    weights_q = np.bincount(index_q, q.probabilities, len(points)).astype(np.float64)
    used = weights_p + weights_q > 0
    return Nodes(points[used], weights_p[used], weights_q[used])


def rules(p: Law, q: Law, bandwidth: float) -> Iterator[Nodes]:
    """Ever finer rules for two laws with densities, for as long as they have few enough nodes.

    Even grids converge geometrically on smooth densities that are periodic or decay. The first
    spacing resolves both the narrowest component and the kernel.
    """
    parts = [part for law in (p, q) for _, part in unmixed(law)]
    on_torus = common_domain(p, q) is Domain.TORUS
    spacing = min(bandwidth, 1) / 8 if on_torus else min(bandwidth, *map(_width, parts))
    while grid := (_torus_grid(p.dimension, spacing) if on_torus else _space_grid(parts, spacing)):
        points, log_volumes = grid
        log_p, log_q = (law.log_density(points) + log_volumes for law in (p, q))
        # A weight that underflowed to 0 would say that the point lies outside the support.
        weights_p, weights_q = (
            np.where(np.isfinite(logs), softmax(logs).clip(min=1e-300), 0)
            for logs in (log_p, log_q)
        )
        kept = np.maximum(weights_p, weights_q) > NEGLIGIBLE
        if kept.sum() > MOST_NODES:
            return
        yield Nodes(points[kept], weights_p[kept], weights_q[kept])
        spacing /= REFINEMENT


def _domain(law: Law) -> Domain:
    if isinstance(law, Finite):
        return Domain.FINITE
    parts = [part for _, part in unmixed(law)]
    if all(isinstance(part, Cosine) for part in parts):
        return Domain.TORUS
    if all(
        isinstance(part, Normal | Exponential) or (isinstance(part, Ring) and part.blur > 0)
        for part in parts
    ):
        return Domain.SPACE
    raise InputError(
        "population values need a Finite law, a mixture of Cosine laws, or a mixture of normal "
        f"laws, blurred rings and exponential laws (on_grid makes any density Finite), got {law!r}"
    )


def _torus_grid(dimension: int, spacing: float) -> tuple[Array, Array] | None:
    count = math.ceil(1 / spacing)
    if count**dimension > MOST_NODES:
        return None
    return lattice([np.arange(count) / count] * dimension), np.zeros(count**dimension)


def _space_grid(parts: list[Law], spacing: float) -> tuple[Array, Array] | None:
    """Nodes and log-volumes on one lattice, kept only around the components."""
    # An exponential density jumps at 0. Gauss–Legendre panels that meet there are not slowed by it.
    panels = any(isinstance(part, Exponential) for part in parts)
    step = spacing * (PANEL_NODES / 2 if panels else 1)
    boxes = [(np.floor(low / step), np.ceil(high / step) + 1) for low, high in map(_box, parts)]
    if max((high - low).prod() for low, high in boxes) > 50 * MOST_NODES:
        return None
    cells = [lattice([np.arange(*ends) for ends in zip(*box, strict=True)]) for box in boxes]
    corners = step * np.unique(np.vstack(cells), axis=0)
    if not panels:
        return corners, np.zeros(len(corners))
    offsets, volumes = np.polynomial.legendre.leggauss(PANEL_NODES)
    points = corners + step * (offsets + 1) / 2
    return points.reshape(-1, 1), np.tile(np.log(volumes), len(corners))


def _width(part: Law) -> float:
    """The shortest length over which the density changes."""
    if isinstance(part, Normal):
        return math.sqrt(np.linalg.eigvalsh(part.matrix)[0])
    if isinstance(part, Ring):
        return part.blur
    assert isinstance(part, Exponential)
    return 1 / part.rate


def _box(part: Law) -> tuple[Array, Array]:
    """The corners of a box outside which the density is negligible."""
    if isinstance(part, Exponential):
        return np.zeros(1), np.full(1, DEPTH / part.rate)
    deviations = math.sqrt(2 * DEPTH)
    if isinstance(part, Normal):
        reach = deviations * np.sqrt(part.matrix.diagonal())
        return part.centre - reach, part.centre + reach
    assert isinstance(part, Ring)
    reach = np.full(2, part.radius + deviations * part.blur)
    return np.asarray(part.centre) - reach, np.asarray(part.centre) + reach
