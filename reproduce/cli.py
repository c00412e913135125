"""The `kkl` command. Each subcommand imports what it needs, so that help comes at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kkl.errors import InputError
from kkl.reproduce.config.catalogue import BUILT_IN, GROUPS, USER_CONF, options
from kkl.reproduce.terminal import say

BAD_INPUT, INTERRUPTED = 2, 130

SETTINGS = """\
overrides, as key=value:
  scale=quick|paper     a few minutes (the default), or the paper's sizes
  out=DIR               default: results/ for scale=paper alone, otherwise outputs/
  device=cpu|cuda       where the cells compute
  jobs=N                workers; default: one per core
  draw=false            store the rows and leave the figures to `kkl report`
  cache=DIR             finished cells; default: .kkl-cache
  hydra/launcher=submitit_slurm   run on a cluster
"""
EXPERIMENT_KEYS = """\
  experiment=NAME       required; see `kkl list`
  method=NAME           only this method, or method=[a,b]; +method=NAME adds one
  problem=NAME          likewise, and pair=NAME in the bound checks
  kernel=NAME           this kernel in every method
  alpha=0.1 seeds=5     any key of the experiment's file

example:
  kkl run -m experiment=three_rings alpha=0.01,0.1 bandwidth=0.2,0.4
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 1 for a failed cell or a violated bound, 2 for bad input, 130 for Ctrl-C."""
    parser = _parser()
    # argparse stops collecting positionals at the first flag, and Hydra's users put -m anywhere.
    arguments, rest = parser.parse_known_args(argv)
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    try:
        return _dispatch(arguments, [*getattr(arguments, "overrides", []), *rest])
    except BrokenPipeError:
        # `kkl list | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        say(f"kkl: {error}", error=True)
        return BAD_INPUT
    except KeyboardInterrupt:
        resumable = arguments.command in ("run", "reproduce")
        say("kkl: interrupted." + " The same command resumes." * resumable, error=True)
        return INTERRUPTED


def _dispatch(arguments: argparse.Namespace, overrides: list[str]) -> int:
    user_conf = arguments.config_dir or USER_CONF
    if arguments.config_dir and not user_conf.is_dir():
        raise InputError(f"--config-dir must be a folder, got {user_conf}")
    if overrides:
        from kkl.reproduce.config.composition import quote_folder

        overrides = [quote_folder(text) for text in overrides]
    overrides += ["dry_run=true"] * getattr(arguments, "dry_run", False)
    match arguments.command:
        case "list":
            _list(user_conf)
        case "run":
            from kkl.reproduce.engine.execute import run

            return run(overrides, user_conf, arguments.multirun)
        case "reproduce":
            from kkl.reproduce.engine.execute import reproduce

            return reproduce(overrides, user_conf)
        case "report":
            from kkl.reproduce import store
            from kkl.reproduce.reports.build import report

            with store.lock(store.find(arguments.directory)[0].parent):
                report(arguments.directory)
        case "compare":
            from kkl.reproduce.own_data import compare

            compare.main(arguments.a, arguments.b, overrides, user_conf)
        case "flow":
            from kkl.reproduce.own_data import flow

            flow.main(arguments.source, arguments.target, overrides, user_conf)
    return 0


def _list(user_conf: Path) -> None:
    sections = []
    for group in GROUPS:
        described = options(group, user_conf)
        width = max(map(len, described), default=0)
        lines = [f"  {name:{width}}  {text}".rstrip() for name, text in described.items()]
        sections.append("\n".join([f"{group}s", *lines]))
    say("\n\n".join(sections))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kkl", description="The regularised kernel Kullback-Leibler divergence."
    )
    parser.set_defaults(config_dir=None)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, *paths: str, epilog: str | None = None
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        for path in paths:
            added.add_argument(path, type=Path, metavar=path.upper())
        if name not in ("report", "list"):
            added.add_argument("overrides", nargs="*", default=[], metavar="key=value")
        if name != "report":
            added.add_argument(
                "--config-dir", type=Path, metavar="DIR", help="your YAML files (default: ./conf)"
            )
        return added

    reproduce = command(
        "reproduce",
        "run the paper's experiments and the bound checks, then the report",
        epilog=SETTINGS + "  experiments=[a,b]     only these",
    )
    run = command("run", "run one experiment, or a sweep", epilog=SETTINGS + EXPERIMENT_KEYS)
    run.add_argument("-m", "--multirun", action="store_true", help="sweep over values: n=60,120")
    for computing in (reproduce, run):
        computing.add_argument("--dry-run", action="store_true", help="count the cells to run")
    command("report", "draw tables and figures from stored rows", "directory")
    command(
        "compare", "every divergence between two point files", "a", "b", epilog=_keys("compare")
    )
    command(
        "flow", "move one point file's cloud to another's", "source", "target", epilog=_keys("flow")
    )
    command("list", "show the experiments, methods, problems, kernels and pairs of laws")
    return parser


def _keys(command: str) -> str:
    """A command's commented YAML file is the reference for its overrides."""
    paths = [BUILT_IN / f"{name}.yaml" for name in (command, "point_files")]
    return "keys and their defaults:\n\n" + "\n".join(p.read_text(encoding="utf-8") for p in paths)


if __name__ == "__main__":
    sys.exit(main())
