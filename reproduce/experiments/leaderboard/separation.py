"""A sweep over the distance between a mixture's modes and over the dimension."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from kkl.errors import require_between
from kkl.reproduce.cells import Cell, Output
from kkl.reproduce.config.parameters import configure, settings_in
from kkl.reproduce.experiments.flows.controls import control_cells
from kkl.reproduce.experiments.flows.labels import name_label, problem_labels
from kkl.reproduce.experiments.leaderboard.trials import Tuner
from kkl.reproduce.experiments.leaderboard.tuning import FIRST_TUNING_SEED, Tuning
from kkl.reproduce.scoring.columns import CONTROLS

METRICS = ("w2", "mixture_w2", "mode_weight_error", "mode_spread")


@dataclass(frozen=True, kw_only=True)
class Separation(Tuning):
    """Each method is tuned on every case by `mixture_w2`, and then run on fresh seeds.

    The rows are the ends of those runs and the controls. `tried` counts the settings of the search.

    Args:
        separation, dimension: the cases are every pair of these values.
        reported_seeds: how many, counted from 0. `seeds` are those of the tuning.
    """

    report: ClassVar[str] = "separation"

    separation: float | tuple[float, ...]
    dimension: int | tuple[int, ...]
    reported_seeds: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("reported_seeds", self.reported_seeds, 1, FIRST_TUNING_SEED)

    def cells(self) -> Iterator[Cell]:
        axes = {"dimension": self.dimension, "separation": self.separation}
        grid = {key: axis if isinstance(axis, tuple) else (axis,) for key, axis in axes.items()}
        for name, spec in self.problems.items():
            # The last cases are the slowest.
            for case in reversed(list(settings_in(grid))):
                problem = (name, configure(spec, case, name))
                for method, tuner in self.tuners(problem[1]):
                    own = {"metric": "mixture_w2", "reported_seeds": self.reported_seeds}
                    labels = problem_labels(problem, method) | name_label(self.names, method)
                    yield Cell(compute_case, tuner | own, labels)
                for seed in range(self.reported_seeds):
                    yield from control_cells(CONTROLS, problem, seed, METRICS)


def compute_case(reported_seeds: int, **arguments: Any) -> Output:
    tuner = Tuner(**arguments)
    walk = tuner.tune()[0]
    # Where no setting is usable, the first shows why.
    setting = (walk.best or walk.trials[0]).setting
    search = {"tried": len(walk.trials), "edge": walk.edge()}
    return Output([tuner.run(setting, seed, METRICS) | search for seed in range(reported_seeds)])
