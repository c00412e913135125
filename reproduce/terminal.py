"""What a run shows while it works. Names and reasons are printed as they are, never as markup."""

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


def say(message: str, *, error: bool = False) -> None:
    printable = "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in message
    )
    print(printable, file=sys.stderr if error else sys.stdout, flush=True)


@contextmanager
def any_encoding() -> Iterator[None]:
    """Spell out the characters that the output's encoding lacks, as in a Windows redirect."""
    if not isinstance(output := sys.stdout, io.TextIOWrapper):
        yield
        return
    errors = output.errors
    output.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        output.reconfigure(errors=errors)


@contextmanager
def progress_bars(keys: Mapping[str, set[str]]) -> Iterator[Callable[[set[str]], None]]:
    """One bar per experiment over its `keys`. Yields the function to tell which have ended."""
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        # A cell that runs in this process redirects sys.stderr to its log.
        console=Console(file=sys.stderr),
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=2,
    )
    bars = {name: progress.add_task(name, total=len(own)) for name, own in keys.items() if own}
    ended: set[str] = set()

    def update(newly_ended: set[str]) -> None:
        ended.update(newly_ended)
        for name, bar in bars.items():
            progress.update(bar, completed=len(keys[name] & ended))

    with progress:
        yield update
