"""Short hashes of configs, so that a setting goes only to what it was tuned on."""

from kkl.reproduce.cells import Spec
from kkl.reproduce.config.parameters import fit_schedules
from kkl.reproduce.engine.cache import digest

# A method's version is that of its config at this budget, so that no other budget changes it.
_USUAL_BUDGET = 500


def method_version(method: Spec) -> str:
    return "v" + digest(fit_schedules(method, _USUAL_BUDGET))[:6]


def problem_version(problem: Spec) -> str:
    """The sizes do not count, as a trial runs a problem smaller."""
    return "v" + digest({key: problem[key] for key in problem if key not in ("n", "m")})[:6]
