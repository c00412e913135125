"""The two-sample test: its level, its power, what it reports and what it takes."""

import math
import random
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch

import kkl
from kkl import KKL, Gaussian, InputError, two_sample_test
from kkl.baselines import KSD, MMD, Energy

NARROW = KKL(kernel=Gaussian(0.7))


def normal(count, dimension=2, seed=0):
    return np.random.default_rng(seed).normal(size=(count, dimension))


def mean_gap(x, y):
    return (x.mean(0) - y.mean(0)).norm()


def farthest_stray(x, y):
    return torch.cdist(x, y).amin(1).max()


def first_rows(x, y):
    """Sees nothing but the order of the rows."""
    return x[0, 0] - y[0, 0]


def pvalues_of_every_labelling(pool, n, divergence, **options):
    labellings = (np.isin(range(len(pool)), each) for each in combinations(range(len(pool)), n))
    return np.array(
        [two_sample_test(pool[own], pool[~own], divergence, **options).pvalue for own in labellings]
    )


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_the_level_is_met_exactly_over_all_labellings(n):
    pvalues = pvalues_of_every_labelling(normal(6), n, [NARROW, Energy()])
    # With samples of one size, a split ties with its mirror image.
    assert len(set(pvalues)) == math.comb(6, n) // (2 if n == 3 else 1)
    for level in pvalues:
        assert (pvalues <= level).mean() == pytest.approx(level)


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize(
    "pool", [[0, 0, 0, 1, 1, 2], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]], ids=["repeats", "symmetry"]
)
def test_ties_keep_the_level(pool, n):
    pool, divergences = np.array(pool), [NARROW, MMD(), farthest_stray]
    pvalues = pvalues_of_every_labelling(pool, n, divergences)
    assert pvalues.min() < 0.5
    for level in pvalues:
        assert (pvalues <= level).mean() == pytest.approx(level)
    # A reflection changes only the rounding.
    assert (pvalues == pvalues_of_every_labelling(0.7 - pool, n, divergences)).all()


@pytest.mark.parametrize(
    ("divergence", "draw", "sizes"),
    [
        # The Gram matrix is the identity, so that only an order can choose the components.
        (KKL(kernel=Gaussian(1e-3)), lambda rng, count: rng.normal(size=(count, 3)), (15, 25)),
        (first_rows, lambda rng, count: rng.normal(size=count), (5, 9)),
        # Every run has the same ranks, so one list of splits for all of them would show.
        (Energy(), lambda rng, count: rng.permutation(count), (10, 10)),
    ],
    ids=["degenerate", "order", "ranks"],
)
def test_random_splits_keep_the_level_under_one_seed(divergence, draw, sizes):
    rng, runs = np.random.default_rng(1), 200
    samples = (np.split(draw(rng, sum(sizes)), sizes[:1]) for _ in range(runs))
    pvalues = np.array([two_sample_test(*s, divergence, permutations=3).pvalue for s in samples])
    for level in (0.25, 0.5):
        assert (pvalues <= level).mean() <= level + 3 * math.sqrt(level * (1 - level) / runs)
    assert (pvalues < 1).any()


@pytest.mark.parametrize(
    ("x", "y"),
    [(normal(40), normal(40)), (np.ones(3), np.ones(50)), ([0.0], [5.0]), ([0.0], [-0.0, 0.0])],
    ids=["identical", "one point", "one each", "zeros"],
)
def test_no_evidence_gives_a_pvalue_of_one(x, y):
    test = two_sample_test(x, y, [KKL(), MMD(), Energy(), mean_gap], permutations=19)
    assert test.pvalue == 1


def test_rounding_is_no_evidence():
    circle = kkl.Periodic(0.5)
    test = two_sample_test([0.1] * 9, [7.1] * 12, [KKL(kernel=circle), MMD(circle)])
    assert (test.statistic, test.pvalue) == (0, 1)


@pytest.mark.parametrize("m", [30, 45])
def test_the_order_of_rows_and_samples_changes_nothing(m):
    x, y = normal(30).round(1), normal(m, seed=1).round(1)
    test, swapped = (
        two_sample_test(*pair, [NARROW, first_rows], permutations=19)
        for pair in ((x, y), (y[::-1], np.roll(x, 7, axis=0)))
    )
    assert (test.statistic, test.pvalue) == (swapped.statistic, swapped.pvalue)
    assert [view.direction for view in test.views] == ["x", "y"] * 2
    assert [v.value for v in test.views] == [swapped.views[i].value for i in (1, 0, 3, 2)]


def test_the_seed_alone_chooses_the_splits():
    x, y = normal(20), normal(20, seed=1)
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    first, again, other = (two_sample_test(x, y, NARROW, seed=seed) for seed in (0, 0, 1))
    assert first == again
    assert first.best.null_mean != other.best.null_mean
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()  # noqa: NPY002
    assert before[2] == random.getstate()


def modes(count, side, seed, lost=False):
    rng = np.random.default_rng(seed)
    index = rng.integers(int(lost), side**2, count)
    return 3 * np.stack(divmod(index, side), axis=1) + 0.3 * rng.normal(size=(count, 2))


def test_it_finds_a_lost_mode_and_which_sample_has_it():
    x, y = modes(100, 3, seed=0, lost=True), modes(100, 3, seed=1)
    test = two_sample_test(x, y)
    assert test.pvalue <= 0.01
    assert test.best.direction == "y"
    assert np.abs(y[test.best.divergence.witness(x, y).y.argmax()]).max() < 1.5


@pytest.mark.parametrize(
    ("x", "y", "divergence"),
    [
        (0.8 * normal(100, 20), normal(100, 20, seed=1), None),
        (modes(4000, 11, seed=0, lost=True), modes(4000, 11, seed=1), KKL(kernel=Gaussian(1.0))),
        (normal(300, 400) + 0.05, normal(300, 400, seed=1), KKL(kernel=Gaussian(30.0))),
    ],
    ids=["shrunk", "one of more modes than components", "shift in more dimensions"],
)
def test_it_finds(x, y, divergence):
    test = two_sample_test(x, y, divergence, permutations=39)
    assert test.pvalue == 1 / 40
    assert test.statistic > 4


def test_views_report_the_values_and_their_moments_over_the_other_splits():
    x, y = normal(2), normal(4, seed=1)
    pool, test = np.concatenate([x, y]), two_sample_test(x, y, NARROW)
    pairs = [(pool[list(c)], np.delete(pool, c, axis=0)) for c in combinations(range(6), 2)]
    for view, order in zip(test.views, (1, -1), strict=True):
        value, *others = (NARROW(*pair[::order]) for pair in pairs)
        expected = value, np.mean(others), np.std(others)
        assert (view.value, view.null_mean, view.null_sd) == pytest.approx(expected, abs=1e-9)
        assert view.score == pytest.approx((value - expected[1]) / expected[2])
    assert test.best.score == test.statistic == max(view.score for view in test.views)
    assert test.best.pvalue == test.pvalue == min(view.pvalue for view in test.views)


def test_only_a_median_bandwidth_climbs_the_ladder():
    x, y = normal(6), normal(7, seed=1)
    ladder = [kkl.median_distance(x, y) * 2.0**power for power in range(-4, 2)]
    learnt = torch.tensor(0.5, requires_grad=True)
    others = [MMD(Gaussian(learnt)), MMD(Gaussian([1.0, 2.0])), Energy(), mean_gap]
    views = two_sample_test(x, y, [MMD(), *others]).views
    assert [view.bandwidth for view in views] == pytest.approx([*ladder, 0.5, None, None, None])
    assert {view.direction for view in views} == {"both"}
    for view in views:
        assert view.value == pytest.approx(view.divergence(x, y))
    assert sorted({view.bandwidth for view in two_sample_test(x, y).views}) == pytest.approx(ladder)


def test_a_deep_kernel_tests_the_features():
    x, y = normal(6), normal(7, seed=1)
    layer = torch.nn.utils.skip_init(torch.nn.Linear, 2, 2, bias=False)
    layer.weight.data = 4 * torch.eye(2)
    deep, plain = two_sample_test(x, y, KKL(kernel=kkl.OnFeatures(layer))), two_sample_test(x, y)
    assert deep.best.bandwidth == pytest.approx(4 * plain.best.bandwidth)
    assert deep.statistic == pytest.approx(plain.statistic, rel=1e-4)
    assert deep.best.divergence.witness(x, y).x.shape == (6,)


def test_a_subclass_is_not_mistaken_for_its_parent():
    @dataclass(frozen=True)
    class Doubled(MMD):
        def evaluate_batch(self, x, y, wanted):
            found = super().evaluate_batch(x, y, wanted)
            return found._replace(value=2 * found.value)

    kernel = Gaussian(1.0)
    views = two_sample_test(normal(9), normal(8, seed=1), [MMD(kernel), Doubled(kernel)]).views
    assert views[1].value == pytest.approx(2 * views[0].value)
    assert views[1].score == pytest.approx(views[0].score)


def test_arrays_tensors_and_frames_agree():
    x, y = (normal(12, seed=seed).astype(np.float32) for seed in (0, 1))
    expected = two_sample_test(x, y, NARROW)
    assert two_sample_test(torch.tensor(x, requires_grad=True), y.tolist(), NARROW) == expected
    frames = pd.DataFrame(x, columns=["a", "b"]), pd.DataFrame(y[:, ::-1], columns=["b", "a"])
    assert two_sample_test(*frames, NARROW) == expected


def test_the_repr_is_one_line():
    # The other splits give 0, 0, 1, 1 and 3.
    assert repr(two_sample_test([0, 1], [3, 4], mean_gap)) == (
        "TwoSampleTest(statistic=1.83, pvalue=0.333, "
        "best=View(mean_gap(x, y), value=3, score=1.83, pvalue=0.333, exact=True))"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutations": 0}, "permutations must be a whole number of at least 1, got 0"),
        ({"permutations": 99.0}, "permutations must be a whole number"),
        ({"permutations": 10**15}, "Use fewer permutations"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"seed": None}, "seed must be a whole number"),
        ({"divergence": []}, "at least one"),
        ({"divergence": KKL}, "must be an instance"),
        ({"divergence": KSD()}, "uses the target's score"),
        ({"divergence": KKL(alpha=0)}, "finite on every split"),
        ({"divergence": KKL(kernel=kkl.Periodic())}, "Periodic needs a number"),
        ({"x": [[0.0, math.nan]]}, "x must be finite"),
        ({"x": np.zeros((3, 5, 2))}, r"x must have shape \(n, d\)"),
        ({"y": np.zeros((5, 3))}, "the same dimension"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        two_sample_test(**{"x": normal(40), "y": normal(40, seed=1), **options})
