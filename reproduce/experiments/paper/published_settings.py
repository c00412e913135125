"""Whether a stored config has the paper's settings. Classes count by name, not by module."""

from collections.abc import Mapping
from typing import Any

from kkl.reproduce.cells import Config, class_name

# These choose what is recorded or where it is computed, and change no run. Any other key counts.
_INCIDENTAL = {
    *("scale", "device", "sizes", "alphas"),
    *("true_sample", "best_possible", "collapsed", "names"),
    *("metrics", "snapshot_seeds", "snapshot_steps", "frames"),
}


def has_settings(config: Config, published: Config, method: str | None) -> bool:
    """Whether the two agree in all that bears on the runs of `method`, or of no method at all."""
    ours = _comparable(_bearing_on(config, method))
    # Which of our own classes plans the cells is no setting.
    if str(config.get("_target_")).startswith("kkl."):
        del ours["class"]
    return bool(ours == _comparable(_bearing_on(published, method)))


def _bearing_on(config: Config, method: str | None) -> Config:
    own = {key: value for key, value in config.items() if key not in _INCIDENTAL}
    for key in ("methods", "grids", "budgets"):
        own[key] = (own.get(key) or {}).get(method)
    by_problem = own.get("settings") or {}
    own["settings"] = {problem: chosen.get(method) for problem, chosen in by_problem.items()}
    own["budget"] = (own.pop("budgets") or own.get("budget") or {}) | {"checkpoints": None}
    return own


def _comparable(data: Any) -> Any:
    """`data` without what is null or empty, and with a `class` for each `_target_`."""
    if isinstance(data, list):
        return [_comparable(item) for item in data]
    if not isinstance(data, Mapping):
        return data
    tree = {key: _comparable(value) for key, value in data.items()}
    if target := tree.pop("_target_", None):
        # A user's class may share the name of one of ours.
        tree["class"] = class_name(data) if target.startswith("kkl.") else target
    return {key: value for key, value in tree.items() if value not in (None, {}, [])}
