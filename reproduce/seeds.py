"""Random streams that depend on a seed and a purpose, and on nothing else."""

import numpy as np

from kkl.errors import require_count


def generator(seed: int, purpose: str) -> np.random.Generator:
    """The stream for one purpose, such as "source" or "target".

    The method is never part of the purpose, so all methods see the same points, and drawing
    more points for one purpose changes no other.
    """
    require_count("seed", seed, least=0)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode())))
