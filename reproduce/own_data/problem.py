"""A flow problem whose clouds are two point files."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kkl.errors import InputError, require_count
from kkl.flows.method import Target
from kkl.reproduce.config.validation import validate
from kkl.reproduce.own_data.point_files import PointFile, idle_options, match_columns, read_points
from kkl.reproduce.own_data.reading.options import ReadOptions
from kkl.reproduce.problems.instances import REFERENCE_POINTS_PER_PARTICLE, Instance, Reference
from kkl.reproduce.seeds import generator
from kkl.reproduce.terminal import say


@dataclass(frozen=True)
class FromFiles:
    """For each seed, n random rows of the file `source` flow to m (n by default) of `target`.

    The target's other rows are held out: n are the true sample, and the rest the reference to
    which `w2` is measured. With fewer than 2n of them, or with weights, only the fitted scores
    exist. The options are the keys of conf/point_files.yaml.
    """

    source: str
    target: str
    n: int
    m: int | None = None
    source_options: dict[str, Any] = field(default_factory=dict)
    target_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_count("n", self.n)
        if self.m is not None:
            require_count("m", self.m)
        x, y = self._files
        if x.weights is not None:
            raise InputError(f"particles weigh the same, got weights for the source {self.source}")
        for name, count, file in (("n", self.n, x), ("m", self.m or self.n, y)):
            if count > len(file.points):
                raise InputError(
                    f"{name} must be at most the rows of {file.describe()}, got {count}"
                )

    @cached_property
    def _files(self) -> tuple[PointFile, PointFile]:
        x = _read(self.source, self.source_options, "source_options.")
        return x, match_columns(x, _read(self.target, self.target_options, "target_options."))

    def draw(self, seed: int) -> Instance:
        x, y = self._files
        for file in (x, y):
            if file.notes:
                say(file.describe())  # Into the cell's log, which the command points to.
        n, m = self.n, self.m or self.n
        source = generator(seed, "source").permutation(x.points)[:n]
        rows = generator(seed, "target").permutation(len(y.points))
        if y.weights is not None:
            return Instance(source, Target(y.points[rows[:m]], y.weights[rows[:m]]))
        given, true_sample, held_out = np.split(y.points[rows], [m, m + n])
        if len(held_out) < n:
            return Instance(source, Target(given))
        held_out = held_out[: REFERENCE_POINTS_PER_PARTICLE * n]
        size = len(held_out)
        reference = Reference(held_out, np.full(size, 1 / size), np.zeros(size, dtype=np.intp))
        return Instance(source, Target(given), reference, true_sample)


def _read(path: str, options: dict[str, Any], prefix: str) -> PointFile:
    for option in idle_options(Path(path)):
        if option in options:
            raise InputError(f"{prefix}{option} would have no effect on {path}")
    return read_points(path, validate(ReadOptions, options), prefix).written_out()
