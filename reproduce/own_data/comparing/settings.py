"""The keys of `kkl compare`, and which of them reach each divergence."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from kkl.errors import InputError, require_between, require_count, require_positive, unknown
from kkl.reproduce.cells import Spec, class_name
from kkl.reproduce.config import catalogue, composition
from kkl.reproduce.config.command import Command
from kkl.reproduce.config.parameters import Setting, parameters
from kkl.reproduce.own_data.settings import TwoFileSettings

WASSERSTEIN_ORDERS = {"w2": 2, "w1": 1}
_MOST_PERMUTATIONS = 10**6
_SHARED = ("kernel", "bandwidth", "alpha", "regularisation", "epsilon")


@dataclass(frozen=True, kw_only=True)
class CompareSettings(TwoFileSettings):
    """The keys of conf/compare.yaml."""

    kernel: Spec
    divergences: tuple[str, ...]
    alpha: float
    bandwidth: float | Literal["auto", "median"]
    regularisation: float
    epsilon: float | None
    test: tuple[str, ...]
    permutations: int
    test_points: int | None
    format: Literal["table", "json"]
    draw: bool | None
    out: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.divergences:
            raise InputError("divergences must name at least one, got []")
        require_between("alpha", self.alpha, 0, 1)
        require_positive("regularisation", self.regularisation)
        if self.epsilon is not None:
            require_positive("epsilon", self.epsilon)
        require_count("permutations", self.permutations, 0, _MOST_PERMUTATIONS)
        if self.test_points is not None:
            require_count("test_points", self.test_points)
        if self.out and self.draw is False:
            raise InputError("out= would have no effect, as draw=false writes no figure")
        if self.standardise and class_name(self.kernel) == "Periodic":
            raise InputError("a periodic kernel needs the period 1, which standardise=true changes")
        if (own := self.kernel.get("bandwidth", "median")) != "median" and self.bandwidth == "auto":
            require_positive("kernel.bandwidth", own)
            object.__setattr__(self, "bandwidth", own)

    @property
    def tested(self) -> list[str]:
        """The divergences that get a p-value. At α = 0, KKL is infinite under most shuffles."""
        asked = [name for name in self.divergences if name in self.test and self.permutations]
        return [name for name in asked if name != "kkl" or self.alpha > 0]

    @property
    def draws(self) -> bool:
        return bool(self.out or self.format == "table") if self.draw is None else self.draw


@dataclass(frozen=True)
class Entry:
    """A divergence's config, and the keys of the command that it follows."""

    spec: Spec
    follows: frozenset[str]

    @property
    def kept(self) -> Setting:
        """The values that it keeps although the command has a key for them."""
        own = parameters(self.spec)
        return {key: own[key] for key in _SHARED if key in own and key not in self.follows}


def load_entries(settings: CompareSettings, command: Command) -> dict[str, Entry]:
    """The divergences other than W₂ and W₁. A key that was typed and has no effect is refused."""
    known = {*catalogue.options("method", command.user_conf), *WASSERSTEIN_ORDERS}
    for name in (*settings.divergences, *settings.test):
        if name not in known:
            raise unknown("divergence", name, known)
    typed = {key.partition(".")[0] for key in command.keys}
    if "kernel.bandwidth" in command.keys:
        if "bandwidth" in typed:
            raise InputError("give bandwidth= or kernel.bandwidth=, got both")
        typed.add("bandwidth")
    names = [name for name in settings.divergences if name not in WASSERSTEIN_ORDERS]
    entries = {name: _entry(name, typed, command) for name in names}
    followed = {key for entry in entries.values() for key in entry.follows}
    if "epsilon" in followed and settings.epsilon is None:
        followed.add("bandwidth")
    if settings.permutations:
        followed |= {"kernel", "bandwidth"}  # The answer does.
    for key in _SHARED:
        if key in typed - followed and getattr(settings, key) is not None:
            raise InputError(
                f"{key}= would have no effect: none of the divergences "
                f"{', '.join(settings.divergences)} has it"
            )
    _require_a_test(settings, typed)
    return entries


def _entry(name: str, typed: Collection[str], command: Command) -> Entry:
    method = composition.load_option("method", name, command.user_conf)
    if "divergence" not in method:
        raise InputError(f"divergences must name methods with a `divergence` key, got {name!r}")
    own = parameters(method["divergence"])
    # Our files are set for flows, so they follow the command's defaults. A user's values stand.
    is_ours = (catalogue.BUILT_IN / "method" / f"{name}.yaml").exists()
    follows = (
        key
        for key in _SHARED
        if key in own and (is_ours or key in typed or own[key] in (None, "median"))
    )
    return Entry(method["divergence"], frozenset(follows))


def _require_a_test(settings: CompareSettings, typed: Collection[str]) -> None:
    if not settings.permutations and "test_points" in typed and settings.test_points:
        raise InputError("test_points= would have no effect, as permutations is 0")
    for name in settings.test if "test" in typed else ():
        if not settings.permutations or name not in settings.divergences:
            why = "divergences leaves it out" if settings.permutations else "permutations is 0"
            raise InputError(f"test names {name}, but {why}")
