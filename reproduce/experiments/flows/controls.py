"""The control rows: the scores of clouds that no flow made."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kkl.laws import Array
from kkl.reproduce.cells import Cell, Output, Row, Spec
from kkl.reproduce.experiments.flows.labels import Named, problem_labels
from kkl.reproduce.experiments.flows.runner import Addition, without_run
from kkl.reproduce.problems.instances import Instance, Problem
from kkl.reproduce.scoring.columns import BEST_POSSIBLE, COLLAPSED, TRUE_SAMPLE
from kkl.reproduce.scoring.controls import collapsed_cloud, matching_cloud, nearest_cloud
from kkl.reproduce.scoring.metrics import METRICS, Metrics
from kkl.reproduce.scoring.mixtures import modes_of

# Lloyd's steps solve some twenty transport problems, which at this size take about a minute.
MOST_LLOYD_PAIRS = 10**7


def control_cells(
    controls: Iterable[str],
    problem: Named,
    seed: int,
    metrics: Sequence[str],
    addition: Spec | None = None,
) -> Iterator[Cell]:
    for control in controls:
        arguments = {"problem": problem[1], "seed": seed, "metrics": list(metrics)}
        if control == TRUE_SAMPLE:
            arguments["addition"] = addition
        yield Cell(_COMPUTE[control], arguments, problem_labels(problem, control, seed=seed))


def compute_true_sample(
    problem: Problem, seed: int, metrics: Sequence[str], addition: Addition | None
) -> Output:
    """The scores of n independent points of the target's law: what exact sampling would get."""
    instance = problem.draw(seed)
    if instance.true_sample is None:
        output = without_run({}, "the target has no law to sample from")
    else:
        output = without_run(Metrics(metrics, instance)(instance.true_sample))
    return output if addition is None else addition(output, instance, instance.true_sample)


def compute_best_possible(problem: Problem, seed: int, metrics: Sequence[str]) -> Output:
    """The least `w2` that n points are found to reach, and the best in a mixture's own metrics.

    Each comes from a cloud of its own. The other metrics are left empty, as neither is their best.
    """
    instance = problem.draw(seed)
    n, reference = len(instance.source), instance.reference
    if reference is None:
        return without_run({}, "the target has no reference to come near to")
    if n * len(reference.points) > MOST_LLOYD_PAIRS:
        return without_run({}, f"it is sought for at most {MOST_LLOYD_PAIRS:,} pairs of points")
    scores = _scores(["w2"] if "w2" in metrics else [], instance, nearest_cloud(reference, n))
    if modes := modes_of(instance):
        of_modes = [name for name in metrics if METRICS[name].of_modes]
        scores |= _scores(of_modes, instance, matching_cloud(modes.law, n))
    return without_run(scores)


def compute_collapsed(problem: Problem, seed: int, metrics: Sequence[str]) -> Output:
    """The scores of the modes' bare centres. Only a mixture of normal laws has this row."""
    instance = problem.draw(seed)
    if instance.mixture is None:
        return Output([])
    cloud = collapsed_cloud(instance.mixture, len(instance.source))
    return without_run(_scores(metrics, instance, cloud))


def _scores(metrics: Sequence[str], instance: Instance, cloud: Array | None) -> Row:
    return {} if cloud is None else Metrics(metrics, instance)(cloud)


_COMPUTE: dict[str, Callable[..., Output]] = {
    TRUE_SAMPLE: compute_true_sample,
    BEST_POSSIBLE: compute_best_possible,
    COLLAPSED: compute_collapsed,
}
