"""Sentences for captions, on what the labels of a table or legend leave out."""

import re

import pandas as pd

from kkl.reproduce.drawing.style import method_style


def display_names(rows: pd.DataFrame) -> dict[str, str]:
    """Each method's name for readers: the one that it was given, or else ours."""
    given = rows.reindex(columns=["method", "display_name"]).dropna().to_numpy()
    usual = {method: method_style(method).label for method in rows["method"].unique()}
    return usual | {method: str(name) for method, name in given}


def notes_sentence(rows: pd.DataFrame) -> str:
    """The end of a caption, for labels that are shared by problems and so leave the notes out."""
    noted = rows[["method", "problem", "note"]].dropna().drop_duplicates()
    names = display_names(rows)
    return "".join(
        f" {names[method]} on {problem.replace('_', ' ')}: {note}."
        for method, problem, note in noted.itertuples(index=False)
        if note
    )


def replaced_sentence(rows: pd.DataFrame) -> str:
    """Which of an experiment's own settings were overridden, and what they were. Often empty."""
    if not {"method", "replaced"} <= set(rows.columns):
        return ""
    values: dict[str, list[str]] = {}
    names = display_names(rows)
    for method, label in rows[["method", "replaced"]].dropna().drop_duplicates().to_numpy():
        for name, value in replaced_values(label).items():
            known = values.setdefault(f"{names[method]}'s {name}", [])
            # Null stands for a rule, and not for a value.
            known += [] if value in (*known, "null") else [value]
    parts = [f"{name} ({' or '.join(was)})" if was else name for name, was in values.items()]
    return f"Overrides replaced tuned or published settings: {', '.join(parts)}." if parts else ""


def replaced_values(label: str) -> dict[str, str]:
    """
    >>> replaced_values("bandwidth=0.2, stages=[1, 2]")
    {'bandwidth': '0.2', 'stages': '[1, 2]'}
    """
    return dict(re.findall(r"(\w+)=(.*?)(?=, \w+=|$)", label))
