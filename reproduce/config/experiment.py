"""An experiment's config: its file, the shorthands `method=` and `kernel=`, and what was typed."""

import copy
from collections.abc import Collection

from kkl.errors import InputError, is_number, unknown
from kkl.reproduce.cells import Config, Spec, specs_in, walk
from kkl.reproduce.config.catalogue import COLLECTIONS, options, require_option
from kkl.reproduce.config.command import Command, Override
from kkl.reproduce.config.composition import compose, load_option
from kkl.reproduce.config.origin import Origin, value_at


def compose_experiment(name: str, command: Command) -> tuple[Config, Origin]:
    """The root config with an experiment's keys after the overrides, and what those changed.

    `method=` chooses among the experiment's `methods`, and so for each of `COLLECTIONS`; a `+`
    adds to them and a `~` takes away. `kernel=` replaces every kernel, and keeps its bandwidth if
    that is a number.
    """
    require_option("experiment", name, command.user_conf)
    files, scale = [f"experiment@_global_={name}"], command.only("scale")
    written = compose("config", scale, files, complete=command == scale)
    groups = {
        group: key for group, key in COLLECTIONS.items() if isinstance(written.get(key), dict)
    }
    chosen = {key: _choose(command, group, list(written[key])) for group, key in groups.items()}
    files += [
        f"+{group}@{key}.{label}={label}"
        for group, key in groups.items()
        for label in chosen[key]
        if label not in written[key]
    ]
    if len(files) > 1:
        written = compose("config", scale, files, complete=False)

    rest = command.without(*groups, *(["kernel"] if _kernel_holders(written) else []))
    config = compose("config", rest, files) if command != scale else dict(written)
    origin = Origin(written, command.keys, _catalogued(command))
    for group, key in groups.items():
        if not isinstance(config.get(key), dict):
            raise InputError(
                f"{key} must hold names and their configs, got {config.get(key)!r}. "
                f"To choose among them, write {group}=[a,b]"
            )
        if command.only(group).overrides:
            config[key] = {
                label: config[key][label] for label in chosen[key] if label in config[key]
            }
        # A misspelt name after a + would make a new entry, of that one key.
        whole = [
            name for name in config[key] if name in written[key] or specs_in(config[key][name])
        ]
        origin.require_names(key, origin.typed_under(key), whole, group)
    if "kernel" in command.keys - rest.keys:
        kernel = load_option("kernel", command.get("kernel"), command.user_conf)
        config = _with_kernel(config, kernel, command.keys)
    return config, origin


def _choose(command: Command, group: str, listed: list[str]) -> list[str]:
    valid = {*listed, *options(group, command.user_conf)}
    for override in command.only(group).overrides:
        labels = _labels(override)
        for label in labels or ["[]"]:
            if label not in (listed if override.action == "remove" else valid):
                raise unknown(group, label, listed if override.action == "remove" else valid)
        if override.action == "remove":
            listed = [label for label in listed if label not in labels]
        else:
            listed = list(dict.fromkeys(labels if override.action == "set" else listed + labels))
    return listed


def _labels(override: Override) -> list[str]:
    values = override.value if isinstance(override.value, list) else [override.value]
    return [str(label) for label in values]


def _catalogued(command: Command) -> dict[str, list[str]]:
    return {group: list(options(group, command.user_conf)) for group in COLLECTIONS}


def _with_kernel(config: Config, kernel: Spec, typed: Collection[str]) -> Config:
    """What the command has `typed` into one method's kernel goes into the new one."""
    config = copy.deepcopy(config)
    places = [key.rpartition(".") for key in sorted(typed)]
    if not (holders := _kernel_holders(config)):
        raise InputError("kernel= needs a method that has a kernel, and none of these has one")
    for holder in holders:
        old = holder["kernel"] or {}
        bandwidth = old.get("bandwidth")
        holder["kernel"] = dict(kernel)
        if "bandwidth" in holder:
            holder["kernel"].pop("bandwidth", None)  # The holder sets it.
        elif is_number(bandwidth) and "bandwidth" in kernel:
            holder["kernel"]["bandwidth"] = bandwidth
        for parent, _, name in places:
            if value_at(config, parent) is holder["kernel"] and name in old:
                holder["kernel"][name] = old[name]
    return config


def _kernel_holders(config: Config) -> list[Config]:
    """The nodes with a `kernel`: a Spec, or null where the node has a default of its own."""
    nodes = [node for node in walk(config) if isinstance(node, dict) and "kernel" in node]
    return [node for node in nodes if isinstance(node["kernel"], dict | None)]
