"""Python's values in the grammar of overrides, so that each arrives as the value that it was."""

import os
import re
from collections.abc import Mapping, Sequence

from kkl.errors import InputError
from kkl.reproduce.config.command import quote

_CONSTANTS = ("null", "true", "false", "inf", "nan")


def as_value(value: object, key: str) -> str:
    """The text after `key=`.

    >>> as_value({"method": ["kkl", "null"], "alpha": None, "file": "a, b.csv"}, "key")
    "{method:[kkl,'null'],alpha:null,file:'a, b.csv'}"
    """
    if hasattr(value, "tolist"):  # NumPy, pandas and torch.
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    match value:
        case None:
            return "null"
        case bool() | int() | float():
            return str(value).lower()
        case str():
            return _text(value)
        case Mapping():
            entries = (f"{_name(name, key)}:{as_value(one, key)}" for name, one in value.items())
            return f"{{{','.join(entries)}}}"
        case Sequence() if not isinstance(value, bytes):
            return f"[{','.join(as_value(one, key) for one in value)}]"
    raise InputError(
        f"{key} must hold numbers, text, paths, None, lists or dicts, got {value!r}. Describe an "
        "object as in YAML: {'_target_': 'kkl.Gaussian', 'bandwidth': 0.3}"
    )


def _text(text: str) -> str:
    if text.isascii() and text.isidentifier() and text.lower() not in _CONSTANTS:
        return text
    # OmegaConf would take ${…} for a reference to another key.
    return quote(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def _name(name: object, key: str) -> str:
    # The grammar has no quotes for the keys of a dict.
    if not re.fullmatch(r"[\w.-]+", str(name), re.ASCII):
        raise InputError(
            f"the keys of a dict in {key} must be made of ASCII letters, digits, _, . and -, got "
            f"{name!r}"
        )
    return str(name)
