"""Text in a CSV file that a spreadsheet would otherwise run as a formula."""

import re

_FORMULA = re.compile(r"'*\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?([\d.]+(e[+-]?\d+)?|inf)")


def escape_formula(text: str) -> str:
    """An apostrophe makes it text. One more is put before apostrophes, so that it can be undone.

    >>> escape_formula("=1+1"), escape_formula("-1e-3"), unescape_formula("'=1+1")
    ("'=1+1", '-1e-3', '=1+1')
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
