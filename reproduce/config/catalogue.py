"""The YAML files that a command can name: ours, and those in the user's own conf/."""

import graphlib
from pathlib import Path

import yaml

from kkl import conf
from kkl.errors import InputError, unknown

GROUPS = ("experiment", "method", "problem", "kernel", "pair", "scenario")
#: The groups of which an experiment holds several, and the key under which it does.
COLLECTIONS = {"method": "methods", "problem": "problems", "pair": "pairs", "scenario": "scenarios"}
BUILT_IN = Path(conf.__file__).parent
USER_CONF = Path("conf")


def options(group: str, user_conf: Path = USER_CONF) -> dict[str, str]:
    """Each option of a group, with the comment on its file's first line."""
    files = {
        path.stem: path
        for directory in (user_conf, BUILT_IN)
        for path in (directory / group).glob("*.yaml")
    }
    return {name: _description(files[name]) for name in sorted(files)}


def require_option(group: str, name: str, user_conf: Path) -> None:
    if not isinstance(name, str) or name not in options(group, user_conf):
        raise unknown(group, name, options(group, user_conf))


def require_unambiguous(group: str, name: str, user_conf: Path) -> None:
    """Hydra would take our file and ignore the user's of the same name, without a word."""
    theirs, ours = (directory / group / f"{name}.yaml" for directory in (user_conf, BUILT_IN))
    if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes():
        raise InputError(
            f"{theirs} has the name of the built-in {group} {name!r}. Rename your file, or "
            "point --config-dir at another folder."
        )


def require_readable(user_conf: Path) -> None:
    """Name a file of the user's that is no YAML mapping in UTF-8, or that includes itself."""
    includes = {}
    for path in (file for group in GROUPS for file in sorted(user_conf.glob(f"{group}/*.yaml"))):
        try:
            content = yaml.safe_load(path.read_text(encoding="utf-8")) or {}
        except (UnicodeDecodeError, yaml.YAMLError) as error:
            reason = " ".join(str(error).split())
            raise InputError(f"{path} must be YAML, saved as UTF-8: {reason}") from error
        if not isinstance(content, dict):
            raise InputError(f"{path} must hold keys and their values, got {content!r}")
        defaults = content.get("defaults") or []
        if not (isinstance(defaults, list) and all(defaults)):
            raise InputError(f"`defaults` in {path} must be a list of files, got {defaults!r}")
        includes[path] = [_included(entry, path, user_conf) for entry in defaults]
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        loop = " → ".join(map(str, reversed(error.args[1])))
        raise InputError(f"`defaults` must not lead a file back to itself, got {loop}") from None


def _included(entry: object, path: Path, user_conf: Path) -> Path:
    """The file of an entry of `defaults`, such as `kkl@method` or `{/method@methods.a: kkl}`."""
    group, option = next(iter(entry.items())) if isinstance(entry, dict) else (entry, "")
    name = f"{str(group).partition('@')[0]}/{option}".removesuffix("/").removesuffix(".yaml")
    return user_conf / f"{name[1:]}.yaml" if name[:1] == "/" else path.parent / f"{name}.yaml"


def _description(path: Path) -> str:
    first_line = path.read_text(encoding="utf-8-sig", errors="replace").partition("\n")[0]
    return first_line.removeprefix("#").strip() if first_line.startswith("#") else ""
