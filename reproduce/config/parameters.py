"""Reads and sets the parameters of a method or problem by name, wherever they lie in its tree."""

import itertools
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from kkl.reproduce.cells import Spec, walk


def has_parameter(spec: Spec, name: str) -> bool:
    return any(isinstance(node, Mapping) and name in node for node in walk(spec))


def with_parameters(spec: Spec, values: Mapping[str, Any]) -> Spec:
    """A copy of `spec` in which every key named in `values` has that value."""

    def updated(node: Any) -> Any:
        if isinstance(node, Mapping):
            return {key: values[key] if key in values else updated(node[key]) for key in node}
        return [updated(child) for child in node] if isinstance(node, list | tuple) else node

    result: Spec = updated(spec)
    return result


def variants(spec: Spec, grid: Mapping[str, Sequence[Any]]) -> Iterator[Spec]:
    """`spec` at each point of the grid, once. Parameters that it lacks do not multiply it."""
    axes = {name: values for name, values in grid.items() if has_parameter(spec, name)}
    distinct = [[v for k, v in enumerate(axis) if v not in axis[:k]] for axis in axes.values()]
    for point in itertools.product(*distinct):
        yield with_parameters(spec, dict(zip(axes, point, strict=True)))


def parameter_columns(spec: Spec, taken: Collection[str]) -> dict[str, Any]:
    """One column per leaf, under its key. A nested object gives the name of its class.

    A key that is taken, or used twice, is prefixed with the keys that lead to it.
    """
    columns: dict[str, Any] = {}

    def visit(tree: Mapping[str, Any], path: str) -> None:
        for key, value in tree.items():
            if str(key).startswith("_"):
                continue
            name = f"{path}_{key}" if key in taken or key in columns else key
            if isinstance(value, Mapping):
                if "_target_" in value:
                    columns[name] = value["_target_"].rpartition(".")[2]
                visit(value, f"{path}_{key}")
            else:
                columns[name] = json.dumps(value) if isinstance(value, list | tuple) else value

    visit(spec, "method")
    return columns
