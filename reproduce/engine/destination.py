"""Where results go, and whether they may take the place of those that are there."""

import itertools
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kkl.errors import InputError
from kkl.reproduce import store
from kkl.reproduce.config.catalogue import BUILT_IN
from kkl.reproduce.config.tuned import TABLES
from kkl.reproduce.engine.plan import RUN_OPTIONS, Point
from kkl.reproduce.experiments.leaderboard.chosen import chosen_settings
from kkl.reproduce.files import write_atomically
from kkl.reproduce.terminal import say

COMMITTED, SCRATCH = Path("results"), Path("outputs")
# Under outputs/, the results that lesser runs replaced.
SET_ASIDE = ".replaced"


@dataclass(frozen=True)
class Destination:
    """With `replace`, the user has asked for any results in `out` to be replaced."""

    out: Path
    replace: bool

    @classmethod
    def of(cls, points: Sequence[Point]) -> "Destination":
        options = points[0].options
        is_as_committed = all(
            point.config["scale"] == "paper"
            and not point.command.without("scale", *RUN_OPTIONS).keys
            for point in points
        )
        return cls(options.out or (COMMITTED if is_as_committed else SCRATCH), options.replace)

    def require_room(self, points: Sequence[Point]) -> None:
        """Refuse, before any cell runs, an experiment that would displace something better."""
        folder = self.out / points[0].name
        store.require_replaceable(folder)
        cells = len({cell.key for point in points for cell in point.cells})
        scale = "paper" if all(point.config["scale"] == "paper" for point in points) else "quick"
        if (loss := self._loss(folder, cells, scale)) and not self._is_scratch:
            raise InputError(f"{folder} holds {loss}. Choose another out=, or add replace=true.")

    def save(self, results: store.Results) -> bool:
        """Store `results`, unless their failed cells make them worse than those in their place."""
        folder, facts = self.out / results.name, results.provenance
        loss = self._loss(folder, facts["cells"] - facts["failed_cells"], facts["scale"])
        earlier = {} if self.replace else _provenance(folder)
        was_whole = earlier.get("scale") == "paper" and not earlier.get("failed_cells")
        if facts["failed_cells"] and (loss or (was_whole and not self._is_scratch)):
            say(
                f"{folder} keeps its earlier results, as cells of this run failed. "
                "To store this run all the same, add replace=true.",
                error=True,
            )
            return False
        if loss:
            aside = _unused(self.out / SET_ASIDE / results.name)
            shutil.copytree(folder, aside)
            say(f"{folder} held {loss}. They are now in {aside}.", error=True)
        store.save(results, self.out)
        if results.name in TABLES and self.out.resolve() == BUILT_IN.resolve().parent / COMMITTED:
            # The package ships them, and other experiments read them from there.
            table = chosen_settings(results.rows).to_csv(index=False, lineterminator="\n")
            write_atomically(TABLES[results.name], table.encode())
        return True

    @property
    def _is_scratch(self) -> bool:
        return self.out.resolve() == SCRATCH.resolve()

    def _loss(self, folder: Path, cells: int, scale: str) -> str:
        """What would be lost to a run of so many finished cells, if that is much."""
        earlier = {} if self.replace else _provenance(folder)
        finished = earlier.get("cells", 0) - earlier.get("failed_cells", 0)
        if earlier.get("scale") == "paper" and scale != "paper":
            return "results at the paper's scale, and this run is at the quick one"
        if 2 * cells <= finished and finished:
            return f"the results of {finished:,} cells, and this run has {cells:,}"
        return ""


def _unused(path: Path) -> Path:
    """The first of NAME, NAME_2, … that does not exist."""
    numbered = (path.with_name(f"{path.name}_{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not one.exists())


def _provenance(folder: Path) -> dict[str, Any]:
    try:
        return store.load_provenance(folder)
    except InputError:
        return {}
