"""`kkl compare A B`: reads two files, compares them, and prints an answer and a table, or JSON."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from kkl.errors import InputError
from kkl.reproduce.config import composition
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.validation import validate
from kkl.reproduce.own_data.comparing import value_table
from kkl.reproduce.own_data.comparing.as_data import as_data
from kkl.reproduce.own_data.comparing.comparison import Comparison, compare
from kkl.reproduce.own_data.comparing.settings import CompareSettings, load_entries
from kkl.reproduce.own_data.comparing.wording import answer_sentences
from kkl.reproduce.own_data.flow_folder import stem
from kkl.reproduce.own_data.point_files import PointFile
from kkl.reproduce.own_data.pool import Pool
from kkl.reproduce.own_data.units import STANDARDISED, Scaling
from kkl.reproduce.terminal import say

_WIDTH = 100


def main(first: Path, second: Path, command: Command) -> None:
    settings = validate(CompareSettings, composition.compose("compare", command))
    entries = load_entries(settings, command)
    files = x, y = settings.read(first, second, command.keys)
    scaling = Scaling.fit(x, y)
    measured = (scaling.apply(x), scaling.apply(y)) if settings.standardise else files
    pool = Pool.of(*measured)
    with Console(stderr=True).status("Choosing the bandwidth") as status:
        result = compare(pool, settings, entries, lambda name: status.update(Text(name)))
    figure = _write_figure(result, measured, settings) if settings.draws else None
    answer = answer_sentences(result, settings, files, pool)
    units = [STANDARDISED] if settings.standardise else scaling.drowned(x.names or y.names)
    notes = list(value_table.notes(result, settings, pool, entries))
    if settings.format == "json":
        data = as_data(result, settings, files, answer, [*units, *notes], figure)
        print(json.dumps(data, indent=2, allow_nan=False))
    else:
        _say([*answer, *units, *([f"Figure: {figure}"] if figure else [])])
        say("")
        _say(f"{name} = {file.describe()}" for name, file in zip("AB", files, strict=True))
        value_table.table(result, pool).print(value_table.title(result, settings))
        _say(notes)
    if result.failures:
        raise InputError("; ".join(f"{name}: {why}" for name, why in result.failures.items()))


def _say(paragraphs: Iterable[str]) -> None:
    # A path stays whole, so that it can be copied.
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    for paragraph in paragraphs:
        say(wrapper.fill(paragraph))


def _write_figure(
    result: Comparison, files: Sequence[PointFile], settings: CompareSettings
) -> Path | None:
    """A folder that cannot be written costs only the figure."""
    # The plotting libraries take a second to import.
    from kkl.reproduce.drawing.page import Page
    from kkl.reproduce.own_data.comparing.figure import draw

    name = "_vs_".join(stem(file.path) for file in files)
    page = Page(Path(settings.out).expanduser() if settings.out else Path("outputs", name))
    try:
        draw(page, files, result.answer, settings.standardise)
    except OSError as error:
        why = (
            f"cannot write in {page.folder.path} ({error.strerror or error}). Pass another out=DIR"
        )
        if settings.out or settings.draw:
            result.failures["the figure"] = why
        else:
            say(f"No figure: {why}, or draw=false.", error=True)
        return None
    return page.folder.path / page.items[0].files[0]
