"""Which settings a method runs with, where its file, the experiment and the command all speak."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kkl.reproduce.cells import Spec
from kkl.reproduce.config.origin import Origin
from kkl.reproduce.config.parameters import (
    Grid,
    Setting,
    configure,
    fit_schedules,
    parameters,
    settings_in,
)


@dataclass(frozen=True)
class Variant:
    """A method ready to run. `replaced` has the experiment's own values that overrides replaced."""

    spec: Spec
    replaced: Setting


@dataclass(frozen=True)
class MethodSettings:
    """The settings of one method on one problem. A later field here goes before an earlier one.

    Whatever the command sets for this method alone goes before them all, so it always takes effect.

    Args:
        spec: the method's config.
        chosen: its values for this problem, which the config keeps under the key `chosen_key`.
        grid: the values to run of its parameters.
        shared: the same, from the keys that are for every method.
    """

    name: str
    spec: Spec
    chosen: Setting
    chosen_key: str
    grid: Grid
    shared: Grid
    origin: Origin

    def variants(self, budget: int) -> Iterator[Variant]:
        typed_chosen = self.origin.typed_under(self.chosen_key)
        typed_grid = self.origin.typed_under(f"grids.{self.name}")
        typed_in_spec = self.origin.typed_leaves(f"methods.{self.name}")
        chosen = {name: [value] for name, value in self.chosen.items()}
        axes = _without({**chosen, **self.grid, **self.shared}, typed_in_spec)
        axes |= _only(chosen, typed_chosen) | _only(self.grid, typed_grid)
        typed = typed_chosen | typed_grid | typed_in_spec | self.origin.typed
        before = self._as_written(budget)
        for setting in settings_in(axes):
            spec = configure(self.spec, setting, self.name)
            spec = fit_schedules(spec, budget, insisted=typed)
            after = parameters(spec)
            changed = {name for name in typed & before.keys() if after.get(name) != before[name]}
            yield Variant(spec, _only(before, changed))

    def _as_written(self, budget: int) -> Setting:
        """The single values that the method has when nothing is overridden."""
        written = self.origin.written
        spec = written.get("methods", {}).get(self.name, self.spec)
        chosen = self.origin.written_at(self.chosen_key, self.chosen)
        values: Setting = parameters(fit_schedules(spec, budget)) | chosen
        for name, axis in (
            written.get("grids", {}).get(self.name, {}) | _only(written, self.shared)
        ).items():
            if axis is not None:
                values.pop(name, None)  # The experiment itself varies it.
        return values


def _only(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _without(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return _only(values, values.keys() - names)
