"""Hydra at work: composing YAML files and launching jobs, with the host's own Hydra untouched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from hydra.types import HydraContext
from hydra.version import VersionBase
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from kkl.errors import InputError, unknown
from kkl.reproduce.cells import Config, Spec
from kkl.reproduce.config import catalogue
from kkl.reproduce.config.catalogue import GROUPS, USER_CONF, options
from kkl.reproduce.config.command import Command, quote
from kkl.reproduce.config.tuned import tuned_value


def compose(
    name: str, command: Command, additions: Sequence[str] = (), *, complete: bool = True
) -> Config:
    """conf/NAME.yaml with `additions` and then the command's overrides, as plain data.

    A value that is left open as `???` is refused, or None if the config need not be `complete`.
    """
    with _hydra(), _resolvers(), _as_input_errors(command.user_conf):
        config = _compose(name, command, additions)
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        for key in _open_keys(OmegaConf.to_container(own)):
            if complete:
                raise InputError(f"{key} needs a value, got ???. Add {key}=VALUE to the command")
            OmegaConf.update(own, key, None)
        return cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))


def load_option(group: str, name: str, user_conf: Path = USER_CONF) -> Spec:
    """conf/GROUP/NAME.yaml on its own."""
    catalogue.require_option(group, name, user_conf)
    composed = compose("config", Command(user_conf=user_conf), [f"+{group}@option={name}"])
    return cast(Spec, composed["option"])


def launcher_settings(command: Command) -> Config:
    with _hydra(), _as_input_errors(command.user_conf):
        return cast(Config, OmegaConf.to_container(_compose("config", command).hydra.launcher))


def launch(job: Callable[[], None], copies: int, command: Command, logs: Path) -> None:
    """Run `copies` of `job` on the launcher that the command chooses, and wait for them."""
    with _hydra():
        config = _compose("config", command, [f"hydra.sweep.dir={quote(logs)}"])
        no_callbacks: Any = Callback()
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(GlobalHydra.instance().config_loader(), no_callbacks),
            task_function=lambda _config: job(),
            config=config,
        )
        for finished in launcher.launch([[] for _ in range(copies)], initial_job_idx=0):
            # Reading the value raises what the job raised.
            _ = finished.return_value


@contextmanager
def _hydra() -> Iterator[None]:
    """Hydra keeps its state in singletons, which a program that calls us may be using."""
    host, version_base = GlobalHydra.instance().hydra, VersionBase.instance().version_base
    job, JobRuntime().conf = JobRuntime().conf, OmegaConf.create()
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("kkl.conf", job_name="kkl", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra, VersionBase.instance().version_base = host, version_base
        JobRuntime().conf = job


@contextmanager
def _resolvers() -> Iterator[None]:
    """`${scaled:QUICK,PAPER}` and `${tuned:PROBLEM,METHOD,PARAMETER}` in YAML."""

    def scaled(quick: object, paper: object, *, _root_: DictConfig) -> object:
        return paper if _root_.get("scale") == "paper" else quick

    OmegaConf.register_new_resolver("scaled", scaled)
    OmegaConf.register_new_resolver("tuned", tuned_value)
    try:
        yield
    finally:
        OmegaConf.clear_resolver("scaled")
        OmegaConf.clear_resolver("tuned")


def _compose(name: str, command: Command, additions: Sequence[str] = ()) -> DictConfig:
    user_conf, words = command.user_conf, [*additions, *command.words]
    if user_conf.is_dir():
        words.insert(0, f"hydra.searchpath=[{quote(f'file://{user_conf.absolute()}')}]")
    try:
        config = hydra.compose(name, words, return_hydra_config=True)
    except MissingConfigException as error:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        valid = options(group, user_conf) if group in GROUPS else error.options
        raise unknown(group, option, valid or []) from error
    except HydraException as error:
        if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
            raise
        key = str(error.__cause__.full_key)
        others = command.where(lambda other: not f"{other}.".startswith(f"{key}."))
        if others == command:
            raise error.__cause__ from error
        raise _unknown_key(key, _compose(name, others, additions)) from error
    for placement, option in config.hydra.runtime.choices.items():
        catalogue.require_unambiguous(placement.partition("@")[0], str(option), user_conf)
    for one in command.only("scale", *GROUPS).overrides:
        # Hydra has merged their files into one.
        if isinstance(one.value, list) and not OmegaConf.is_list(config.get(one.key)):
            raise InputError(f"{one.key} takes one name here, got {one.text}")
    return config


def _open_keys(node: object, key: str = "") -> Iterator[str]:
    """`OmegaConf.missing_keys` raises if another key refers to one of them."""
    if node == MISSING:
        yield key
    elif isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _open_keys(child, f"{key}.{name}".removeprefix("."))


def _unknown_key(key: str, config: DictConfig) -> InputError:
    parent = key.rpartition(".")[0]
    siblings = set(OmegaConf.select(config, parent) or []) - {"_target_", "hydra"}
    if not siblings:
        return InputError(f"the config has no {key} yet. To add it, begin the override with +")
    if not parent:
        siblings |= {group for group, held in catalogue.COLLECTIONS.items() if held in config}
    return unknown("key", key, [f"{parent}.{sibling}".lstrip(".") for sibling in siblings])


@contextmanager
def _as_input_errors(user_conf: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Few of these name the file at fault.
        if not isinstance(error, HydraException | OmegaConfBaseException):
            catalogue.require_readable(user_conf)
        raise InputError(" ".join(str(error).split())) from error
