"""The one module that talks to Hydra: composing configs, building objects, launching jobs."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import _locate
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from kkl.errors import InputError, is_number, unknown
from kkl.reproduce.cells import Spec, walk
from kkl.reproduce.config.catalogue import GROUPS, USER_CONF, options, require_unambiguous

Config = dict[str, Any]
_COLLECTIONS = {"method": "methods", "problem": "problems", "pair": "pairs"}


def _scaled(quick: object, paper: object, *, _root_: DictConfig) -> object:
    return paper if _root_.get("scale") == "paper" else quick


OmegaConf.register_new_resolver("scaled", _scaled, replace=True)


def compose(name: str, overrides: Sequence[str] = (), user_conf: Path = USER_CONF) -> Config:
    """conf/NAME.yaml with Hydra's overrides applied, resolved to plain data."""
    with _hydra_session(user_conf):
        return _resolve(_compose(name, overrides, user_conf))


def compose_experiment(
    name: str, overrides: Sequence[str] = (), user_conf: Path = USER_CONF
) -> Config:
    """The root config with an experiment's keys, after the overrides.

    `method=`, `problem=` and `pair=` choose among the experiment's `methods`, `problems` and
    `pairs`; a `+` adds to them and a `~` takes away. `kernel=` replaces every kernel, and keeps
    its bandwidth if that is a number.
    """
    if name not in options("experiment", user_conf):
        raise unknown("experiment", name, options("experiment", user_conf))
    experiment = f"experiment@_global_={name}"
    shorthands = [text for text in overrides if key_of(text) in (*_COLLECTIONS, "kernel")]
    if not shorthands:
        return compose("config", [experiment, *overrides], user_conf)

    unchanged = compose("config", [experiment], user_conf)
    passed = [text for text in overrides if text not in shorthands]
    chosen: dict[str, list[str]] = {}
    kernel = None
    for text in shorthands:
        group, override = key_of(text), _parse(text)
        present = unchanged.get(_COLLECTIONS.get(group, ""))
        if group == "kernel" and _kernel_holders(unchanged):
            kernel = load_option("kernel", value_of(text), user_conf)
        elif isinstance(present, dict):
            labels = _labels(group, override, present, user_conf)
            new = [label for label in labels if label not in present]
            passed += [f"+{group}@{_COLLECTIONS[group]}.{label}={label}" for label in new]
            kept = chosen.get(group, list(present))
            if override.is_delete():
                chosen[group] = [label for label in kept if label not in labels]
            else:
                chosen[group] = labels if text.startswith(group) else kept + labels
        else:
            passed.append(text)

    config = compose("config", [experiment, *passed], user_conf)
    for group, labels in chosen.items():
        present = config[_COLLECTIONS[group]]
        config[_COLLECTIONS[group]] = {
            label: present[label] for label in labels if label in present
        }
    if kernel is not None:
        for holder in _kernel_holders(config):
            bandwidth = holder["kernel"].get("bandwidth")
            keeps = is_number(bandwidth) and "bandwidth" in kernel
            holder["kernel"] = kernel | ({"bandwidth": bandwidth} if keeps else {})
    return config


def load_option(group: str, name: str, user_conf: Path = USER_CONF) -> Spec:
    """conf/GROUP/NAME.yaml on its own."""
    if name not in options(group, user_conf):
        raise unknown(group, name, options(group, user_conf))
    return cast(Spec, compose("config", [f"+{group}@option={name}"], user_conf)["option"])


def expand_sweep(overrides: Sequence[str], multirun: bool) -> list[list[str]]:
    """The overrides of each point of Hydra's grid: `n=1,2 m=3` has `n=1 m=3` and `n=2 m=3`."""
    parsed = [_parse(text) for text in overrides]
    for override in parsed:
        if override.is_sweep_override() and not multirun:
            raise InputError(
                f"{override.input_line} gives several values. Add -m to `kkl run` to sweep over "
                f"them, or write a list as {override.key_or_group}=[a,b]"
            )
    if not any(override.is_sweep_override() for override in parsed):
        return [list(overrides)]
    with _user_errors():
        return BasicSweeper.split_arguments([*map(_side_by_side, parsed)], max_batch_size=None)[0]


def _side_by_side(override: Override) -> Override:
    """`method=a,b` as `method=[a,b]`: the same cells, and one table that compares them."""
    if override.key_or_group in _COLLECTIONS and override.is_choice_sweep():
        return _parse(
            f"{override.get_key_element()}=[{','.join(override.sweep_string_iterator())}]"
        )
    return override


def quote_folder(override: str) -> str:
    """Let `out=` and `cache=` take any path. Hydra's grammar rejects accents and brackets."""
    key, _, path = override.partition("=")
    if key in ("out", "cache") and path not in ("", "null") and path[0] not in "'\"":
        return f"{key}={_quote(Path(path).expanduser())}"
    return override


def key_of(override: str) -> str:
    return _parse(override).key_or_group


def value_of(override: str) -> Any:
    return _parse(override).value()


def build(data: Any) -> Any:
    """`data` with every Spec in it replaced by the object that it describes."""
    if isinstance(data, list | tuple):
        return [build(item) for item in data]
    if not isinstance(data, Mapping):
        return data
    if "_target_" not in data:
        return {key: build(value) for key, value in data.items()}
    try:
        return hydra.utils.instantiate(data, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"cannot build {data['_target_']}: {_reason(cause)}") from error


def locate(target: str) -> Any:
    """The class or function that a `_target_` names."""
    try:
        return _locate(target)
    except (ImportError, ValueError) as error:
        raise InputError(f"cannot import {target}: {_reason(error)}") from error


def launcher_settings(overrides: Sequence[str], user_conf: Path) -> Config:
    with _hydra_session(user_conf):
        launcher = _compose("config", overrides, user_conf).hydra.launcher
        return cast(Config, OmegaConf.to_container(launcher))


def launch(
    job: Callable[[], None], copies: int, overrides: Sequence[str], user_conf: Path, logs: Path
) -> None:
    """Run `copies` of `job` on the launcher that the overrides choose, and wait for them."""
    with _hydra_session(user_conf):
        config = _compose("config", [*overrides, f"hydra.sweep.dir={_quote(logs)}"], user_conf)
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config)),
            task_function=lambda _config: job(),
            config=config,
        )
        for finished in launcher.launch([[] for _ in range(copies)], initial_job_idx=0):
            # Reading the value raises what the job raised.
            _ = finished.return_value


@contextmanager
def _hydra_session(user_conf: Path) -> Iterator[None]:
    # The installed command does not look beside the user for modules. They go last, so that a
    # user's random.py cannot break our imports.
    for directory in map(str, (Path.cwd(), user_conf.absolute().parent)):
        if directory not in sys.path:
            sys.path.append(directory)
    with hydra.initialize_config_module("kkl.conf", job_name="kkl", version_base="1.3"):
        yield


def _compose(name: str, overrides: Sequence[str], user_conf: Path) -> DictConfig:
    search_path = []
    if user_conf.is_dir():
        search_path = [f"hydra.searchpath=[{_quote(f'file://{user_conf.absolute()}')}]"]
    with _user_errors():
        try:
            config = hydra.compose(name, [*search_path, *overrides], return_hydra_config=True)
        except MissingConfigException as error:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            valid = options(group, user_conf) if group in GROUPS else error.options
            raise unknown(group, option, valid or []) from error
        except HydraException as error:
            if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                raise
            raise _unknown_key(name, overrides, user_conf, error.__cause__) from error
    for placement, option in config.hydra.runtime.choices.items():
        require_unambiguous(placement.partition("@")[0], str(option), user_conf)
    return config


def _unknown_key(
    name: str, overrides: Sequence[str], user_conf: Path, cause: OmegaConfBaseException
) -> InputError:
    key = str(cause.full_key)
    others = [text for text in overrides if not f"{key_of(text)}.".startswith(f"{key}.")]
    if len(others) == len(overrides):
        return InputError(_reason(cause))
    parent = key.rpartition(".")[0]
    siblings = OmegaConf.select(_compose(name, others, user_conf), parent)
    valid = [f"{parent}.{sibling}".lstrip(".") for sibling in siblings if sibling != "_target_"]
    return unknown("key", key, set(valid) - {"hydra"})


def _resolve(config: DictConfig) -> Config:
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with _user_errors():
        return cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))


def _labels(group: str, override: Override, present: Config, user_conf: Path) -> list[str]:
    value = override.value()
    labels = [str(label) for label in (value if isinstance(value, list) else [value])]
    valid = {*present, *options(group, user_conf)}
    for label in labels or ["[]"]:
        if label not in valid:
            raise unknown(group, label, valid)
    return list(dict.fromkeys(labels))


def _kernel_holders(config: Config) -> list[Config]:
    nodes = [node for node in walk(config) if isinstance(node, dict)]
    return [node for node in nodes if isinstance(node.get("kernel"), dict)]


@functools.cache
def _parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException as error:
        raise InputError(
            f"cannot read the override {override!r}. Write key=value, and quote a value that has "
            "accents, brackets or = in it: \"key='value'\""
        ) from error


def _quote(value: object) -> str:
    return QuotedString(str(value), Quote.single).with_quotes()


@contextmanager
def _user_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(" ".join(str(error).split())) from error


def _reason(error: BaseException) -> str:
    """The innermost cause, without Hydra's wrapping."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(str(error).split())
