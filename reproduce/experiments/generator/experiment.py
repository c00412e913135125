"""A small generator of handwritten digits under each loss, and each loss's mean on minibatches."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import torch
from torch import Tensor, nn

from kkl.baselines import Energy
from kkl.divergence import Divergence
from kkl.errors import InputError, require_count, require_positive
from kkl.laws import Array
from kkl.plain_function import as_divergence
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.power.scenarios import digit_images
from kkl.reproduce.seeds import generator
from kkl.statistics.debiased import FEWEST_POINTS

LATENT, HIDDEN = 16, 128
TRAINING_IMAGES, GENERATED_IMAGES, SHOWN_IMAGES = 1300, 2000, 12
BRIGHTEST = 16

Loss: TypeAlias = Divergence | Callable[..., Tensor]


@dataclass(frozen=True)
class DigitGenerator:
    """
    Args:
        losses: divergences by name. For one seed, all see the same start and the same batches.
        step_size: Adam's first step size, which falls to 0 along a cosine.
        dimensions, spreads: the mean loss is found between s · N(0, I) and N(0, I) at each
            dimension and spread s.
        draws: the pairs of batches in each such mean.
    """

    report: ClassVar[str] = "generator"

    losses: dict[str, Spec]
    batch_size: int
    steps: int
    step_size: float
    seeds: int
    dimensions: tuple[int, ...]
    spreads: tuple[float, ...]
    draws: int
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.losses and self.spreads):
            raise InputError("losses and spreads must not be empty")
        require_count("batch_size", self.batch_size, FEWEST_POINTS, TRAINING_IMAGES)
        require_count("steps", self.steps)
        require_positive("step_size", self.step_size)
        require_count("seeds", self.seeds)
        require_count("draws", self.draws, least=2)
        require_count("seed", self.seed, least=0)
        for dimension in self.dimensions:
            require_count("each of dimensions", dimension)
        for spread in self.spreads:
            require_positive("each of spreads", spread)

    def cells(self) -> Iterator[Cell]:
        batch = {"batch_size": self.batch_size}
        training = batch | {"steps": self.steps, "step_size": self.step_size}
        for seed in range(self.seed, self.seed + self.seeds):
            labels = {"part": "digits", "seed": seed} | training
            yield Cell(controls, {"seed": seed}, labels)
            for name, loss in self.losses.items():
                arguments = {"loss": loss, "seed": seed} | training
                yield Cell(train, arguments, labels | {"method": name})
        for dimension in self.dimensions:
            shared = batch | {"dimension": dimension, "draws": self.draws, "seed": self.seed}
            for name, loss in self.losses.items():
                arguments = shared | {"loss": loss, "spreads": sorted(set(self.spreads))}
                yield Cell(mean_losses, arguments, shared | {"part": "means", "method": name})


def train(loss: Loss, batch_size: int, steps: int, step_size: float, seed: int) -> Output:
    """The scores of a network with one hidden layer after training, and some of its images."""
    training, held_out = _split_digits(seed)
    measure, rng = as_divergence(loss), generator(seed, "training")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers = nn.Linear(LATENT, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, training.shape[1])
        network = nn.Sequential(*layers, nn.Sigmoid()).double()

    def generate(count: int) -> Tensor:
        images: Tensor = network(torch.from_numpy(rng.standard_normal((count, LATENT))))
        return images

    optimiser = torch.optim.Adam(network.parameters(), step_size)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        batch = rng.choice(training, batch_size, replace=False)
        measure(generate(batch_size), batch).backward()
        optimiser.step()
        schedule.step()
    images = generate(GENERATED_IMAGES).numpy(force=True)
    return Output([_scores(images, training, held_out)], {"images": images[:SHOWN_IMAGES]})


def controls(seed: int) -> Output:
    """The scores of the training images, and of noise with each pixel's own law."""
    training, held_out = _split_digits(seed)
    noise = generator(seed, "noise").permuted(training, axis=0)
    samples = {"training_images": training, "shuffled_pixels": noise}
    return Output(
        [{"method": name} | _scores(each, training, held_out) for name, each in samples.items()],
        {name: each[:SHOWN_IMAGES] for name, each in samples.items()},
    )


def mean_losses(
    loss: Loss, dimension: int, spreads: Sequence[float], batch_size: int, draws: int, seed: int
) -> Output:
    """A row for each spread. All share their draws, and `error` is that of the gap to the least."""
    x, y = generator(seed, "means").standard_normal((2, draws, batch_size, dimension))
    values = [as_divergence(loss)(spread * x, y) for spread in spreads]
    least = min(values, key=lambda own: own.mean())
    errors = [(own - least).std(ddof=1) / math.sqrt(draws) for own in values]
    rows = zip(spreads, values, errors, strict=True)
    return Output([{"spread": s, "mean": own.mean(), "error": error} for s, own, error in rows])


def _split_digits(seed: int) -> tuple[Array, Array]:
    images = generator(seed, "digits").permutation(digit_images()[0]) / BRIGHTEST
    return images[:TRAINING_IMAGES], images[TRAINING_IMAGES:]


def _scores(images: Array, training: Array, held_out: Array) -> Row:
    return {
        "variance_share": float(images.var(0).sum() / training.var(0).sum()),
        "energy": Energy()(images, held_out),
    }
