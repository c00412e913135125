"""Text that stays text in Markdown, LaTeX and the terminal. Jinja does the same for HTML."""

import re
import unicodedata
from itertools import groupby

_LATEX_TEXT = {
    **{character: "\\" + character for character in "#$%&_{}"},
    # After a line break, LaTeX reads a bracket or a star as an argument.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\ldots{}",
    "½": r"\textonehalf{}",
    "°": r"\textdegree{}",
    "µ": r"\textmu{}",
    "†": r"\dag{}",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_LATEX_MATH = {
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "≪": r"\ll",
    "≫": r"\gg",
    "∞": r"\infty",
    "→": r"\to",
    "√": r"\surd",
    "‖": r"\|",
    "∇": r"\nabla",
    "∈": r"\in",
    "∝": r"\propto",
    "λ": r"\lambda",  # Unicode spells it "lamda".
    "Λ": r"\Lambda",
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: "\\" + unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
}
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc", strict=True)
)
_LATEX_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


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


def escape_latex(text: str) -> str:
    """ASCII that pdflatex sets with no package. A character it lacks shows as its code point."""
    pieces: list[str] = []
    for script, run in groupby(unicodedata.normalize("NFD", one_line(text)), key=_latex_script):
        if script:
            lowered = unicodedata.normalize("NFKD", "".join(run))
            pieces.append(f"{script}{{{escape_latex(lowered)}}}")
            continue
        for character in run:
            if character in _LATEX_ACCENTS and pieces:
                pieces[-1] = f"\\{_LATEX_ACCENTS[character]}{{{pieces[-1]}}}"
            elif character == "\u0338" and pieces[-1:] == ["="]:
                pieces[-1] = _latex_character("≠")
            elif character == "-" and pieces[-1:] == ["-"]:
                pieces += ["{}", "-"]  # Two hyphens would join into a dash.
            else:
                pieces.append(_latex_character(character))
    return "".join(pieces)


def _latex_script(character: str) -> str | None:
    return _LATEX_SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0])


def _latex_character(character: str) -> str:
    if character in _LATEX_MATH:
        return rf"\ensuremath{{{_LATEX_MATH[character]}}}"
    if character in _LATEX_TEXT:
        return _LATEX_TEXT[character]
    return character if character.isascii() else f"{{[}}U+{ord(character):04X}{{]}}"
