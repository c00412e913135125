"""The `kkl` command. Each subcommand imports what it needs, so that help comes at once."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kkl.errors import InputError, unknown
from kkl.reproduce.config.catalogue import BUILT_IN, GROUPS, USER_CONF, options
from kkl.reproduce.terminal import any_encoding, say

BAD_INPUT, INTERRUPTED = 2, 130
COMMANDS = ("reproduce", "run", "report", "compare", "flow", "list")
FLAGS = ("--all", "--config-dir", "--dry-run", "--help", "--multirun", "--report")

SETTINGS = """\
overrides, as key=value:
  scale=quick|paper     a few minutes (the default), or the paper's sizes
  out=DIR               default: results/ for scale=paper alone, otherwise outputs/
  device=cpu|cuda       where the cells compute
  jobs=N                workers; default: one per core
  draw=false            store the rows and leave the figures to `kkl report`
  replace=true          replace results that are larger, or at the paper's scale
  cache=DIR             finished cells; default: .kkl-cache
  hydra/launcher=submitit_slurm   run on a cluster
"""
REPRODUCTION_KEYS = """\
  experiments=[a,b]     only these
  skip=[a,b]            with --all: not these
"""
EXPERIMENT_KEYS = """\
  experiment=NAME       required; see `kkl list`
  method=NAME           only this method, or method=[a,b]; +method=NAME adds one
  problem=NAME          likewise, as are pair=NAME in the bound checks and scenario=NAME in power
  kernel=NAME           this kernel in every method
  report=NAME           another report, or your own: my_module.draw
  alpha=0.1 seeds=5     any key of the experiment's file

example:
  kkl run -m experiment=three_rings alpha=0.01,0.1 bandwidth=0.2,0.4
"""


@any_encoding()
def main(argv: Sequence[str] | None = None) -> int:
    """Exit codes: 1 for a failed cell or a violated bound, 2 for bad input, 130 for Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return _dispatch(*_parse(words))
    except BrokenPipeError:
        # `kkl list | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        say(f"kkl: {error}", error=True)
        return BAD_INPUT
    except MemoryError:
        say("kkl: out of memory. Use fewer points, or allow the command more.", error=True)
        return BAD_INPUT
    except KeyboardInterrupt:
        advice = " The same command resumes." if words[:1] in (["run"], ["reproduce"]) else ""
        say(f"kkl: interrupted.{advice}", error=True)
        return INTERRUPTED


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The subcommand with its paths and flags, and the overrides."""
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        raise unknown("command", words[0], COMMANDS)
    parser = _parser()
    # argparse stops collecting positionals at the first flag, and Hydra's users put -m anywhere.
    arguments, rest = parser.parse_known_args(words)
    for word in rest:
        if word.startswith("-") and word not in FLAGS:
            raise unknown("option", word, FLAGS)
        if word.startswith("-") or "overrides" not in arguments:
            parser.error(f"unrecognised arguments: {' '.join(rest)}")
    dry_run = ["dry_run=true"] if getattr(arguments, "dry_run", False) else []
    return arguments, [*getattr(arguments, "overrides", []), *rest, *dry_run]


def _dispatch(arguments: argparse.Namespace, overrides: list[str]) -> int:
    user_conf = arguments.config_dir or USER_CONF
    if arguments.config_dir and not user_conf.is_dir():
        raise InputError(f"--config-dir must be a folder, got {user_conf}")
    if arguments.command == "list":
        _list(user_conf)
        return 0
    from kkl.reproduce.config.command import Command
    from kkl.reproduce.user_code import modules as user_modules

    # POT imports KeOps where it is installed, whose warnings would land in our tables and JSON.
    os.environ.setdefault("KEOPS_VERBOSE", "0")
    command = Command.parse(overrides, user_conf)
    if arguments.command != "run":
        command.require_no_sweep()
    with user_modules.importable([Path.cwd(), user_conf.absolute().parent]):
        match arguments.command:
            case "run":
                from kkl.reproduce.engine.execute import run

                return run(command, arguments.multirun).exit_code
            case "reproduce" if arguments.all:
                from kkl.reproduce.engine.regenerate import regenerate

                return regenerate(command)
            case "reproduce":
                from kkl.reproduce.engine.execute import reproduce

                return reproduce(command)
            case "report":
                from kkl.reproduce import store
                from kkl.reproduce.reports.build import report

                with store.lock(store.find(arguments.directory)[0].parent):
                    report(arguments.directory, trusted=arguments.report)
            case "compare":
                from kkl.reproduce.own_data import compare

                compare.main(arguments.a, arguments.b, command)
            case "flow":
                from kkl.reproduce.own_data import flow

                flow.main(arguments.source, arguments.target, command)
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
        added.add_argument(
            "--config-dir", type=Path, metavar="DIR", help="your YAML files (default: ./conf)"
        )
        return added

    reproduce = command(
        "reproduce",
        "run the paper's experiments and the bound checks, then the report",
        epilog=SETTINGS + REPRODUCTION_KEYS,
    )
    reproduce.add_argument("--all", action="store_true", help="every experiment in results/")
    run = command("run", "run one experiment, or a sweep", epilog=SETTINGS + EXPERIMENT_KEYS)
    run.add_argument("-m", "--multirun", action="store_true", help="sweep over values: n=60,120")
    for computing in (reproduce, run):
        computing.add_argument("--dry-run", action="store_true", help="count the cells to run")
    command("report", "draw tables and figures from stored rows", "directory").add_argument(
        "--report",
        action="append",
        default=[],
        metavar="MODULE.FUNCTION",
        help="a report of your own that stored results may run",
    )
    command(
        "compare",
        "whether, where and how two point files differ",
        "a",
        "b",
        epilog=_keys("compare"),
    )
    command(
        "flow", "move one point file's cloud to another's", "source", "target", epilog=_keys("flow")
    )
    command("list", "show the experiments, methods, problems, kernels, pairs of laws and scenarios")
    return parser


def _keys(command: str) -> str:
    """A command's commented YAML file is the reference for its overrides."""
    paths = [BUILT_IN / f"{name}.yaml" for name in (command, "point_files")]
    return "keys and their defaults:\n\n" + "\n".join(p.read_text(encoding="utf-8") for p in paths)


if __name__ == "__main__":
    sys.exit(main())
