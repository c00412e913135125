"""The settings that tuning tries for a method, and the file that records the ones it chose."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from kkl.errors import InputError
from kkl.reproduce.cells import Spec
from kkl.reproduce.config.parameters import Setting, fit_schedules, settings_in
from kkl.reproduce.engine.cache import digest

# A method's version is that of its config at this budget, so that no other budget changes it.
_USUAL_BUDGET = 500


@dataclass(frozen=True)
class Search:
    """A method's candidate settings: every point of every grid.

    `lengths` gives the power of length that a parameter carries. Its values are multiplied by
    that power of the problem's extent, so that one search serves problems of any scale.
    """

    grids: tuple[dict[str, tuple[int | float | str | bool, ...]], ...]
    lengths: dict[str, int] = field(default_factory=dict)

    def settings(self, extent: float) -> list[Setting]:
        return [
            {name: self._scaled(name, value, extent) for name, value in setting.items()}
            for grid in self.grids
            for setting in settings_in(grid)
        ]

    def _scaled(self, name: str, value: float | str, extent: float) -> float | str:
        if name not in self.lengths or isinstance(value, str):
            return value
        return float(f"{value * extent ** self.lengths[name]:.2g}")


@dataclass(frozen=True)
class Tuned:
    """A chosen setting, and the `problem_version` that it was chosen on, where that is recorded."""

    setting: Setting
    problem_version: str


def method_version(method: Spec) -> str:
    """A short hash of a method's config, so that a setting goes only to what it was tuned on."""
    return "v" + digest(fit_schedules(method, _USUAL_BUDGET))[:6]


def problem_version(problem: Spec) -> str:
    """The same for a problem. Its sizes do not count, as a trial runs it smaller."""
    return "v" + digest({key: problem[key] for key in problem if key not in ("n", "m")})[:6]


def read_tuned(path: Path) -> dict[tuple[str, str, str], Tuned]:
    """The settings in a tuned.csv, by problem, method and `method_version`."""
    try:
        lines = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
        return {
            (line["problem"], line["method"], line["version"]): Tuned(
                dict(json.loads(line["setting"])), line.get("problem_version", "")
            )
            for line in lines
        }
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"tuned must be the tuned.csv of `kkl run experiment=tuning`, got {path}: {error}"
        ) from error
