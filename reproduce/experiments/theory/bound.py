"""The bound under test, the paper's or a user's: a function of the ingredients that it names."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from kkl.errors import InputError, NotApplicable, unknown
from kkl.reproduce.cells import Spec
from kkl.reproduce.config.objects import locate
from kkl.reproduce.pairs import Pair
from kkl.theory import population
from kkl.theory.covariance_pair import Estimate
from kkl.theory.density_ratio import density_ratio_mu


@dataclass(frozen=True)
class Bound:
    """`factor` times `function`, which raises `kkl.NotApplicable` outside its assumptions."""

    function: Callable[..., float]
    factor: float = 1.0

    @cached_property
    def arguments(self) -> Mapping[str, inspect.Parameter]:
        """The function's own arguments, without * and **."""
        parameters = inspect.signature(self.function).parameters
        return {
            name: each
            for name, each in parameters.items()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }

    def __call__(self, values: Mapping[str, float]) -> float:
        named = {name: value for name, value in values.items() if name in self.arguments}
        result = self.function(**named)
        if np.ndim(result) or np.asarray(result).dtype.kind not in "fiu" or math.isnan(result):
            raise InputError(f"the bound must return a number, got {result!r} for {named}")
        return self.factor * float(result)

    def estimate(self, ingredients: Mapping[str, Estimate]) -> Estimate:
        """The bound, and how far the errors of its ingredients can move it."""
        if failed := [why for item in ingredients.items() if (why := _unusable(*item))]:
            raise NotApplicable("; ".join(failed))
        values = {name: each.value for name, each in ingredients.items()}
        value = self(values)
        # Away from 0, so that no ingredient changes its sign.
        moved = [
            self(values | {name: each.value + math.copysign(each.error, each.value)})
            for name, each in ingredients.items()
            if each.error
        ]
        return Estimate(value, math.fsum(abs(other - value) for other in moved if other != value))


@dataclass(frozen=True)
class PairIngredients:
    """The ingredients that depend on the pair alone. Each is computed only if it is asked for."""

    NAMES: ClassVar[tuple[str, ...]] = ("mu", "c", "chi_squared", "cross_term", "kkl")

    pair: Pair

    def named_by(self, bound: Bound, **others: Estimate) -> dict[str, Estimate]:
        """The arguments of `bound`, from `others` where they are there."""
        return {
            name: others[name] if name in others else getattr(self, name)
            for name in bound.arguments
            if name in others or name in self.NAMES
        }

    @cached_property
    def mu(self) -> Estimate:
        return Estimate(density_ratio_mu(self.pair.p, self.pair.q), 0.0)

    @cached_property
    def c(self) -> Estimate:
        return population.spectral_constant(self.pair.p, self.pair.q, self.pair.kernel)

    @cached_property
    def chi_squared(self) -> Estimate:
        return population.chi_squared(self.pair.p, self.pair.q, self.pair.kernel)

    @cached_property
    def cross_term(self) -> Estimate:
        return population.cross_term(self.pair.p, self.pair.q, self.pair.kernel)

    @cached_property
    def kkl(self) -> Estimate:
        return population.population_kkl(self.pair.p, self.pair.q, 0, self.pair.kernel)


def bound_spec(name: str, factor: float, ingredients: Collection[str]) -> Spec:
    """What a cell takes as its `Bound`, once the function and its arguments are known to exist."""
    if "." not in name or not callable(located := locate(name)):
        raise InputError(f"bound must name a function, as my_module.my_bound does, got {name!r}")
    for argument in Bound(located).arguments.values():
        if argument.name not in ingredients and argument.default is argument.empty:
            raise unknown(f"argument of {name}:", argument.name, ingredients)
        if argument.kind is argument.POSITIONAL_ONLY:
            raise InputError(f"{name} must take its arguments by name, got {argument.name}, /")
    function = {"_target_": name, "_partial_": True}
    return {"_target_": f"{__name__}.Bound", "function": function, "factor": factor}


def _unusable(name: str, ingredient: Estimate) -> str:
    """Why no bound can be computed from this ingredient, or nothing."""
    if name == "mu" and ingredient.value == 0:
        return "dp/dq is not known to be bounded"
    if math.isinf(ingredient.value):
        return f"{name} is infinite"
    # The second term lets through a true 0, such as χ² for p = q.
    if not ingredient.error <= abs(ingredient.value) / 10 + 1e-6:
        return f"{name} is not resolved in float64"
    return ""
