"""Far points and missing-value codes cost the baselines no digits, or are refused."""

import mpmath
import numpy as np
import ot
import pytest
import torch
from weighted_clouds import value_and_derivatives

import kkl
from kkl.baselines import KALE, MMD, SVGD, DrMMD, Energy, Sinkhorn, TraceDistance

CODES = [-999999.0, 1e12, 1e20, 9.97e36]
KERNEL = kkl.Gaussian(1.5)
EACH = [
    MMD(KERNEL),
    Energy(),
    KALE(KERNEL, 0.01),
    DrMMD(KERNEL, 0.01),
    Sinkhorn(0.3, 1e-11),
    TraceDistance(KERNEL),
]
LAYOUTS = ["whole rows", "one coordinate", "several codes", "far cluster", "weightless"]


def coded(layout, code, d, n=12, m=24):
    """Weighted clouds in which each group of far rows has the same mass on both sides."""
    rng = np.random.default_rng(0)
    clouds = []
    for size in (n, m):
        points = np.round(4 * rng.normal(size=(size, d)) * 1024) / 4096 + size / 16
        weights = rng.uniform(0.2, 1, (4, size // 4))
        weights *= np.array([[0.1], [0.2], [0.3], [0.4]]) / weights.sum(axis=1, keepdims=True)
        first, second, *_ = np.split(points, 4)
        if layout == "whole rows":
            first[:] = code
        elif layout == "one coordinate":
            first[:, -1] = code
        elif layout == "several codes":
            first[:, 0], second[:, -1] = code, 777777.0
        elif layout == "far cluster":
            first += np.sign(code) * min(abs(code), 2.0**40)  # which keeps every digit
        elif layout == "weightless":
            first[0], weights[0, 0] = code * size, 0
        clouds += [points, weights.ravel()]
    x, a, y, b = clouds
    return x, y, a, b


def tensors(*arrays):
    return [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]


def exact_energy(x, y):
    """For equal weights, in 80 digits."""

    def mean(p, q):
        squares = (
            [(mpmath.mpf(s) - t) ** 2 for s, t in zip(u, v, strict=True)] for u in p for v in q
        )
        return mpmath.fsum(mpmath.sqrt(sum(each)) for each in squares) / (len(p) * len(q))

    with mpmath.workdps(80):
        return float(2 * mean(x, y) - mean(x, x) - mean(y, y))


@pytest.mark.parametrize("code", CODES)
def test_a_shared_code_leaves_the_other_rows_their_distance(code):
    x, y = [0, 1, code], [3, 4, code]
    assert Energy()(x, y) == pytest.approx(20 / 9, rel=1e-9)
    assert Sinkhorn(0.01)(x, y) == pytest.approx(6, rel=1e-9)


@pytest.mark.parametrize("d", [1, 2, 6])
@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("layout", LAYOUTS[:4])
@pytest.mark.parametrize("m", [12, 11])
def test_energy_against_long_arithmetic(layout, code, d, m):
    x, y, *_ = coded(layout, code, d, n=4, m=12)
    assert Energy()(x, y[:m]) == pytest.approx(exact_energy(x, y[:m]), rel=1e-9)


@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_how_far_a_code_is_changes_nothing(divergence, layout, d):
    # The energy distance still feels a group at distance R as 1/R.
    near = 1e10 if isinstance(divergence, Energy) else 1e3
    expected = value_and_derivatives(divergence, *tensors(*coded(layout, near, d)))
    for code in (1e12, 1e20, 9.97e36, 1e140):
        found = value_and_derivatives(divergence, *tensors(*coded(layout, code, d)))
        torch.testing.assert_close(found[:3], expected[:3], rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_groups_solved_apart_agree_with_one_solve(layout, monkeypatch):
    inputs, divergence = tensors(*coded(layout, 200.0, 2)), Sinkhorn(0.3, 1e-11)
    apart = value_and_derivatives(divergence, *inputs)
    monkeypatch.setattr("kkl.baselines.solvers.cloud_transport.WIDE_GAP", 1e9)
    torch.testing.assert_close(apart[:3], value_and_derivatives(divergence, *inputs)[:3])


def test_energys_derivative_in_the_weights_beside_a_code():
    near, far = (tensors(*coded("whole rows", code, 2)) for code in (1e10, 1e20))
    found = value_and_derivatives(Energy(), *far)
    torch.testing.assert_close(found[3:], value_and_derivatives(Energy(), *near)[3:])
    x, y, a, b = tensors([0.0, 1, 1e20], [3.0, 4, 1e20], [1.0, 1, 1], [1.0, 1, 1])
    # E|z − y| − E|z − x| is 2, 4/3 and −2 at these three points, and 4/9 on average.
    expected = 2 / 3 * (torch.tensor([2, 4 / 3, -2]) - 4 / 9)
    torch.testing.assert_close(value_and_derivatives(Energy(), x, y, a, b)[3].float(), expected)


def test_energy_of_thousands_of_rows_with_a_few_codes():
    x, y = np.random.default_rng(0).normal(size=(2, 2001))
    expected = Energy()(x[5:], y[5:]) * (1996 / 2001) ** 2
    x[:5] = y[:5] = 1e20
    assert Energy()(x, y) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("surplus", [0.1, 2e-7])
def test_sinkhorn_counts_the_little_mass_that_must_reach_a_code(code, surplus):
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    x[0] = y[0] = code
    b = np.full(20, 0.05)
    a = b + surplus * (np.eye(20)[0] - np.eye(20)[1:].mean(axis=0))
    expected = ot.wasserstein_1d(x, y, a, b, p=2)
    assert Sinkhorn(0.1)(x, y, a, b) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(kkl.InputError, match=r"gradient needs.*epsilon=0\.1.*missing-value"):
        Sinkhorn(0.1).wasserstein_gradient(x, y, a, b)


def test_sinkhorn_refuses_scales_that_no_gap_divides():
    shared = list(2.0 ** np.arange(3, 70))
    with pytest.raises(kkl.InputError, match=r"value needs.*float64"):
        Sinkhorn(0.1)([0, 1, *shared], [3, 4, *shared])


def test_a_bound_sinkhorn_meets_codes_after_a_warm_start():
    objective = Sinkhorn(0.01).bind([3, 4, 1e20])
    for x in ([0, 1, 2], [0, 1, 1e20], [0, 1, 1e20]):
        value = objective(x)
    assert value == pytest.approx(6, rel=1e-9)


@pytest.mark.parametrize("d", [1, 6])
@pytest.mark.parametrize("level", [0.0, 0.1, 1e20])
@pytest.mark.parametrize("divergence", [Energy(), Sinkhorn(0.01), Sinkhorn(30.0)], ids=repr)
def test_equal_clouds_are_at_distance_zero(divergence, level, d):
    assert divergence(np.full((5, d), level), np.full((7, d), level)) == 0
    x = np.random.default_rng(0).normal(size=(30, d))
    x[:3] = level
    assert divergence(x, np.concatenate([x[::-1], x])) == 0


@pytest.mark.parametrize("d", [2, 6])
def test_a_far_particle_does_not_disturb_svgd(d):
    def first_step(code):
        x = coded("one coordinate", code, d)[0]
        method = SVGD(KERNEL, 0.1, adaptive=False)
        return kkl.flow(x, x, method=method, score=lambda z: -z.clamp(-9, 9), steps=1).x

    assert first_step(1e20)[:, :-1] == pytest.approx(first_step(1e3)[:, :-1], abs=1e-13)


@pytest.mark.parametrize("code", [3.0, 1e20])
def test_a_batch_of_energies_is_each_pairs_own(code):
    pairs = [coded(layout, code, 3) for layout in LAYOUTS[:2]]
    stacked = tensors(*map(np.stack, zip(*pairs, strict=True)))
    values = Energy()(*stacked)
    found = values.detach(), *torch.autograd.grad(values.sum(), stacked)
    for index, pair in enumerate(pairs):
        expected = value_and_derivatives(Energy(), *tensors(*pair))
        torch.testing.assert_close(tuple(part[index] for part in found), expected)
