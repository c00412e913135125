"""From a Spec to the object that it describes."""

import importlib
import importlib.util
import inspect
from collections.abc import Mapping
from typing import Any

import hydra
from hydra.errors import InstantiationException

from kkl.errors import InputError, unknown
from kkl.reproduce.cells import specs_in
from kkl.reproduce.user_code import modules as user_modules


def build(data: Any) -> Any:
    """`data` with every Spec in it replaced by the object that it describes."""
    if isinstance(data, list | tuple):
        return [build(item) for item in data]
    if not isinstance(data, Mapping):
        return data
    if "_target_" not in data:
        return {key: build(value) for key, value in data.items()}
    for spec in specs_in(data):
        _require_arguments(spec)
    try:
        return hydra.utils.instantiate(data, _convert_="all")
    except InstantiationException as error:
        cause: BaseException = error
        while cause.__cause__ is not None and not isinstance(cause, InputError):
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"cannot build {data['_target_']}: {_one_line(cause)}") from error


def locate(target: str) -> Any:
    """The class or function that a dotted name stands for."""
    if not (isinstance(target, str) and all(map(str.isidentifier, target.split(".")))):
        raise InputError(f"a `_target_` must be a dotted name such as kkl.KKL, got {target!r}")
    user_modules.prepare(target)
    path, *names = target.split(".")
    try:
        if path != "__main__" and importlib.util.find_spec(path) is None:
            raise unknown("module", path, user_modules.nearby_modules())
        found: Any = importlib.import_module(path)
        for name in names:
            if hasattr(found, name):
                found = getattr(found, name)
            elif hasattr(found, "__path__") and importlib.util.find_spec(f"{path}.{name}"):
                found = importlib.import_module(f"{path}.{name}")
            else:
                raise unknown(f"name in {path}:", name, [n for n in dir(found) if n[0] != "_"])
            path = f"{path}.{name}"
    except Exception as error:
        raise InputError(f"cannot import {target}: {_one_line(error)}") from error
    return found


def _require_arguments(spec: Mapping[str, Any]) -> None:
    """Hydra's error would suggest no name, and for a partial it would come only at the call."""
    function = locate(spec["_target_"])
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return  # Many compiled functions have no signature.
    if all(one.kind is not one.VAR_KEYWORD for one in parameters.values()):
        for key in spec:
            if not str(key).startswith("_") and key not in parameters:
                raise unknown(f"argument of {spec['_target_']}:", key, parameters)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())
