"""The search for a method's best setting, which ends only when that is flanked on every side."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import fmean

from kkl.errors import is_number
from kkl.reproduce.config.parameters import Setting
from kkl.reproduce.experiments.leaderboard.search import Search

# A setting takes the lead only if it scores lower by this share, so a plateau ends the walk.
LEAST_GAIN = 0.01
# A tried value this little beyond the next one, as rounding can leave it, stands in for it.
_SLACK = 1.1


@dataclass(frozen=True)
class Trial:
    """A setting and its scores, by seed. One that fell behind was spared the other seeds."""

    setting: Setting
    scores: dict[int, float]


class Walk:
    """Try a grid, then the neighbours of its best setting, until it has none left.

    Args:
        score: of a setting on a seed. Lower is better, and infinity makes the setting unusable.
        most: the cap on the number of settings.
    """

    def __init__(
        self,
        search: Search,
        score: Callable[[Setting, int], float],
        seeds: Sequence[int],
        most: int,
    ) -> None:
        self.search, self.score, self.seeds, self.most = search, score, seeds, most
        self.trials: list[Trial] = []
        self.best: Trial | None = None

    def run(self, grids: Sequence[Sequence[Setting]]) -> None:
        """Each grid has a walk of its own, as a poor start can hide the better optimiser."""
        starts = [reduce(self._race, grid, None) for grid in grids]
        for end in [self._walk(start) for start in starts if start is not None]:
            if self.best is None or _is_ahead(end.scores, self.best.scores):
                self.best = end

    def edge(self) -> str:
        """The parameters in which the best setting is not flanked, and why: "alpha (limit)"."""
        causes = {
            name: "grid" if name not in self.search.factors else "limit" if value is None else "cap"
            for name, value in self._open_sides(self.best.setting if self.best else {})
        }
        return ", ".join(f"{name} ({cause})" for name, cause in causes.items())

    def _walk(self, leader: Trial) -> Trial:
        moved = ""
        while len(self.trials) < self.most:
            steps = [side for side in self._open_sides(leader.setting) if side[1] is not None]
            if not steps:
                break
            # Going on along the last good axis spares flanking each point on the way.
            name, value = min(steps, key=lambda step: step[0] != moved)
            winner = self._race(leader, leader.setting | {name: value})
            if winner is not None and winner is not leader:
                leader, moved = winner, name
        return leader

    def _race(self, leader: Trial | None, setting: Setting) -> Trial | None:
        """The leader once `setting` has been tried, on the leader's worst seed first."""
        to_beat = leader.scores if leader else dict.fromkeys(self.seeds, math.inf)
        trial = Trial(setting, {})
        self.trials.append(trial)
        for seed in sorted(to_beat, key=lambda seed: -to_beat[seed]):
            trial.scores[seed] = self.score(setting, seed)
            if not _is_ahead(trial.scores, to_beat):
                return leader
        return trial

    def _open_sides(self, setting: Setting) -> Iterator[tuple[str, float | None]]:
        """Each side on which no neighbour was tried, and the value to try there if there is one."""
        for name, value in setting.items():
            if not is_number(value):
                continue
            others = self._along(setting, name)
            for upwards in (True, False):
                beside = [other for other in others if (other > value) == upwards]
                if name in self.search.factors:
                    step = self.search.step(name, value, upwards)
                    reach = _SLACK * self.search.factors[name]
                    is_near = (value / reach <= other <= value * reach for other in beside)
                    if step not in beside and not any(is_near):
                        yield name, step
                elif others and not beside:
                    yield name, None

    def _along(self, setting: Setting, name: str) -> list[float]:
        """The other numbers that were tried for `name` with the rest of `setting`."""
        return [
            trial.setting[name]
            for trial in self.trials
            if is_number(trial.setting.get(name))
            and trial.setting != setting
            and trial.setting == setting | {name: trial.setting[name]}
        ]


def _is_ahead(scores: dict[int, float], others: dict[int, float]) -> bool:
    return fmean(scores.values()) < (1 - LEAST_GAIN) * fmean(others[seed] for seed in scores)
