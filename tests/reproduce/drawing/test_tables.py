import io
import math
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from kkl.reproduce.drawing.escaping import escape_markdown
from kkl.reproduce.drawing.latex import escape_latex
from kkl.reproduce.drawing.page import Page
from kkl.reproduce.drawing.tables import Table, csv_text, format_number

NAMES = [
    r"a_b & 50% #1 $x^2$ {~} \input{x}",
    "[red]bold[/red] *a* _b_ `c` | <i>d</i> &amp; [e](f)",
    "=1+1",
    "α ≤ 10⁻⁶ ± W₂ é p̂ ≠ 中",
]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2e-8, "2×10⁻⁸"),
        (-3.214e-5, "−3.21×10⁻⁵"),
        (1e-6, "10⁻⁶"),
        (0.01, "0.01"),
        (0.020004, "0.0200"),
        (9.999, "10.0"),
        (50_000.0, "50,000"),
        (0.0, "0"),
        (math.inf, "∞"),
        (math.nan, "–"),
    ],
)
def test_numbers_keep_their_digits(value, text):
    assert format_number(value) == text


@pytest.mark.parametrize("name", NAMES)
def test_markdown_shows_a_name_as_it_is(name):
    markdown = Table([name], [[name]]).markdown()
    inlines = [token for token in MarkdownIt("js-default").parse(markdown) if token.children]
    assert [[(part.type, part.content) for part in token.children] for token in inlines] == [
        [("text", name)]
    ] * 2


def test_a_line_break_stays_in_its_cell():
    assert escape_markdown("a\nb") == escape_latex("a\nb") == "a b"


def test_csv_keeps_digits_and_holds_no_formula():
    frame = pd.DataFrame({"@name": ["=1+1", "-2", "a,b"], "value": [-1 / 3, 2e-8, np.nan]})
    read = pd.read_csv(io.StringIO(csv_text(frame)))
    assert read["'@name"].tolist() == ["'=1+1", "-2", "a,b"]
    np.testing.assert_allclose(read["value"], frame["value"], rtol=1e-15)


def test_the_terminal_shows_markup_and_escapes_as_text(capsys):
    Table(["name"], [[NAMES[1]], ["\x1b[2J"]]).print("[b]title")
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[b]title", NAMES[1], r"\x1b[2J"))


def test_a_narrow_terminal_breaks_no_number(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "40")
    numbers = [f"0.12345{k}" for k in range(8)]
    Table(["method", *"abcdefgh"], [["KKL", *numbers]]).print("title")
    shown = capsys.readouterr().out
    assert all(number in shown for number in numbers)


def test_latex_escapes_names_and_sets_small_numbers():
    latex = Table.from_frame(pd.DataFrame({"my_name": ["50%"], "x": [2e-8]})).latex()
    assert r"my\_name" in latex
    assert r"50\% & 2×10\textsuperscript{$-$8}" in latex
    assert escape_latex("α ≠ é p̂ 中 a--b") == r"$\alpha$ $\neq$ é \^{p} {[}U+4E2D{]} a-{}-b"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    codes = [*range(0x500), *range(0x2000, 0x2300)]
    names = NAMES + ["".join(map(chr, codes[k : k + 32])) for k in range(0, len(codes), 32)]
    Page(tmp_path).table("t", pd.DataFrame({NAMES[0]: names, "α": 1e-9}), "\n".join(names))
    document = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    )
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", document]
    compiled = subprocess.run(
        command, cwd=tmp_path, capture_output=True, errors="replace", check=False
    )
    assert compiled.returncode == 0, compiled.stdout
