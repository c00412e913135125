"""Turning a resolved config into a dataclass, with one message for whatever is wrong."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from kkl.errors import InputError, unknown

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
        raise InputError(_describe(error.errors(), values)) from error


def field_names(schema: type) -> list[str]:
    if not dataclasses.is_dataclass(schema):
        raise InputError(f"the `_target_` of a config must be a dataclass, got {schema!r}")
    return [field.name for field in dataclasses.fields(schema) if field.init]


def _describe(problems: Iterable[ErrorDetails], values: Mapping[str, Any]) -> str:
    """One clause per key. A key of several allowed types has one problem for each."""
    rules: dict[tuple[str, str], list[str]] = {}
    for problem in problems:
        cause = problem.get("ctx", {}).get("error")
        where, received = _place(problem, values), f", got {problem['input']!r}"
        if isinstance(cause, InputError):
            return f"{where}: {cause}" if where else str(cause)
        rule = str(cause or problem["msg"]).removeprefix("Input ").replace("array", "list")
        if problem["type"] == "missing":
            where, rule, received = f"{where}.{problem['loc'][-1]}".lstrip("."), "is required", ""
        elif problem["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
            rule = "is not a key here"
        rules.setdefault((where, received), []).append(
            rule.replace("should be a valid", "must be a")
        )
    return "; ".join(
        f"{where} {' or '.join(dict.fromkeys(own))}{received}".replace(
            " or must be", " or"
        ).lstrip()
        for (where, received), own in rules.items()
    ).replace("a integer", "an integer")


def _place(problem: ErrorDetails, values: Any) -> str:
    """The dotted key of a problem, without the names of types that pydantic puts among them."""
    keys = []
    for key in problem["loc"]:
        if key in (range(len(values)) if isinstance(values, list) else values):
            keys.append(str(key))
            values = values[key]
            if not isinstance(values, Mapping | list):
                break
    return ".".join(keys)
