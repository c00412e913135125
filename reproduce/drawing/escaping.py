"""Text that stays text in Markdown and the terminal. Jinja does the same for HTML."""

import re


def one_line(text: str) -> str:
    """`text` without line breaks, and with control characters (terminal escapes) spelt out."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1]
        for character in " ".join(text.split())
    )


def escape_markdown(text: str) -> str:
    # An underscore inside a word means nothing in Markdown, and names are full of them.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]"
    return re.sub(special, r"\\\g<0>", one_line(text))
