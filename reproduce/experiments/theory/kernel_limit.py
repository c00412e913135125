"""KKL beside the ordinary KL and MMD, as the bandwidth shrinks and as two laws move apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from kkl.errors import InputError, is_number, require_positive
from kkl.kernels import Gaussian
from kkl.laws import Normal
from kkl.reproduce.cells import Cell, Output
from kkl.reproduce.pairs import require_fractions
from kkl.theory.population import population_path
from kkl.theory.two_gaussians import gaussian_kl, gaussian_mmd


@dataclass(frozen=True)
class KernelLimit:
    """p = N(distance, variance_p) and q = N(0, variance_q) on the line, with a Gaussian kernel.

    `bandwidths` are run at `distance`, and `distances` at `bandwidth`.
    """

    report: ClassVar[str] = "kernel_limit"

    variance_p: float
    variance_q: float
    distance: float
    bandwidth: float
    bandwidths: tuple[float, ...]
    distances: tuple[float, ...]
    alphas: tuple[float, ...]

    def __post_init__(self) -> None:
        require_fractions("alphas", self.alphas)
        for name in ("variance_p", "variance_q", "bandwidth"):
            require_positive(name, getattr(self, name))
        if not is_number(self.distance):
            raise InputError(f"distance must be a finite number, got {self.distance!r}")
        for name in ("bandwidths", "distances"):
            if not getattr(self, name):
                raise InputError(f"{name} must not be empty, got []")
            for value in getattr(self, name):
                require_positive(f"each of {name}", value)

    def cells(self) -> Iterator[Cell]:
        laws = {"variance_p": self.variance_p, "variance_q": self.variance_q}
        fixed = {"distance": self.distance, "bandwidth": self.bandwidth}
        for varied, values in (("bandwidth", self.bandwidths), ("distance", self.distances)):
            for value in sorted(set(values)):
                settings = {**laws, **fixed, varied: value}
                arguments = {**settings, "alphas": sorted(self.alphas)}
                yield Cell(divergences, arguments, {"varied": varied, **settings})


def divergences(
    variance_p: float, variance_q: float, distance: float, bandwidth: float, alphas: Sequence[float]
) -> Output:
    """One row per divergence. KKL has one for α = 0 and one for each of `alphas`."""
    p, q = Normal([distance], variance_p), Normal([0.0], variance_q)
    path = population_path(p, q, [0.0, *alphas], Gaussian(bandwidth), tolerance=1e-6)
    kkl_rows = [
        {"divergence": "kkl", "alpha": alpha, "value": estimate.value, "error": estimate.error}
        for alpha, estimate in zip([0.0, *alphas], path, strict=True)
    ]
    closed = {"kl": gaussian_kl(p, q), "mmd": gaussian_mmd(p, q, bandwidth)}
    return Output([*kkl_rows, *({"divergence": name, "value": v} for name, v in closed.items())])
