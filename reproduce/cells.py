"""What an experiment is made of: cells, each a function call that returns rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Protocol

from numpy.typing import NDArray
from pydantic import AfterValidator

Row = dict[str, Any]
Config = dict[str, Any]

MOST_CELLS = 250_000


def _require_target(tree: dict[str, Any]) -> dict[str, Any]:
    if "_target_" not in tree:
        raise ValueError("must name a class or function in `_target_`")
    return tree


Spec = Annotated[dict[str, Any], AfterValidator(_require_target)]
"""The description of an object as plain data: `_target_` and its arguments, nested at will."""


@dataclass(frozen=True)
class Output:
    """What a cell computed: rows of scalars, and numeric arrays such as particle snapshots."""

    rows: list[Row]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    """The call `compute(**arguments)`: the unit that is cached, resumed and sent to workers.

    `compute` is a module-level function. `arguments` is JSON data, in which every `Spec` is
    built before the call and every string that names a file counts as an input file.
    `labels` are columns for each of the cell's rows. They are no part of the cache key.
    """

    compute: Callable[..., Output]
    arguments: Mapping[str, Any]
    labels: Mapping[str, Any] = field(default_factory=dict)


class Experiment(Protocol):
    """A frozen dataclass whose fields are the keys of its file in conf/experiment.

    `report` names the report that draws it, unless the config's key `report` does. "rows" suits
    any experiment. It may also have
    - fields `device` and `scale`, which receive the command's values, and `origin`;
    - `summarise(rows: DataFrame) -> DataFrame`, for columns that need several cells;
    - `alone: ClassVar[bool] = True`, to be timed one cell at a time with all threads.
    """

    report: ClassVar[str]

    def cells(self) -> Iterable[Cell]: ...


def walk(data: object) -> Iterator[object]:
    """Every mapping, list and scalar in a tree of JSON data, parents first."""
    yield data
    if isinstance(data, Mapping | list | tuple):
        for child in data.values() if isinstance(data, Mapping) else data:
            yield from walk(child)


def class_name(spec: Mapping[str, Any]) -> str:
    return str(spec.get("_target_", "")).rpartition(".")[2]


def specs_in(data: object) -> list[Spec]:
    """Every Spec in a tree of JSON data, parents first."""
    return [node for node in walk(data) if isinstance(node, dict) and "_target_" in node]
