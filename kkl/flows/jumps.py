"""Birth-death jumps, which carry particles across gaps that no gradient spans."""

import itertools
import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kkl.clouds import Cloud
from kkl.errors import require_positive
from kkl.flows.optimisers import Iterate, Optimiser, ValueAndGradient
from kkl.numerics.distances import squared_distances

# The steps before a search. They double after each search that moves nothing.
PATIENCE = 8
# Particles that have settled around a wrong share lie lower than they do just after a good jump.
TRIAL_STEPS = 8
# A jump from a surplus of one particle to a lack of one gains this if it is about a width long.
# Shorter moves are the gradient's job.
LEAST_GAIN = 0.25
# The most particles, and the most target points, that one search considers.
CANDIDATES = 1024
_CHUNK = 128


@dataclass(frozen=True)
class Jumps:
    """Between steps, move particles from where there are too many to where there are too few.

    Jumps stand only if the objective is lower within 8 steps, so any divergence can use them.
    Those steps count whatever their outcome. A search for jumps counts as one evaluation, and
    considers at most 1,024 particles and 1,024 target points, drawn at random.

    Args:
        width: The least length over which particles are counted. By default it is the bandwidth, or
            the clouds' extent if that is less or there is no kernel. Under annealing, give 1 for a
            divergence without a kernel.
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
        """The optimiser's iterates. A search or a trial that moves nothing repeats the last."""
        spent = 0

        def counted(x: Tensor) -> tuple[float, Tensor]:
            nonlocal spent
            spent += 1
            return objective(x)

        rng, patience = np.random.default_rng(seed), PATIENCE
        iterates = optimiser(counted, x, length)
        yield (current := next(iterates))
        while True:
            reason = None
            try:
                for _ in range(patience):
                    current = next(iterates)
                    yield current._replace(evaluations=spent)
            except StopIteration as stop:
                reason = str(stop.value)
            movers, sites = search(current.x, target, self.width or length, rng)
            patience, spent = 2 * patience, spent + 1
            yield current._replace(evaluations=spent)
            if len(movers):
                trials = optimiser(counted, current.x.index_put((movers,), sites), length)
                for trial in itertools.islice(trials, TRIAL_STEPS):
                    if trial.value < current.value:
                        iterates, current, patience, reason = trials, trial, PATIENCE, None
                    yield current._replace(evaluations=spent)
                    if iterates is trials:
                        break
            if reason is not None:
                return reason


def search(
    x: Tensor, target: Cloud, width: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The indices of the particles that should jump, and the target points to land on.

    The surplus at a place is the potential of the particles, less that of the target's mass.
    Again and again, the particle with the largest surplus goes to the point with the smallest.
    """
    n = len(x)
    movers, sites = _candidates(x.new_ones(n), rng), _candidates(target.weights, rng)
    points = torch.cat([x, target.points]) / width
    counts = torch.cat([x.new_ones(n), -n * target.weights])
    places = points[torch.cat([movers, n + sites])]
    surplus = places.new_zeros(len(places))
    for some_points, their_counts in zip(points.split(_CHUNK), counts.split(_CHUNK), strict=True):
        surplus.addmv_(_potential(places, some_points), their_counts)

    at_movers, at_sites = surplus.split([len(movers), len(sites)])
    # Particles that land on one point never part, so it takes no more than its weight is worth.
    room = (n * target.weights[sites]).tolist()
    deaths: list[int] = []
    births: list[int] = []
    while True:
        death = int(at_movers.argmax())
        surplus -= _potential(places[death, None], places)[0]
        birth = int(at_sites.argmin())
        if not at_movers[death] - at_sites[birth] > LEAST_GAIN:
            return movers[deaths], target.points[sites[births]]
        surplus += _potential(places[len(movers) + birth, None], places)[0]
        deaths.append(death)
        births.append(birth)
        at_movers[death] = -math.inf
        room[birth] -= 1
        if room[birth] < 1 / 2:
            at_sites[birth] = math.inf


def _potential(x: Tensor, y: Tensor) -> Tensor:
    """−log(1 + |x − y|²)/2: up to a constant, the sum of the Gaussian kernels of widths from 1 up.

    One width alone would fill a small hole from another cluster, and so spoil both their shares.
    """
    return squared_distances(x, y).add_(1).log_().mul_(-0.5)


def _candidates(weights: Tensor, rng: np.random.Generator) -> Tensor:
    """All indices, or a draw by weight. NumPy draws it, so a seed means the same on any device."""
    if len(weights) <= CANDIDATES:
        return torch.arange(len(weights), device=weights.device)
    shares = (weights / weights.sum()).numpy(force=True)
    drawn = rng.choice(len(shares), CANDIDATES, replace=False, p=shares)
    return torch.from_numpy(drawn).to(weights.device)
