"""The tables of the settings that tuning chose, which are the one place that holds them."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kkl.errors import InputError
from kkl.reproduce.config.catalogue import BUILT_IN

TUNED = BUILT_IN / "leaderboard" / "tuned.csv"
#: By the experiment that writes it.
TABLES = {"tuning": TUNED, "density_tuning": BUILT_IN / "density" / "tuned.csv"}


@dataclass(frozen=True)
class Tuned:
    """A chosen setting, and the version of the problem that it was chosen on, if recorded."""

    setting: dict[str, Any]
    problem_version: str


def read_tuned(path: Path) -> dict[tuple[str, str, str], Tuned]:
    """The settings in a tuned.csv, by problem, method and the method's version."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {
                (line["problem"], line["method"], line["version"]): Tuned(
                    dict(json.loads(line["setting"])), line.get("problem_version", "")
                )
                for line in csv.DictReader(file)
            }
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(
            f"tuned must be the tuned.csv of `kkl run experiment=tuning`, got {path}: {error}"
        ) from error


def tuned_value(problem: str, method: str, parameter: str) -> Any:
    """One value of the built-in tables."""
    for table in TABLES.values():
        for key, tuned in read_tuned(table).items():
            if key[:2] == (problem, method) and parameter in tuned.setting:
                return tuned.setting[parameter]
    raise InputError(
        f"a tuned value must be in a built-in table, got {parameter} of {method} on {problem}. "
        f"The experiments {' and '.join(TABLES)} write those, at scale=paper"
    )
