import itertools

import numpy as np
import pytest
import torch

import kkl
from kkl.baselines import KSD, MMD, Energy
from kkl.laws import Normal
from kkl.theory.two_gaussians import gaussian_mmd

KERNEL = kkl.Gaussian(1.5)
LOSS = kkl.Debiased(kkl.KKL(0.1, KERNEL))


def points(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).standard_normal(shape))


def errors_from(values, expected=0.0):
    return float(abs(values.mean() - expected) / values.std() * len(values) ** 0.5)


def test_the_mean_is_least_at_equal_laws_where_that_of_kkl_is_not():
    divergence, (x, y) = kkl.KKL(kernel=kkl.Gaussian(6.0)), points(2, 30, 24, 20)
    spreads = [0.6, 0.8, 1.0, 1.25]
    for loss, best in ((divergence, 0.6), (kkl.Debiased(divergence), 1.0)):
        assert spreads[np.argmin([loss(spread * x, y).mean() for spread in spreads])] == best


@pytest.mark.parametrize(("n", "m"), [(12, 12), (9, 31), (20, 5)])
def test_the_mean_and_its_gradient_vanish_at_equal_laws(n, m):
    spreads = torch.ones(150, 1, 1, dtype=torch.float64, requires_grad=True)
    values = LOSS(spreads * points(150, n, 3), points(150, m, 3, seed=1))
    values.sum().backward()
    assert errors_from(values.detach()) < 3
    assert errors_from(spreads.grad.flatten()) < 3


def test_sorted_batches_leave_mmd_without_bias():
    x, y = points(400, 8, 1) + 1, points(400, 9, 1, seed=1)
    values = kkl.Debiased(MMD(KERNEL))(x.sort(1).values, y.sort(1).values)
    exact = gaussian_mmd(Normal([1.0], 1.0), Normal([0.0], 1.0), 1.5)
    assert errors_from(values, exact) < 3
    assert errors_from(MMD(KERNEL)(x, y), exact) > 5


@pytest.mark.parametrize("n", [9, 140])
def test_the_gradient_is_that_of_the_value(n):
    x, y, a, b = points(n, 2), points(n + 7, 2, seed=1), points(n).exp(), points(n + 7).exp()
    parts = [part.requires_grad_() for part in (x, y, a, b)]
    assert torch.autograd.gradcheck(LOSS, parts, fast_mode=True)
    pulls = torch.autograd.grad(LOSS(*parts), x)[0] / (a / a.sum())[:, None]
    torch.testing.assert_close(LOSS.wasserstein_gradient(*(p.detach() for p in parts)), pulls)


def test_points_of_weight_0_are_left_out_and_other_weights_count():
    x, y = points(10, 2), points(8, 2, seed=1)
    padded, weights = torch.cat([x, 50 + x]), torch.arange(20) < 10
    assert LOSS(padded, y, weights) == pytest.approx(LOSS(x, y))
    assert abs(LOSS(x, y, x[:, 0].exp()) - LOSS(x, y)) > 1e-3


def test_every_point_of_a_larger_batch_is_used():
    y = points(40, 2, seed=1).requires_grad_()
    LOSS(points(8, 2), y).backward()
    assert y.grad.all()


@pytest.mark.parametrize("bind", [kkl.Debiased.bind, kkl.Objective])
def test_one_median_serves_all_terms_and_a_bound_target_keeps_it(bind):
    x, y = points(2, 12, 2)
    median = kkl.Debiased(kkl.KKL())
    fixed = kkl.Debiased(kkl.KKL(kernel=kkl.Gaussian(kkl.median_distance(x, y))))
    objective = bind(median, y)
    assert median(x, y) == objective(x) == pytest.approx(fixed(x, y))
    assert objective(3 * x) == pytest.approx(fixed(3 * x, y))
    assert objective.value_and_gradient(3 * x)[0] == pytest.approx(fixed(3 * x, y))


def test_batches_transforms_and_arrays_agree_with_single_calls():
    loss, (x, y) = kkl.Debiased(kkl.KKL()), points(2, 3, 10, 2)
    single = torch.stack([loss(*pair) for pair in zip(x, y, strict=True)])
    torch.testing.assert_close(loss(x, y), single)
    torch.testing.assert_close(torch.vmap(loss)(x, y), single)
    gradients = loss.wasserstein_gradient(x, y) / 10
    torch.testing.assert_close(torch.func.grad(loss)(x[0], y[0]), gradients[0])
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(x, y), gradients)
    assert loss(x[0].numpy(), y[0].numpy()) == pytest.approx(single[0].item())
    assert loss(x[0].float(), y[0].float()).dtype is torch.float32


@pytest.mark.parametrize(
    "inner",
    [
        lambda w: kkl.KKL(kernel=kkl.Gaussian(w)),
        lambda w: kkl.KKL(kernel=kkl.Gaussian([w, 2.0])),
        lambda w: MMD(kkl.OnFeatures(lambda z: torch.tanh(w * z), KERNEL)),
        lambda w: lambda x, y: Energy()(x * w, y * w),
    ],
)
def test_gradients_reach_the_parameters_of_the_inner_divergence(inner):
    x, y = points(2, 10, 2)
    w = torch.tensor(1.3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda w: kkl.Debiased(inner(w))(x, y), w)
    assert torch.autograd.gradcheck(lambda w: kkl.Debiased(inner(w)).bind(y)(x), w)
    with pytest.raises(kkl.InputError, match="Pass a batch"):
        torch.vmap(kkl.Debiased(inner(w)))(torch.stack([x, y]), torch.stack([y, x]))


def test_bad_input_is_refused():
    x, y = points(2, 6, 2)
    with pytest.raises(kkl.InputError, match=r"at least 4 points .* got 3 and 6"):
        LOSS(x, y, [1, 1, 1, 0, 0, 0])
    with pytest.raises(kkl.InputError, match=r"x must be finite, got nan at x\[5, 0\]"):
        LOSS(x.index_fill(0, torch.tensor(5), torch.nan), y)
    with pytest.raises(kkl.NotApplicable, match="must take x_weights"):
        kkl.Debiased(lambda x, y: x.sum() - y.sum())(x, y, x[:, 0].exp())
    with pytest.raises(kkl.NotApplicable, match="between two samples"):
        kkl.Debiased(KSD())
    with pytest.raises(kkl.InputError, match="must be an instance"):
        kkl.Debiased(kkl.KKL)


def test_the_mean_over_all_batches_of_two_values_is_zero():
    batches = torch.tensor(list(itertools.product([0.0, 3.0], repeat=4)), dtype=torch.float64)
    x, y = batches.repeat(16, 1), batches.repeat_interleave(16, 0)
    assert float(LOSS(x[..., None], y[..., None]).mean()) == pytest.approx(0, abs=1e-12)


def test_its_noise_reaches_no_witness_line_search_or_interval():
    x, y = points(2, 30, 2)
    torch.testing.assert_close(LOSS.witness(x, y), LOSS.divergence.witness(x, y))
    with pytest.raises(kkl.InputError, match="noise"):
        kkl.flow(x, y, LOSS)
    with pytest.raises(kkl.NotApplicable, match="inside"):
        kkl.confidence_interval(x, y, LOSS)
