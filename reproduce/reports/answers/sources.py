"""Whether an experiment's stored results can speak for the paper, or for us."""

import shlex
from collections.abc import Mapping
from typing import Any

from kkl.reproduce.experiments.paper.published_numbers import papers_settings
from kkl.reproduce.experiments.paper.published_settings import has_settings
from kkl.reproduce.store import Results

# These choose what runs, where, and how it is drawn. The rules themselves look at the scale.
_HARMLESS = {"experiment", "experiments", "scale", "device", "report"}
# The quick scale makes fewer runs, and the rules count those.
_COUNTS = {"seeds", "runs_per_draw"}


def overrides(results: Results) -> list[str]:
    """The words of its command that changed the experiment."""
    command = str(results.provenance.get("command", ""))
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    harmless = _HARMLESS - ({"scale"} if "sweep" in results.config else set())
    settings = (word for word in words if "=" in word or word.startswith("~"))
    return [word for word in settings if word.partition("=")[0] not in harmless]


def failed_cells(results: Results) -> int:
    rows = results.rows
    return int((rows["status"] == "failed").sum()) if "status" in rows else 0


def is_at_paper_scale(results: Results) -> bool:
    return results.provenance.get("scale") == "paper"


def is_complete(results: Results, may_be_quick: bool = False) -> bool:
    """Whether it is the experiment as we ship it, with every cell."""
    is_changed = overrides(results) or not has_papers_settings(results)
    return (may_be_quick or is_at_paper_scale(results)) and not (
        is_changed or failed_cells(results)
    )


def has_papers_settings(results: Results) -> bool:
    """Also after an edit of the experiment's file, which no command shows."""
    if "bound_name" in results.rows:
        bounds = results.rows[["bound_name", "bound_factor"]].dropna().itertuples(index=False)
        return set(bounds) <= {(f"kkl.{results.name}", 1)}
    if not (published := papers_settings(results.name)):
        return True
    ours, theirs = _without_counts(results.config), _without_counts(published)
    return all(has_settings(ours, theirs, method) for method in theirs.get("methods", [None]))


def _without_counts(tree: Any) -> Any:
    """A list of dimensions goes too, since the rules pick theirs from the rows."""
    if not isinstance(tree, Mapping):
        return tree
    return {
        key: _without_counts(value)
        for key, value in tree.items()
        if key not in _COUNTS and not (key == "dimension" and isinstance(value, list))
    }
