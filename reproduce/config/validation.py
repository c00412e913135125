"""Turning a resolved config into a dataclass, with one message for whatever is wrong."""

import dataclasses
import json
import re
import typing
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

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
        text = json.dumps(values, default=partial(TypeAdapter(Any).dump_python, mode="json"))
        return TypeAdapter(schema).validate_json(text, strict=True, extra="forbid")
    except ValidationError as error:
        problems = (_describe(problem, schema) for problem in error.errors())
        raise InputError("; ".join(dict.fromkeys(problems))) from error


def field_names(schema: type) -> list[str]:
    if not dataclasses.is_dataclass(schema):
        raise InputError(f"the `_target_` of a config must be a dataclass, got {schema!r}")
    return [field.name for field in dataclasses.fields(schema) if field.init]


def _describe(problem: Mapping[str, Any], schema: type) -> str:
    # Among the keys, pydantic names the member of a union that it tried.
    keys = [
        str(key) for key in problem["loc"] if not re.match(r"(int|float|str|bool)$|.*\[", str(key))
    ]
    where, context = ".".join(keys), problem.get("ctx", {})
    if problem["type"] == "unexpected_keyword_argument":
        valid = _nested_fields(typing.get_type_hints(schema)[keys[0]])
        return str(unknown(f"key in {'.'.join(keys[:-1])}:", keys[-1], set(valid)))
    if problem["type"] == "literal_error":
        return str(unknown(where, problem["input"], re.findall("'(.*?)'", context["expected"])))
    if "error" in context:
        return f"{where}: {context['error']}".removeprefix(": ")
    received = "" if problem["type"] == "missing" else f", got {problem['input']!r}"
    return f"{where}: {problem['msg']}{received}"


def _nested_fields(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        yield from field_names(annotation)
    for argument in typing.get_args(annotation):
        yield from _nested_fields(argument)
