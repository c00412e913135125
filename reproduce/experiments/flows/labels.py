"""The labels that say which problem, size and method a cell is about."""

from collections.abc import Mapping

from kkl.reproduce.cells import Row, Spec
from kkl.reproduce.problems.instances import target_size

Named = tuple[str, Spec]

_SIZES = ("n", "m", "dimension", "separation")


def problem_labels(problem: Named, method: str, **others: object) -> Row:
    name, spec = problem
    sizes = {key: spec[key] for key in _SIZES if key in spec}
    if isinstance(sizes.get("n"), int) and "m" in sizes:
        sizes["m"] = target_size(sizes["n"], sizes["m"], spec.get("stratified", False))
    return {"problem": name, "method": method, **others, **sizes}


def name_label(names: Mapping[str, str], method: str) -> Row:
    return {"display_name": names[method]} if method in names else {}
