"""`kkl run` as a function, for notebooks and scripts."""

import importlib
import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from kkl.errors import InputError
from kkl.reproduce.config.catalogue import USER_CONF
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.words import as_value
from kkl.reproduce.store import Results
from kkl.reproduce.user_code import modules as user_modules

# A heading, and three lines for each of three cells.
_MOST_LINES = 10


def run(
    experiment: str,
    *,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    config_dir: str | os.PathLike[str] | None = None,
    **overrides: Any,
) -> Results:
    """Run an experiment as `kkl run` does, with the same cache and the same folder of results.

    It prints no tables, and draws only with `draw=True` or to refresh earlier figures. If some
    cells fail, it warns, and their rows have the `status` "failed" and a `reason`.

    Args:
        experiment: A name from `kkl list`, or that of a file in your `conf/experiment/`.
        sweep: For each key, the values to try. Every combination runs, as under `kkl run -m`.
        config_dir: The folder of your own YAML files. It is `./conf` by default.
        **overrides: The keys of `kkl run`, with Python's or NumPy's values. A nested setting is a
            dict, which is merged into the experiment's, or a dotted key in `**{"a.b": 1}`.

    Returns:
        The results. Their `rows` are a DataFrame.

    Raises:
        InputError: For a bad setting, or if the run would replace better results.
        RuntimeError: If every cell failed.
    """
    user_conf = USER_CONF if config_dir is None else Path(config_dir).expanduser()
    if config_dir is not None and not user_conf.is_dir():
        raise InputError(f"config_dir must be a folder, got {config_dir}")
    command = Command.parse(
        _words(experiment, overrides, {} if sweep is None else sweep), user_conf
    )
    if command.get("dry_run"):
        raise InputError("a dry run has no results to return. Use `kkl run --dry-run`")
    complaints: list[str] = []
    with _quiet():
        from kkl.reproduce.engine import execute

        # POT loads KeOps where it is installed, which needs what it adds to sys.path to stay.
        importlib.import_module("ot")
        with user_modules.importable([Path.cwd(), user_conf.absolute().parent]):
            (results,) = execute.run(command, bool(sweep), complaints.append).results
    for complaint in complaints:
        lines = complaint.splitlines()
        more = ["  The rows have the others."] if len(lines) > _MOST_LINES else []
        message = "\n".join([*lines[:_MOST_LINES], *more])
        if results.provenance["failed_cells"] == results.provenance["cells"]:
            raise RuntimeError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return results


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the command's tables, or the warning that KeOps prints in every worker."""
    is_set = "KEOPS_VERBOSE" in os.environ
    os.environ.setdefault("KEOPS_VERBOSE", "0")
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.filterwarnings("ignore", 'install "ipywidgets"')  # For a progress bar.
            yield
    finally:
        if not is_set:
            os.environ.pop("KEOPS_VERBOSE", None)


def _words(
    experiment: str, overrides: Mapping[str, Any], sweep: Mapping[str, Iterable[Any]]
) -> list[str]:
    if not isinstance(sweep, Mapping):
        raise InputError(f"sweep must be a dict such as {{'n': [60, 120]}}, got {sweep!r}")
    axes = {key: [value] for key, value in {"experiment": experiment, **overrides}.items()}
    for key, values in sweep.items():
        if key in axes:
            raise InputError(f"{key} must be either set or swept, got both")
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        axes[key] = list(values) if is_list else []
        if not axes[key]:
            raise InputError(f"a sweep needs a list of values for {key}, got {values!r}")
    axes.setdefault("draw", [False])
    return [_word(key, values) for key, values in axes.items()]


def _word(key: str, values: list[Any]) -> str:
    if not (isinstance(key, str) and re.fullmatch(r"[+~]*[\w./@-]+", key)):
        raise InputError(f"a key must be a name, or names joined by dots, got {key!r}")
    if key in ("out", "cache"):
        values = [Path(v).expanduser() if isinstance(v, str | Path) else v for v in values]
    # Hydra wants a + before a new entry. The experiment's own checks still refuse a misspelt one.
    is_nested = "." in key or any(isinstance(value, Mapping) for value in values)
    adds = "++" if is_nested and not key.startswith(("+", "~", "hydra")) else ""
    return f"{adds}{key}={','.join(as_value(value, key) for value in values)}"
