"""The YAML files that a command can name: ours, and those in the user's own conf/."""

from pathlib import Path

from kkl import conf
from kkl.errors import InputError

GROUPS = ("experiment", "method", "problem", "kernel", "pair")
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


def require_unambiguous(group: str, name: str, user_conf: Path) -> None:
    """Hydra would take our file and ignore the user's of the same name, without a word."""
    theirs, ours = (directory / group / f"{name}.yaml" for directory in (user_conf, BUILT_IN))
    if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes():
        raise InputError(
            f"{theirs} has the name of the built-in {group} {name!r}. Rename your file, or "
            "point --config-dir at another folder."
        )


def _description(path: Path) -> str:
    first_line = path.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
    return first_line.removeprefix("#").strip() if first_line.startswith("#") else ""
