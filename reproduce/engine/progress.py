"""How far a command has come: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

SECONDS_BETWEEN_LINES = 60


def note(log: Path, text: str) -> str:
    """Add `text` to the log, after the time. Returns the line."""
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {text}"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        print(line, file=file)
    return line


@contextmanager
def progress(keys: Mapping[str, set[str]], log: Path) -> Iterator[Callable[[set[str]], None]]:
    """Follow the cells `keys`, by experiment. Yields the function to tell which have ended."""
    # A cell that runs in this process redirects sys.stderr to its own log.
    console = Console(file=sys.stderr)
    has_bar = console.is_terminal or console.is_jupyter
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=2,
        disable=not has_bar,
    )
    left = set().union(*keys.values())
    total, noted_at = len(left), time.monotonic()
    task = bar.add_task("", total=total)

    def current() -> str:
        return next((name for name, own in keys.items() if own & left), "")

    def state() -> str:
        counts = f"{total - len(left):,} cells done, {len(left):,} to do"
        name = current()
        return f"{counts}, of which {len(keys[name] & left):,} in {name}" if left else counts

    def update(ended: set[str]) -> None:
        nonlocal noted_at
        left.difference_update(ended)
        bar.update(task, completed=total - len(left), description=current())
        if time.monotonic() - noted_at >= SECONDS_BETWEEN_LINES:
            noted_at, line = time.monotonic(), note(log, state())
            if not has_bar:
                console.out(line, highlight=False)

    note(log, state())
    try:
        with bar:
            yield update
    finally:
        note(log, state())
