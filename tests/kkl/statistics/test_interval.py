import math

import numpy as np
import pytest
import torch

import kkl
from kkl.baselines import KALE, KSD, MMD, DrMMD, Energy, Sinkhorn, TraceDistance
from kkl.laws import Normal
from kkl.theory.two_gaussians import gaussian_mmd

KERNEL = kkl.Gaussian(1.0)
KKL = kkl.KKL(0.01, KERNEL)


def samples(n=60, m=None, shift=1.0, dimension=1, seed=0):
    rng = np.random.default_rng(seed)
    x, y = (rng.standard_normal((size, dimension)) for size in (n, m or n))
    x[:, 0] += shift
    return x, y


def test_with_many_points_it_is_the_interval_of_the_exact_error_law():
    p, q, n = Normal([1.0], 1.0), Normal([0.0], 1.0), 4000
    law = kkl.sample_error_law(p, q, 0.1, KERNEL)
    error = math.sqrt((law.variance_p.value + law.variance_q.value) / n)
    found = kkl.confidence_interval(*samples(n), kkl.KKL(0.1, KERNEL))
    assert found.low < kkl.population_kkl(p, q, 0.1, KERNEL).value < found.high
    assert found.standard_error == pytest.approx(error, rel=0.1)
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_the_value_loses_a_bias_of_many_standard_errors():
    shift = np.eye(100)[0]
    exact = gaussian_mmd(Normal(2 * shift, 1.0), Normal(0 * shift, 1.0), 14.0)
    found = kkl.confidence_interval(*samples(61, 45, 2.0, 100), MMD(kkl.Gaussian(14.0)))
    assert found.plain > exact + 4 * found.standard_error
    assert abs(found.value - exact) < 2 * found.standard_error
    assert 0 < found.low < exact < found.high


def test_nearly_equal_laws_are_covered_where_the_first_order_variance_vanishes():
    divergence = MMD(kkl.Gaussian(3.0))
    exact = gaussian_mmd(Normal([0.25], 1.0), Normal([0.0], 1.0), 3.0)
    runs = [
        kkl.confidence_interval(*samples(40, shift=0.25, seed=s), divergence) for s in range(80)
    ]
    assert np.mean([run.low <= exact <= run.high for run in runs]) >= 0.95
    assert np.mean([abs(run.value - exact) <= 1.96 * run.standard_error for run in runs]) < 0.9


def test_it_allows_for_a_mode_that_either_sample_missed():
    divergence, (far, near) = kkl.KKL(1e-6, KERNEL), samples(shift=50.0)
    ceiling = kkl.confidence_interval(far, near, divergence)
    assert [ceiling.value, ceiling.high] == pytest.approx([math.log(1e6)] * 2)
    # 60 draws miss a mode of 2% three times in ten.
    assert 2 < ceiling.low < divergence([50.0], [0.0, 50.0], None, [0.98, 0.02])
    equal = kkl.confidence_interval(np.zeros(60), np.zeros(60), divergence)
    assert equal.low == equal.value == 0
    assert 1 > equal.high > divergence([0.0, 50.0], [0.0], [0.98, 0.02])


@pytest.mark.parametrize(
    ("divergence", "dimension", "remedy"),
    [
        (KKL, 8, "a wider bandwidth"),
        (KKL, 200, "a wider bandwidth"),  # Every value is the ceiling, so none shows a bias.
        (kkl.KKL(), 200, "fewer dimensions"),
        (Sinkhorn(1.0), 20, "more smoothing"),
        (lambda x, y: torch.cdist(x, y).mean(), 20, "more smoothing"),
    ],
)
def test_a_bias_that_falls_too_slowly_is_refused(divergence, dimension, remedy):
    with pytest.raises(kkl.NotApplicable, match=f"60 points of x in {dimension} dim.*{remedy}"):
        kkl.confidence_interval(*samples(shift=0.0, dimension=dimension), divergence)


def test_the_refusal_names_the_sample_that_is_too_small():
    x, y = samples(dimension=20)
    with pytest.raises(kkl.NotApplicable, match="points of y"):
        kkl.confidence_interval(x / 100, y, KKL)


def test_a_function_without_weights_gets_the_standard_error_from_halves():
    x, y = samples(400, 300)
    known = kkl.confidence_interval(x, y, Energy())
    found = kkl.confidence_interval(x, y, lambda x, y: torch.tensor(Energy()(x.numpy(), y.numpy())))
    assert found.standard_error == pytest.approx(known.standard_error, rel=0.3)
    assert (found.low, found.high) == pytest.approx((known.low, known.high), rel=0.15)


@pytest.mark.parametrize("divergence", [KALE(KERNEL, 0.1), DrMMD(KERNEL, 0.1), Sinkhorn(1.0)])
def test_the_baselines_cover_their_value_between_finite_laws(divergence):
    rng, faces, loaded = np.random.default_rng(0), np.arange(4.0), [0.55, 0.25, 0.1, 0.1]
    x, y = rng.choice(faces, 100), rng.choice(faces, 100, p=loaded)
    found = kkl.confidence_interval(x, y, divergence)
    assert 0 < found.low < divergence(faces, faces, None, loaded) < found.high


def test_a_median_bandwidth_is_fixed_once_and_tensors_give_floats():
    x, y = samples()
    fixed = kkl.KKL(kernel=kkl.Gaussian(kkl.median_distance(x, y)))
    found = kkl.confidence_interval(torch.tensor(x, requires_grad=True), y, kkl.KKL())
    assert found == kkl.confidence_interval(x, y, fixed)
    assert found.plain == pytest.approx(fixed(x, y))
    assert {type(found.value), type(found.low), type(found.high)} == {float}


def test_the_level_widens_it_and_the_seed_only_picks_the_halves():
    x, y = samples(200)
    usual, wide, other = (
        kkl.confidence_interval(x, y, KKL, **options)
        for options in ({}, {"level": 0.999}, {"seed": 1})
    )
    assert wide.low < usual.low < usual.high < wide.high
    assert 0 < abs(other.value - usual.value) < usual.standard_error / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"level": 95}, r"level must be a number in \[0.5, 0.999\], got 95"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"x": np.zeros(19)}, "at least 20 points in each sample, got 19 and 60"),
        ({"x": np.zeros((2, 60, 1))}, r"x must have shape \(n, d\)"),
        ({"y": np.full(60, np.nan)}, "y must be finite"),
        ({"divergence": kkl.KKL(0.0)}, "alpha above 0"),
        ({"divergence": KSD()}, "between two samples"),
        ({"divergence": lambda x, y: x.sum() / 0}, "finite on any points"),
        ({"divergence": kkl.KKL}, "must be an instance"),
    ],
)
def test_bad_input_is_refused(change, message):
    x, y = samples()
    with pytest.raises(kkl.InputError, match=message):
        kkl.confidence_interval(**{"x": x, "y": y, "divergence": KKL} | change)


def test_the_interval_ends_at_the_largest_value_of_the_divergence():
    assert kkl.confidence_interval(*samples(30, shift=4), TraceDistance(KERNEL)).high == 2


def test_a_deep_kernel_is_never_run_on_made_up_points():
    x, y = samples()
    deep = kkl.KKL(0.01, kkl.OnFeatures(torch.log, KERNEL))
    found = kkl.confidence_interval(np.exp(x), np.exp(y), deep)
    assert found.high == pytest.approx(kkl.confidence_interval(x, y, KKL).high)
