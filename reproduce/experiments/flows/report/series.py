"""Flow rows sorted into cases and series, so that only seeds are ever pooled.

A case is a problem at one size: its methods saw the same points, and can be ranked.
A series is one method with one value of every setting. Its runs differ only in their seed.
"""

import colorsys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb
from numpy.typing import NDArray

from kkl.reproduce.drawing.style import (
    SOLID,
    VARIANT_DASHES,
    MethodStyle,
    method_order,
    method_style,
)
from kkl.reproduce.drawing.tables import format_cell
from kkl.reproduce.experiments.flows.report.caveats import display_names, replaced_values
from kkl.reproduce.scoring.columns import CONTROLS, column_label, final_score, with_all_columns
from kkl.reproduce.scoring.metrics import METRICS
from kkl.reproduce.store import Results

_CASE_COLUMNS = ("problem", "n", "m", "dimension", "separation")
_NO_SETTINGS = ("seed", "replaced", "display_name")


@dataclass(frozen=True)
class Series:
    method: str
    settings: dict[str, Any]
    variant: str  # The settings that set it apart from its method's other series.
    name: str  # The method and the variant. It is the same in every case.
    style: MethodStyle  # Its label is the name with the method's note.
    rows: pd.DataFrame
    final: pd.DataFrame  # The last row of each run.

    def scores(self, metric: str) -> NDArray[np.float64]:
        return final_score(self.final[metric], self.final["status"])

    def by_seed(self, scores: NDArray[np.float64]) -> "pd.Series[float]":
        return pd.Series(scores, self.final["seed"].to_numpy())

    @property
    def is_control(self) -> bool:
        return self.method in CONTROLS

    @property
    def is_kkl(self) -> bool:
        return bool(self.settings.get("divergence") == "KKL")

    @property
    def overridden(self) -> str:
        """The parameters whose tuned or published values an override replaced."""
        labels = self.final["replaced"].dropna()
        return ", ".join(dict.fromkeys(name for one in labels for name in replaced_values(one)))

    @property
    def unfinished(self) -> str:
        """Such as "1 diverged, 2 failed", and empty if every run finished."""
        counts = self.final["status"].value_counts().sort_index()
        return ", ".join(f"{n} {status}" for status, n in counts.items() if status != "finished")


@dataclass(frozen=True)
class Case:
    settings: dict[str, Any]
    title: str  # The settings that set it apart from the other cases, or the problem's name.
    series: list[Series]

    def has(self, column: str) -> bool:
        return any(one.rows[column].notna().any() for one in self.series)

    def control(self, name: str) -> Series | None:
        return next((one for one in self.series if one.method == name), None)

    def ranking_metric(self, usual: str) -> str:
        named = pd.concat([one.final["ranked_by"] for one in self.series]).dropna()
        return str(next(iter(named), usual))


class Flows:
    """The `cases` of an experiment. Nearly every label of a cell is a setting."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.rows = with_all_columns(results.rows)
        self.final = self.rows.drop_duplicates("cell", keep="last")
        self.settings = [name for name in dict.fromkeys(results.labels) if name not in _NO_SETTINGS]
        self.case_columns = [name for name in _CASE_COLUMNS if name in self.settings]
        self.case_columns += [name for name in self.settings if name.startswith("problems.")]
        self._own = [name for name in self.settings if name not in {*self.case_columns, "method"}]
        self._styles = self._style_series()
        self.cases = [self._case(rows) for rows in _split(self.rows, self.case_columns)]

    @property
    def metrics(self) -> list[str]:
        """Those that the runs asked for. The first has values, if any has, and usually ranks.

        The mixture W₂, which is asked for by default, is left out if no target has one.
        """
        asked = self.results.config.get("metrics", self.results.rows.columns)
        names = [name for name in METRICS if name in asked]
        if not np.isfinite(self.rows["mixture_w2"].astype(float)).any():
            names = [name for name in names if name != "mixture_w2"] or names
        ranking = {case.ranking_metric("") for case in self.cases}
        return sorted(names, key=lambda n: (bool(self.rows[n].isna().all()), ranking != {n}))

    def varying(self, columns: Iterable[str]) -> list[str]:
        return [name for name in columns if self.final[name].nunique(dropna=False) > 1]

    def suffix(self, case: Case) -> str:
        """What sets the names of a case's files apart from those of the others."""
        return f"_{case.title}" if len(self.cases) > 1 else ""

    def _case(self, rows: pd.DataFrame) -> Case:
        settings = _settings_of(rows, self.case_columns)
        sizes = {name: settings.get(name) for name in self.varying(self.case_columns)}
        problem = sizes.pop("problem", settings.get("problem", self.results.name))
        title = ", ".join(filter(None, [str(problem).replace("_", " "), describe(sizes)]))
        series = [self._series(part) for part in _split(rows, ["method", *self._own])]
        return Case(settings, title, sorted(series, key=lambda one: method_order(one.method)))

    def _series(self, rows: pd.DataFrame) -> Series:
        final = rows.drop_duplicates("cell", keep="last")
        variant, style = self._styles[final["cell"].iloc[0]]
        method, name = final["method"].iloc[0], style.label
        if notes := "; ".join(filter(None, final["note"].dropna().unique())):
            style = replace(style, label=f"{name} ({notes})")
        return Series(method, _settings_of(rows, self._own), variant, name, style, rows, final)

    def _style_series(self) -> dict[str, tuple[str, MethodStyle]]:
        """Each cell's variant and style. Every series has its own look, the same in all cases."""
        styles: dict[str, tuple[str, MethodStyle]] = {}
        taken, names = set(), display_names(self.final)
        for method in sorted(self.final["method"].unique(), key=method_order):
            runs = self.final[self.final["method"] == method]
            in_cases = _split(runs, self.case_columns)
            telling = [
                name
                for name in self._own
                if any(case[name].nunique(dropna=False) > 1 for case in in_cases)
            ]
            base, variants = method_style(method), _split(runs, telling)
            for index, variant in enumerate(variants):
                colour = _shade(base.colour, index, len(variants))
                choices = (base.dashes, SOLID, *VARIANT_DASHES)
                free = [dashes for dashes in choices if (base.colour, dashes) not in taken]
                dashes = free[0] if free else choices[index % len(choices)]
                taken.add((base.colour, dashes))
                words = describe(_settings_of(variant, telling))
                label = f"{names[method]}, {words}" if words else names[method]
                style = MethodStyle(label, colour, base.marker, dashes)
                styles |= dict.fromkeys(variant["cell"], (words, style))
        return styles


def describe(settings: Mapping[str, Any]) -> str:
    """Such as "α = 0.01, σ = 0.4", with enough digits to tell near values apart."""
    return ", ".join(
        f"{column_label(name)} = {format_cell(value, digits=6)}"
        for name, value in settings.items()
        if value is not None
    )


def _split(rows: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    if not columns:
        return [rows]
    # By default pandas would drop the baselines, whose alpha is empty.
    return [part for _, part in rows.groupby(columns, dropna=False, sort=False)]


def _settings_of(rows: pd.DataFrame, columns: list[str]) -> dict[str, Any]:
    first = rows.iloc[0]
    return {name: first[name] for name in columns if pd.notna(first[name])}


def _shade(colour: str, index: int, count: int) -> str:
    """One of `count` shades of a method's colour, from dark to light."""
    if count == 1:
        return colour
    hue, _, saturation = colorsys.rgb_to_hls(*to_rgb(colour))
    return to_hex(colorsys.hls_to_rgb(hue, 0.2 + 0.45 * index / (count - 1), 0.9 * saturation))
