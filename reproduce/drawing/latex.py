"""Tables for pdflatex, which reads UTF-8 itself but has no Greek or mathematics in its text."""

import re
import unicodedata

from kkl.reproduce.drawing.escaping import one_line

# What LaTeX's default fonts set as it stands.
_SETTABLE = re.compile("(?![«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])[ -ž–—‘’“”…†→]")
_TEXT = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "`": "asciigrave"}
_MATH = {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "≪": "ll", "≫": "gg", "∞": "infty"}
_MATH |= {"√": "surd", "‖": "Vert", "∇": "nabla", "∈": "in", "∝": "propto"}
_MATH |= {c: unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθικμνξπρστυφχψω"}
_MATH |= {c: unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"}
_MATH |= {"λ": "lambda", "Λ": "Lambda"}  # Unicode spells it "lamda".
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a line break, LaTeX reads a bracket or a star as an argument.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: rf"\text{name}{{}}" for character, name in _TEXT.items()},
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    "−": "$-$",
    "′": "$'$",
    '"': r"\texttt{\char34}",
}
_PIECE = re.compile(
    "(?P<textsuperscript>[⁰¹²³⁴-ⁿ]+)|(?P<textsubscript>[₀-ₜ]+)|(?P<hat>.)\u0302|(?P<hyphen>-(?=-))|."
)

# LaTeX wraps only the columns that are given a width: those with a cell longer than this.
_LONGEST_UNWRAPPED = 40
_LINE, _PAGE = 95, 44  # Characters in a line, and lines on a page.
_TABULAR = r"""{\providecommand{\resizebox}[3]{#3}%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}"""


def escape_latex(text: str) -> str:
    """`text` as pdflatex sets it with no package. A character it lacks shows as its code point."""
    return _PIECE.sub(_escape_piece, unicodedata.normalize("NFC", one_line(text)))


def _escape_piece(piece: re.Match[str]) -> str:
    match piece.lastgroup:
        case "hat":
            return rf"\^{{{escape_latex(piece['hat'])}}}"
        case "hyphen":
            return "-{}"  # Two would join into a dash.
        case str(script):
            return f"\\{script}{{{escape_latex(unicodedata.normalize('NFKD', piece[0]))}}}"
    code_point = f"{{[}}U+{ord(piece[0]):04X}{{]}}"
    return _ESCAPES.get(piece[0], piece[0] if _SETTABLE.match(piece[0]) else code_point)


def tabular(
    header: list[str], rows: list[list[str]], numeric: list[bool], bold: list[tuple[int, int]]
) -> str:
    """A table for `\\input`. It needs booktabs, and with graphicx it shrinks to fit."""
    lengths = [max((len(row[k]) for row in rows), default=0) for k in range(len(header))]
    wrapped = [length > _LONGEST_UNWRAPPED for length in lengths]
    spare = _LINE - sum(length + 3 for length in lengths if length <= _LONGEST_UNWRAPPED)
    ems = max(spare // max(sum(wrapped), 1), _LONGEST_UNWRAPPED) // 2
    kinds = zip(wrapped, numeric, strict=True)
    layout = "".join(f"p{{{ems}em}}" if wrap else "r" if right else "l" for wrap, right in kinds)

    header, *rows = ([escape_latex(cell) for cell in row] for row in (header, *rows))
    for row, column in bold:
        rows[row][column] = rf"\textbf{{{rows[row][column]}}}"

    def line(row: list[str]) -> str:
        cells = zip(wrapped, row, strict=True)
        text = " & ".join(rf"\raggedright {cell}" if wrap else cell for wrap, cell in cells)
        return text + (" \\tabularnewline\n" if any(wrapped) else " \\\\\n")

    # A page cannot break inside a tabular.
    size = _PAGE // 2 if any(wrapped) else _PAGE
    return "\\par\\medskip\\noindent\n".join(
        f"{_TABULAR}{{{layout}}}\n\\toprule\n{line(header)}\\midrule\n"
        + "".join(map(line, rows[start : start + size]))
        + "\\bottomrule\n\\end{tabular}}}%\n"
        for start in range(0, len(rows) or 1, size)
    )
