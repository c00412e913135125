"""Birth-death jumps, which carry particles across gaps that no gradient spans."""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.errors import require_positive
from kkl.flows.optimisers import Iterate, Optimiser, ValueAndGradient
from kkl.kernels import Gaussian

# The steps before a search. They double after each search that moves nothing.
PATIENCE = 8
# In particles. With one too many in one cluster and one too few in another, a jump gains 1. Far
# smaller gains come from how particles lie among their neighbours, which is the gradient's job.
LEAST_GAIN = 0.25
# The most particles, and the most target points, that one search considers.
CANDIDATES = 1024
_CHUNK = 128


@dataclass(frozen=True)
class Jumps:
    """Between steps, move particles from where there are too many to where there are too few.

    A jump stands only if it lowers the objective, so any divergence can use them. Each search for
    jumps counts as one evaluation, and so does each trial.

    Args:
        width: the length over which particles are counted. Unless given, it is the divergence's
            bandwidth, or the clouds' extent if that is less or there is no kernel.
    """

    width: float | None = None

    def __post_init__(self) -> None:
        if self.width is not None:
            require_positive("width", self.width)

    def descend(
        self,
        optimiser: Optimiser,
        objective: ValueAndGradient,
        x: Tensor,
        length: float,
        target: Cloud,
        seed: int,
    ) -> Generator[Iterate, None, str]:
        """The optimiser's iterates, and one after each search. It starts afresh after a jump."""
        rng = np.random.default_rng(seed)
        iterates = optimiser(objective, x, length)
        current = next(iterates)
        yield current
        patience, elsewhere = PATIENCE, 0  # the evaluations that `iterates` has not counted
        while True:
            reason = None
            try:
                for _ in range(patience):
                    current = next(iterates)
                    yield current._replace(evaluations=current.evaluations + elsewhere)
            except StopIteration as stop:
                reason = str(stop.value)
            movers, sites = search(current.x, target, self.width or length, rng)
            patience, elsewhere = 2 * patience, elsewhere + 1
            while len(movers):
                trials = optimiser(objective, current.x.index_put((movers,), sites), length)
                trial = next(trials)
                if trial.value < current.value:
                    elsewhere += current.evaluations
                    iterates, current, patience, reason = trials, trial, PATIENCE, None
                    break
                elsewhere += trial.evaluations
                movers, sites = movers[: len(movers) // 2], sites[: len(sites) // 2]
            yield current._replace(evaluations=current.evaluations + elsewhere)
            if reason is not None:
                return reason


def search(
    x: Tensor, target: Cloud, width: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The indices of the particles that should jump, and the target points to land on.

    The surplus at a place is a Gaussian count of the particles, less that of the target's mass.
    Again and again, the particle with the largest surplus goes to the point with the smallest.
    """
    n, kernel = len(x), Gaussian(1.0)
    movers, sites = _candidates(x.new_ones(n), rng), _candidates(target.weights, rng)
    points = torch.cat([x, target.points]) / width
    counts = torch.cat([x.new_ones(n), -n * target.weights])
    places = points[torch.cat([movers, n + sites])]
    surplus = places.new_zeros(len(places))
    for some_points, their_counts in zip(points.split(_CHUNK), counts.split(_CHUNK), strict=True):
        surplus.addmv_(kernel.gram(places, some_points), their_counts)

    at_movers, at_sites = surplus.split([len(movers), len(sites)])
    # Particles that land on one point never part, so it takes no more than its weight is worth.
    room = (n * target.weights[sites]).tolist()
    deaths: list[int] = []
    births: list[int] = []
    while True:
        death = int(at_movers.argmax())
        surplus -= kernel.gram(places[death, None], places)[0]
        birth = int(at_sites.argmin())
        if not at_movers[death] - at_sites[birth] > LEAST_GAIN:
            return movers[deaths], target.points[sites[births]]
        surplus += kernel.gram(places[len(movers) + birth, None], places)[0]
        deaths.append(death)
        births.append(birth)
        at_movers[death] = -math.inf
        room[birth] -= 1
        if room[birth] < 1 / 2:
            at_sites[birth] = math.inf


def _candidates(weights: Tensor, rng: np.random.Generator) -> Tensor:
    """All indices, or a draw by weight. NumPy draws it, so a seed means the same on any device."""
    if len(weights) <= CANDIDATES:
        return torch.arange(len(weights), device=weights.device)
    shares = (weights / weights.sum()).numpy(force=True)
    drawn = rng.choice(len(shares), CANDIDATES, replace=False, p=shares)
    return torch.from_numpy(drawn).to(weights.device)
