"""The one way in which a setting reaches a method or problem: by name, wherever it lies."""

import itertools
import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from kkl.errors import InputError, unknown
from kkl.flows.optimisers import LBFGS
from kkl.reproduce.cells import Spec, class_name, specs_in, walk

Setting = dict[str, Any]
Grid = Mapping[str, Sequence[Any]]

_LBFGS_KEYS = {option.name for option in fields(LBFGS)}
# By class, the key that holds the length of its schedule, and the budget's share for it.
_SCHEDULES = {
    "Annealed": ("evaluations", 1.0),
    "NoisyMMD": ("noise_steps", 0.7),
    "SVGD": ("tempering_steps", 0.7),
}


def parameters(spec: Spec) -> Setting:
    """Every key in the tree of `spec` and its value. A nested object gives its class's name."""
    return {
        key: class_name(value) if isinstance(value, Mapping) else value
        for node in walk(spec)
        if isinstance(node, Mapping)
        for key, value in node.items()
        if not str(key).startswith("_")
    }


def settable(spec: Spec) -> set[str]:
    """The names that `configure` takes: the parameters, and the options of either optimiser."""
    names = set(parameters(spec))
    return names | {"step_size", *_LBFGS_KEYS} if "optimiser" in names else names


def configure(spec: Spec, setting: Mapping[str, Any], owner: str) -> Spec:
    """A copy of `spec`, the config of `owner`, with these values. A name that it lacks is refused.

    A `step_size` puts a fixed step in place of L-BFGS, and `memory` or `max_move` the reverse.
    Beneath a key, one of the same name with another value is another parameter, and stays: the `n`
    of a problem is not that of its binomial law.

    >>> configure({"kernel": {"bandwidth": 1}}, {"bandwidth": 2}, "mmd")
    {'kernel': {'bandwidth': 2}}
    """
    valid = settable(spec)
    for name in setting:
        if name not in valid:
            raise unknown(f"parameter of {owner}:", name, valid)
    values, present = dict(setting), parameters(spec)
    if "step_size" in setting and _LBFGS_KEYS & setting.keys() and "optimiser" in present:
        raise InputError(f"{owner} takes a fixed step or options of L-BFGS, got both in {setting}")
    if "step_size" in setting.keys() - present.keys():
        values["optimiser"] = {"_target_": "kkl.FixedStep", "step_size": setting["step_size"]}
    elif setting.keys() - present.keys():
        options = {key: value for key, value in (present | values).items() if key in _LBFGS_KEYS}
        values["optimiser"] = {"_target_": "kkl.LBFGS", **options}

    def updated(node: Any, above: Setting) -> Any:
        if isinstance(node, list | tuple):
            return [updated(child, above) for child in node]
        if not isinstance(node, Mapping):
            return node
        above = {**node, **above}
        return {
            key: values[key] if key in values and old == above[key] else updated(old, above)
            for key, old in node.items()
        }

    result: Spec = updated(spec, {})
    return result


def share_out(values: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Setting]:
    """For each of `specs`, those of `values` that it has a parameter for. Each must find one."""
    shares = {
        owner: {name: value for name, value in values.items() if name in parameters(spec)}
        for owner, spec in specs.items()
    }
    for name, value in values.items():
        if not any(name in share for share in shares.values()):
            raise InputError(
                f"{name} must be a parameter of {' or '.join(specs)}, but there is no {name} to "
                f"set; got {name}={value}"
            )
    return shares


def settings_in(grid: Grid) -> Iterator[Setting]:
    """Each point of a grid, once."""
    for name, values in grid.items():
        if not values:
            raise InputError(f"{name} must not be empty, got []")
    axes = [{json.dumps(value): value for value in axis}.values() for axis in grid.values()]
    return (dict(zip(grid, point, strict=True)) for point in itertools.product(*axes))


def fit_schedules(method: Spec, budget: int, insisted: Collection[str] = ()) -> Spec:
    """`method` with every schedule ending within `budget` evaluations.

    A length of null, or one beyond the budget, becomes the whole budget for annealing, and 70% of
    it for noise and tempering. A length that the user has `insisted` on is refused instead.
    """
    fitted: Spec = json.loads(json.dumps(method))
    for node in specs_in(fitted):
        if node["_target_"].startswith("kkl.") and class_name(node) in _SCHEDULES:
            key, share = _SCHEDULES[class_name(node)]
            length = node.get(key, None if share == 1 else 0)
            is_too_long = isinstance(length, int) and length > budget
            if is_too_long and key in insisted:
                raise InputError(
                    f"{key} must be within the budget of {budget}, or null to fit it, got {length}"
                )
            if length is None or is_too_long:
                node[key] = math.ceil(share * budget)
    return fitted


def parameter_columns(spec: Spec, taken: Collection[str]) -> dict[str, Any]:
    """One column per leaf, under its key. A nested object gives the name of its class.

    A key that is taken, or used twice, is prefixed with the keys that lead to it.
    """
    columns: dict[str, Any] = {}

    def visit(tree: Mapping[str, Any], path: str) -> None:
        for key, value in tree.items():
            if str(key).startswith("_") or value is None:
                continue
            name = f"{path}_{key}" if key in taken or key in columns else key
            if isinstance(value, Mapping):
                if "_target_" in value:
                    columns[name] = class_name(value)
                visit(value, f"{path}_{key}")
            else:
                columns[name] = json.dumps(value) if isinstance(value, list | tuple) else value

    visit(spec, "method")
    return columns
