"""The settings that tuning tries for a method, and the file that records the ones it chose."""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

import pandas as pd

from kkl.errors import InputError
from kkl.flows.optimisers import LBFGS
from kkl.reproduce.cells import Spec
from kkl.reproduce.config.parameters import has_parameter, with_parameters
from kkl.reproduce.engine.cache import digest

Setting = dict[str, int | float | str | bool]

_LBFGS_KEYS = {option.name for option in fields(LBFGS)}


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
            {
                name: self._scaled(name, value, extent)
                for name, value in zip(grid, point, strict=True)
            }
            for grid in self.grids
            for point in itertools.product(*grid.values())
        ]

    def _scaled(self, name: str, value: float | str, extent: float) -> float | str:
        if name not in self.lengths or isinstance(value, str):
            return value
        return float(f"{value * extent ** self.lengths[name]:.2g}")


def accepts(method: Spec, name: str) -> bool:
    """Whether `configure` can set `name`."""
    of_optimiser = name == "step_size" or name in _LBFGS_KEYS
    return has_parameter(method, name) or (of_optimiser and has_parameter(method, "optimiser"))


def configure(method: Spec, setting: Setting) -> Spec:
    """`method` with these values. A `step_size` makes its optimiser a fixed step."""
    options = {name: value for name, value in setting.items() if name in _LBFGS_KEYS}
    optimiser = {}
    if "step_size" in setting:
        optimiser = {"optimiser": {"_target_": "kkl.FixedStep", "step_size": setting["step_size"]}}
    elif options:
        optimiser = {"optimiser": {"_target_": "kkl.LBFGS", **options}}
    return with_parameters(method, {**setting, **optimiser})


def version(method: Spec) -> str:
    """A short hash of a method's config, so that a setting goes only to what it was tuned on."""
    return "v" + digest(method)[:6]


def read_tuned(path: Path) -> Mapping[tuple[str, str, str], Setting]:
    """The settings in a tuned.csv, by problem, method and the method's `version`."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        lines = table[["problem", "method", "version", "setting"]].itertuples(index=False)
        return {(*key,): dict(json.loads(text)) for *key, text in lines}
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"tuned must be the tuned.csv of `kkl run experiment=tuning`, got {path}: {error}"
        ) from error
