"""Lines for the terminal. Names and reasons are printed as they are, never as markup."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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
