"""KKL against reference values and two oracles, and its behaviour as a torch loss."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from awkward import DEGENERATE, SHAPES, awkward_pair
from oracles import precise
from promise import assert_close, assert_promise, clouds, differentiate, needs_long_double

import kkl
import kkl.kernel_kl.choice
import kkl.low_rank.embedding
import kkl.low_rank.limits
import kkl.numerics.memory
from kkl.baselines.extended_precision import AVAILABLE, extended_kkl
from kkl.baselines.textbook import textbook_kkl

CASES = json.loads((Path(__file__).parents[2] / "data" / "kkl_cases.json").read_text())
KERNELS = ["Gaussian", "Laplace", "InverseMultiquadric", "Periodic"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_cases(case):
    divergence = kkl.KKL(case["alpha"], getattr(kkl, case["kernel"])(case["bandwidth"]))
    given = (case[key] for key in ("x", "y", "x_weights", "y_weights"))
    value, gradient, _ = differentiate(divergence, *given)
    assert value == pytest.approx(case["value"], abs=1e-8)
    assert_close(gradient, np.array(case["gradient"]), 1e-8 / case["bandwidth"])


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("alpha", [1e-6, 0.3])
def test_against_70_digits(name, alpha):
    rng = np.random.default_rng(1)
    (x, y), a, b = clouds(4, 3), rng.random(4), rng.random(3)
    x_step, y_step = rng.normal(size=x.shape), rng.normal(size=y.shape)
    exact, slope = precise(name, 0.8, alpha, x, y, a, b, x_step, y_step)
    results = [differentiate(kkl.KKL(alpha, getattr(kkl, name)(0.8)), x, y, a, b)]
    if AVAILABLE and name != "Periodic":
        results.append(extended_kkl(name, 0.8, alpha, x, y, a, b))
    for value, in_x, in_y in results:
        assert value == pytest.approx(exact, abs=1e-8)
        assert (in_x * x_step).sum() + (in_y * y_step).sum() == pytest.approx(slope, rel=1e-6)


@needs_long_double
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("largest", "trials"), [(12, 24), (150, 4)])
def test_the_promised_accuracy_on_awkward_clouds(shape, largest, trials):
    for trial in range(trials):
        rng = np.random.default_rng([SHAPES.index(shape), largest, trial])
        name, alpha = KERNELS[rng.integers(3)], [1e-6, 1e-4, 0.01, 0.9][trial % 4]
        x, y = awkward_pair(shape, rng, *rng.integers(2, largest, 2), rng.choice([1, 2, 3, 6]))
        spread = rng.choice([0, 2])
        a, b = (np.exp(spread * rng.normal(size=len(z))) for z in (x, y))
        if shape == "coincident":
            b = a
        assert_promise(getattr(kkl, name)(1.0), alpha, x, y, a, b, degenerate=shape in DEGENERATE)


@needs_long_double
@pytest.mark.parametrize("alpha", [1e-6, 0.99e-4, 1e-4, 0.01])
@pytest.mark.parametrize("bandwidth", [0.3, 0.6, 0.9, 1.5])
def test_either_side_of_the_switch_to_the_closed_form(alpha, bandwidth):
    x, y = clouds(70, 90, 3)
    exact = extended_kkl("Gaussian", bandwidth, alpha, x, y)
    value, in_x, _ = differentiate(kkl.KKL(alpha, kkl.Gaussian(bandwidth)), x, y)
    assert value == pytest.approx(exact[0], abs=1e-8)
    assert_close(in_x, exact[1], 1e-8 / bandwidth)


@needs_long_double
@pytest.mark.parametrize("shape", ["plain", "outliers", "near a curve", "collapsed target"])
@pytest.mark.parametrize(("n", "m", "alpha"), [(5000, 4000, 1e-6), (30, 9000, 1e-4)])
def test_clouds_taken_in_chunks_and_sketched_targets(shape, n, m, alpha):
    rng = np.random.default_rng(2)
    x, y = awkward_pair(shape, rng, n, m, 2)
    b = np.exp(rng.normal(size=m))
    exact = extended_kkl("Gaussian", 2.5, alpha, x, y, None, b)
    divergence = kkl.KKL(alpha, kkl.Gaussian(2.5))
    value, in_x, in_y = differentiate(divergence, x, y, None, b)
    assert value == pytest.approx(exact[0], abs=1e-8)
    assert_close(in_x, exact[1], 1e-8 / 2.5)
    assert_close(in_y, exact[2], 2e-5 / 2.5)
    if n < m:
        value, velocity = divergence.bind(y, b).value_and_gradient(x)
        assert value == pytest.approx(exact[0], abs=1e-8)
        assert_close(velocity.numpy() / n, exact[1], 1e-8 / 2.5)


@needs_long_double
def test_chunks_that_leave_out_the_features_of_outliers(monkeypatch):
    monkeypatch.setattr(kkl.low_rank.embedding, "_SPARSE_RANK", 0)
    monkeypatch.setattr(kkl.kernel_kl.choice, "cluster_distance", lambda *_: None)
    x, y = clouds(5000, 4000, 1)
    x[:15, 0], y[:15, 0] = 9 * np.arange(15), -9 * np.arange(15)
    assert_promise(kkl.Gaussian(2.0), 1e-6, x, y)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-3])
def test_a_tolerance_bounds_the_error(tolerance):
    x, y = clouds(300, 300)
    exact = kkl.KKL(0.01, kkl.Gaussian(1.0))(x, y)
    assert 0 < abs(kkl.KKL(0.01, kkl.Gaussian(1.0), tolerance)(x, y) - exact) <= tolerance


def test_a_tolerance_keeps_near_twins_apart_under_a_rough_kernel():
    x, y = np.array([[0.0], [1e-8], [3e-8], [3e-8]]), clouds(dimension=1)[1]
    exact, loose = (differentiate(kkl.KKL(0.01, kkl.Laplace(1.0), t), x, y) for t in (1e-8, 1e-3))
    assert_close(loose[1], exact[1], 1e-3)


def test_the_textbook_baseline_computes_the_same_thing():
    kernel = kkl.Gaussian(0.7)
    ours = differentiate(kkl.KKL(0.1, kernel), *clouds())
    theirs = differentiate(lambda x, y, *_: textbook_kkl(x, y, 0.1, kernel), *clouds())
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-10)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("alpha", [1e-5, 0.1])
def test_gradcheck_in_points_and_weights(name, alpha):
    rng = np.random.default_rng(3)
    given = (*clouds(4, 3), 0.5 + rng.random(4), 0.5 + rng.random(3))
    inputs = [torch.tensor(part, requires_grad=True) for part in given]
    assert torch.autograd.gradcheck(kkl.KKL(alpha, getattr(kkl, name)(0.9)), inputs, eps=1e-5)


def test_the_wasserstein_gradient_is_the_derivative_over_the_weight():
    (x, y), a = clouds(), np.arange(1.0, 6)
    divergence = kkl.KKL(0.1, kkl.Gaussian(1.0))
    expected = differentiate(divergence, x, y, a)[1] / (a / a.sum())[:, None]
    np.testing.assert_allclose(divergence.wasserstein_gradient(x, y, a), expected)
    with pytest.raises(kkl.InputError, match="above 0, got 0 at index 0"):
        divergence.wasserstein_gradient(x, y, a - 1)


def test_a_point_of_weight_zero_is_absent():
    x, y = clouds()
    divergence = kkl.KKL(0.1, kkl.Gaussian(1.0))
    with_zero = torch.arange(5.0, dtype=torch.float64, requires_grad=True)
    without = torch.arange(1.0, 5, dtype=torch.float64, requires_grad=True)
    divergence(x, y, with_zero).backward()
    divergence(x[1:], y, without).backward()
    np.testing.assert_allclose(with_zero.grad, [0, *without.grad], atol=1e-12)


def test_float32_is_computed_in_float64():
    x = torch.tensor(clouds(200)[0], dtype=torch.float32, requires_grad=True)
    value = kkl.KKL(1e-6, kkl.Gaussian(1.0))(x, x.detach())
    value.backward()
    assert value.dtype == x.grad.dtype == torch.float32
    assert 0 <= value.item() < 1e-8


def test_no_global_state_is_touched_and_results_repeat():
    def state():
        return torch.get_rng_state().tolist(), torch.get_num_threads(), torch.get_default_dtype()

    x, y = clouds(400, 300)
    before = state()
    first, second = (differentiate(kkl.KKL(), x, y) for _ in range(2))
    assert state() == before
    assert first[0] == second[0] == kkl.KKL()(x, y)
    np.testing.assert_array_equal(first[1], second[1])


def test_alpha_zero():
    x, y = clouds()
    divergence = kkl.KKL(0, kkl.Gaussian(0.01))
    assert divergence(x, y) == divergence(y[:3] + 1e-15, y) == math.inf
    assert divergence(y[:3], y) == pytest.approx(math.log(7 / 3))
    assert divergence(y, y, y_weights=[0, 1, 1, 1, 1, 1, 1]) == math.inf
    assert kkl.KKL(0, kkl.Periodic(0.5))([1.25], [0.25]) == pytest.approx(0)
    with pytest.raises(kkl.InputError, match="no derivative"):
        differentiate(divergence, y[:3], y)
    with pytest.raises(kkl.InputError, match="resolve"):
        divergence(y, y, y_weights=[1e-30, 1, 1, 1, 1, 1, 1])


@pytest.mark.parametrize(("size", "dimension"), [(20, 2), (120, 2), (20, 10), (120, 10)])
def test_alpha_path_agrees_with_single_values(size, dimension):
    x, y = clouds(size, size + 5, dimension)
    alphas, kernel = [0.5, 0, 1e-6, 1, 0.01, 0.5], kkl.Gaussian(2.0)
    expected = [kkl.KKL(alpha, kernel)(x, y) for alpha in alphas]
    np.testing.assert_allclose(kkl.alpha_path(x, y, alphas, kernel), expected, rtol=0, atol=1e-8)


def test_a_problem_that_cannot_fit_is_refused(monkeypatch):
    for module in (kkl.numerics.memory, kkl.low_rank.limits):
        monkeypatch.setattr(module, "available_memory", lambda device: 10**7)
    with pytest.raises(kkl.InputError, match=r"About 322 points in all would fit.*tolerance\.$"):
        kkl.KKL(kernel=kkl.Gaussian(2.0))(*clouds(20_000, 20_000, 10))
    for without_tolerance in (kkl.baselines.TraceDistance(), lambda x, y: kkl.kernel_entropy(x)):
        with pytest.raises(kkl.InputError, match=r"would fit.*fewer dimensions\.$"):
            without_tolerance(*clouds(4000, 4000, 10))
    assert kkl.KKL(kernel=kkl.Gaussian(2.0))(*clouds(20_000, 20_000, 1)) > 0


@needs_long_double
@pytest.mark.parametrize("offset", [1e-8, 1e-7, 1e-6])
@pytest.mark.parametrize("alpha", [1e-6, 1e-5, 1e-4, 1e-3])
@pytest.mark.parametrize("shape", [(20, 100, 2), (8, 12, 2), (40, 10, 3)])
def test_clouds_just_off_a_common_curve_have_the_looser_bound(offset, alpha, shape):
    x, y = clouds(*shape)
    for z in x, y:
        z[:, 1:] *= offset
        z[:, 1] += np.sin(z[:, 0])
    divergence, exact = (
        kkl.KKL(alpha, kkl.Gaussian(1.0)),
        extended_kkl("Gaussian", 1.0, alpha, x, y),
    )
    for given in x, x[None]:
        value, in_x, in_y = differentiate(lambda *pair: divergence(*pair).sum(), given, y)
        assert value == pytest.approx(exact[0], abs=1e-8)
        assert_close(in_x, exact[1], 2e-5)
        assert_close(in_y, exact[2], 2e-5 if alpha >= 1e-5 else 6e-5)  # the manual's exception
