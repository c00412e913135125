"""A command's overrides, parsed once with Hydra's grammar."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from kkl.errors import InputError
from kkl.reproduce.config.catalogue import COLLECTIONS, USER_CONF

MOST_SWEEP_POINTS = 10_000


@dataclass(frozen=True)
class Override:
    """One `key=value`. A sweep such as `n=1,2` has no value, and one of `choices` for each."""

    text: str
    key: str
    action: Literal["set", "add", "remove"]
    value: Any = None
    choices: tuple["Override", ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Override":
        key, _, path = text.partition("=")
        if key in ("out", "cache") and path not in ("", "null") and path[0] not in "'\"":
            # Hydra's grammar rejects the accents and brackets of many a folder's name.
            text = f"{key}={quote(Path(path).expanduser())}"
        try:
            (parsed,) = OverridesParser.create().parse_overrides([text])
            is_sweep = parsed.is_sweep_override()
            swept = parsed.sweep_string_iterator() if is_sweep else []
            values = list(itertools.islice(swept, MOST_SWEEP_POINTS + 1))
        except HydraException as error:
            raise InputError(
                f"cannot read the override {text!r}. Write key=value, and quote a value that has "
                "accents, brackets or = in it: \"key='value'\""
            ) from error
        key, adds = parsed.key_or_group, parsed.is_add() or parsed.is_force_add()
        bare = cls(text, key, "remove" if parsed.is_delete() else "add" if adds else "set")
        if not is_sweep:
            return replace(bare, value=parsed.value())
        if not 0 < len(values) <= MOST_SWEEP_POINTS:
            raise InputError(f"a sweep must have 1 to {MOST_SWEEP_POINTS:,} values, got {text}")
        if key in COLLECTIONS:
            # As `method=[a,b]`: the same cells, and one table that compares them.
            values = [f"[{','.join(values)}]"]
        choices = (cls.parse(f"{parsed.get_key_element()}={value}") for value in values)
        return replace(bare, choices=tuple(choices))


@dataclass(frozen=True)
class Command:
    """What a user asked for: the overrides, and the folder of their own YAML files.

    >>> command = Command.parse(["n=30,60", "budget={steps:5}"])
    >>> [point.words for point in command.sweep()]
    [['n=30', 'budget={steps:5}'], ['n=60', 'budget={steps:5}']]
    """

    overrides: tuple[Override, ...] = ()
    user_conf: Path = USER_CONF

    @classmethod
    def parse(cls, words: Iterable[str], user_conf: Path = USER_CONF) -> Self:
        return cls(tuple(map(Override.parse, words)), user_conf)

    @property
    def words(self) -> list[str]:
        return [override.text for override in self.overrides]

    @property
    def keys(self) -> frozenset[str]:
        """The dotted keys that it sets, those inside a mapping such as `budget={steps:5}` too."""
        return frozenset(key for one in self.overrides for key in _keys(one.key, one.value))

    def get(self, key: str, default: Any = None) -> Any:
        """The last value given for `key`."""
        return next((one.value for one in reversed(self.overrides) if one.key == key), default)

    def where(self, is_kept: Callable[[str], bool]) -> Self:
        return replace(self, overrides=tuple(one for one in self.overrides if is_kept(one.key)))

    def only(self, *keys: str) -> Self:
        return self.where(lambda key: key in keys)

    def without(self, *keys: str) -> Self:
        return self.where(lambda key: key not in keys)

    def plus(self, word: str) -> Self:
        return replace(self, overrides=(*self.overrides, Override.parse(word)))

    def sweep(self) -> list[Self]:
        """One command for each distinct point of the grid."""
        axes = [
            {choice.text: choice for choice in one.choices or [one]}.values()
            for one in self.overrides
        ]
        points = list(itertools.islice(itertools.product(*axes), MOST_SWEEP_POINTS + 1))
        if len(points) > MOST_SWEEP_POINTS:
            sizes = " × ".join(f"{len(axis):,}" for axis in axes if len(axis) > 1)
            raise InputError(f"a sweep may have {MOST_SWEEP_POINTS:,} points, got {sizes}")
        return [replace(self, overrides=point) for point in points]

    def require_no_sweep(self) -> None:
        for override in self.overrides:
            if override.choices:
                raise InputError(
                    f"{override.text} gives several values. Add -m to `kkl run` to sweep over "
                    f"them, or write a list as {override.key}=[a,b]"
                )


def quote(value: object) -> str:
    """`value` as text that Hydra's grammar takes literally."""
    return QuotedString(str(value), Quote.single).with_quotes()


def _keys(key: str, value: object) -> Iterator[str]:
    yield key
    if isinstance(value, Mapping):
        for name, child in value.items():
            yield from _keys(f"{key}.{name}", child)
