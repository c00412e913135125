"""Where an experiment's settings came from: its file, or the command."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kkl.errors import unknown


@dataclass(frozen=True)
class Origin:
    """An experiment that has a field `origin` receives this.

    Args:
        written: the config as its files give it, before the command's overrides.
        typed: the dotted keys that the command sets.
        catalogue: by group, the names that a command could choose.
    """

    written: dict[str, Any] = field(default_factory=dict)
    typed: frozenset[str] = frozenset()
    catalogue: Mapping[str, list[str]] = field(default_factory=dict)

    def typed_under(self, prefix: str) -> set[str]:
        """The keys directly under `prefix` in which the command sets something."""
        below = (
            key.removeprefix(f"{prefix}.") for key in self.typed if key.startswith(f"{prefix}.")
        )
        return {key.partition(".")[0] for key in below}

    def typed_leaves(self, prefix: str) -> set[str]:
        """The last part of each key that the command sets anywhere under `prefix`."""
        return {key.rpartition(".")[2] for key in self.typed if key.startswith(f"{prefix}.")}

    def written_at(self, key: str, default: Any) -> Any:
        """The files' value of a dotted key."""
        return value_at(self.written, key, default)

    def require_names(
        self, key: str, names: Iterable[str], running: Collection[str], group: str
    ) -> None:
        """Refuse an entry of the mapping `key` that is for no method or problem of this run.

        A file may keep entries for those that only another command runs.
        """
        known = {*self.catalogue.get(group, []), *self.written.get(f"{group}s", [])}
        for name in names:
            if name not in running and (name in self.typed_under(key) or name not in known):
                raise unknown(f"{group} of this run in {key}:", name, running)


def value_at(node: Any, key: str, default: Any = None) -> Any:
    """The value of a dotted key in nested mappings."""
    for name in key.split("."):
        if not isinstance(node, Mapping) or name not in node:
            return default
        node = node[name]
    return node
