"""Turning a resolved config into a dataclass, with one message for whatever is wrong."""

import dataclasses
import difflib
import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from kkl.errors import InputError

Schema = TypeVar("Schema")


def validate(schema: type[Schema], values: Mapping[str, Any]) -> Schema:
    """An instance of the dataclass `schema`, with types checked against its annotations."""
    fields = field_names(schema)
    for key in values:
        if key not in fields:
            raise unknown("key", key, fields)
    try:
        # Strict JSON rules: a list fills a tuple and 1 a float, but true or "1" is no number.
        return TypeAdapter(schema).validate_json(json.dumps(values), strict=True, extra="forbid")
    except ValidationError as error:
        raise InputError("; ".join(map(_describe, error.errors()))) from error


def field_names(schema: type) -> list[str]:
    if not dataclasses.is_dataclass(schema):
        raise InputError(f"the `_target_` of a config must be a dataclass, got {schema!r}")
    return [field.name for field in dataclasses.fields(schema) if field.init]


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist. It lists those that do."""
    names = sorted(valid)
    closest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}")


def _describe(problem: ErrorDetails) -> str:
    where = ".".join(map(str, problem["loc"]))
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return f"{where}: {cause}" if where else str(cause)
    if problem["type"] == "missing":
        return f"{where} is required"
    rule = str(cause or problem["msg"]).removeprefix("Input ")
    return f"{where} {rule}, got {problem['input']!r}".lstrip()
