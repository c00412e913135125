"""The errors that bad input raises, and the checks of scalar arguments."""

import difflib
import inspect
import math
from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Input that breaks a stated rule. The message gives the rule and the value received."""


class NotApplicable(InputError):
    """A method or a bound does not apply to this input. The message says why."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist. It lists those that do."""
    names = sorted(valid)
    closest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}")


def is_number(value: object) -> bool:
    """Whether `value` is a finite real number. Booleans are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_callable_with(function: object, *arguments: object, **keywords: object) -> bool:
    """Whether `function` is no class, and its signature takes these arguments."""
    if isinstance(function, type) or not callable(function):
        return False
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:
        return True  # A compiled function may have no signature.
    return True


def require_positive(name: str, value: float) -> None:
    if not (is_number(value) and value > 0):
        raise InputError(f"{name} must be a finite number above 0, got {value!r}")


def require_between(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not (is_number(value) and low <= value <= high):
        raise InputError(f"{name} must be a number in [{low:g}, {high:g}], got {value!r}")


def require_fraction(name: str, value: float) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise InputError(f"{name} must be a number in (0, 1], got {value!r}")


def require_count(name: str, value: int, least: int = 1, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")
    if value > most:
        raise InputError(f"{name} must be at most {most:,}, got {value:,}")
