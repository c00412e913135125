"""Where tuning looks for a method's settings: some starts, and the steps away from them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from kkl.errors import InputError, is_number, require_positive
from kkl.reproduce.config.parameters import Setting, settings_in

# Values keep two digits, which would blur a smaller factor.
LEAST_FACTOR = 1.2


@dataclass(frozen=True)
class Search:
    """A method's candidate settings.

    Args:
        grids: every point of each is tried. The first point wins ties.
        factors: the parameters along which the search then walks on from each grid's best
            point, and the ratio between neighbouring values.
        lengths: the power of length that a parameter carries. Its values in `grids` are multiplied
            by that power of the problem's extent, so that one search serves any scale.
        limits: the value that a parameter must stay below. A step goes at most half way to it.
    """

    grids: tuple[dict[str, tuple[int | float | str | bool, ...]], ...]
    factors: dict[str, float] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.grids:
            raise InputError("grids must not be empty, got []")
        for name, factor in self.factors.items():
            if not LEAST_FACTOR <= factor <= 1000:
                raise InputError(
                    f"factors.{name} must be from {LEAST_FACTOR} to 1000, got {factor}"
                )
        for name, limit in self.limits.items():
            require_positive(f"limits.{name}", limit)

    def starts(self, extent: float, usable: Collection[str] | None = None) -> list[list[Setting]]:
        """The points of each grid, with only the `usable` parameters. None is given twice."""
        starts: list[list[Setting]] = []
        for grid in self.grids:
            starts.append([])
            for point in settings_in(grid):
                kept = [name for name in point if usable is None or name in usable]
                setting = {name: self._scaled(name, point[name], extent) for name in kept}
                if not any(setting in earlier for earlier in starts):
                    starts[-1].append(setting)
        return starts

    def step(self, name: str, value: float, upwards: bool) -> float | None:
        """The next value on this side, or None at a natural limit. A whole number stays whole."""
        factor = self.factors[name]
        following = value * factor if upwards else value / factor
        if upwards and name in self.limits:
            following = min(following, (value + self.limits[name]) / 2)
        if isinstance(value, int):
            following = math.ceil(following) if upwards else max(math.floor(following), 1)
        else:
            following = _rounded(following)
        is_valid = 0 < following < self.limits.get(name, math.inf)
        return following if is_valid and following != value else None

    def _scaled(self, name: str, value: float | str, extent: float) -> float | str:
        if name not in self.lengths or not is_number(value):
            return value
        return _rounded(float(value) * extent ** self.lengths[name])


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
