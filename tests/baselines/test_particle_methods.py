"""SVGD and the noisy MMD flow against their update rules, and on what they are meant to solve."""

import itertools

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from weighted_clouds import clouds

import kkl
from kkl.baselines import MMD, SVGD, NoisyMMD
from kkl.baselines.solvers import pair_sums
from kkl.errors import NotApplicable
from kkl.laws import GaussianMixture

STANDARD_NORMAL = kkl.Target([[0.0, 0.0]], score=lambda x: -x)


def after(steps, method, x, target, seed=0):
    return next(itertools.islice(method(x, target, seed), steps, None)).x


def stein_step(kernel, x, step_size):
    """Liu and Wang's update towards a standard normal law, one pair at a time."""
    moved = x.clone()
    for i, j in itertools.product(range(len(x)), repeat=2):
        other = x[j : j + 1].clone().requires_grad_()
        k = kernel.gram(other, x[i : i + 1]).sum()
        repulsion = torch.autograd.grad(k, other)[0][0]
        moved[i] += step_size * (k.detach() * -x[j] + repulsion) / len(x)
    return moved


@pytest.mark.parametrize("family", [kkl.Gaussian, kkl.InverseMultiquadric, kkl.Periodic])
def test_svgd_takes_liu_and_wangs_step(family, monkeypatch):
    monkeypatch.setattr(pair_sums, "CPU_PAIRS", 12)
    x, kernel = clouds(6)[0].detach(), family(0.8)
    moved = after(1, SVGD(kernel, 0.1, adaptive=False), x, STANDARD_NORMAL)
    torch.testing.assert_close(moved, stein_step(kernel, x, 0.1), rtol=0, atol=1e-14)


def test_svgd_renews_the_median_bandwidth_at_every_step():
    x = expected = clouds(6)[0].detach()
    for _ in range(2):
        bandwidth = np.sqrt(np.median(pdist(expected, "sqeuclidean")) / (2 * np.log(7)))
        expected = stein_step(kkl.Gaussian(bandwidth), expected, 0.5)
    moved = after(2, SVGD(kkl.Gaussian("median"), 0.5, adaptive=False), x, STANDARD_NORMAL)
    torch.testing.assert_close(moved, expected, rtol=0, atol=1e-14)


def test_adaptive_svgd_travels_far_and_then_settles():
    x = 0.1 * clouds(60)[0].detach() + 20
    x = after(700, SVGD(kkl.Gaussian(1.0), 0.2), x, STANDARD_NORMAL)
    assert x.mean(0).abs().max() < 0.02
    assert x.std(0, correction=0).numpy() == pytest.approx([1, 1], abs=0.05)


def test_a_single_particle_at_the_mode_stays_there():
    x = torch.zeros(1, 2, dtype=torch.float64)
    assert not after(3, SVGD(kkl.Gaussian(), 0.1), x, STANDARD_NORMAL).any()


def test_tempering_finds_a_mode_that_plain_svgd_misses():
    law = GaussianMixture([1, 1], [[0], [2]], 0.04)
    x, target = 0.1 * clouds(30, d=1)[0].detach(), kkl.Target([0.0], score=law.score)
    plain, tempered = (
        float((after(200, SVGD(kkl.Gaussian(), 0.1, True, steps), x, target) > 1).double().mean())
        for steps in (0, 150)
    )
    assert plain == 0
    assert 0.3 < tempered < 0.7


@pytest.mark.parametrize("bandwidth", ["median", 1.0])
@pytest.mark.parametrize("step_size", [1e120, 1e300])
def test_a_step_that_overflows_is_a_diverged_run(bandwidth, step_size):
    x, y, *_ = clouds(10, d=6)
    with pytest.raises(kkl.Diverged, match="at step 1"):
        kkl.flow(x, y, method=SVGD(kkl.Gaussian(bandwidth), step_size), score=lambda z: -z)


def test_svgd_needs_a_score_of_the_right_shape():
    x, method = clouds()[0].detach(), SVGD(kkl.Gaussian(), 0.1)
    with pytest.raises(NotApplicable, match="needs the target's score"):
        after(0, method, x, kkl.Target(x))
    with pytest.raises(kkl.InputError, match=r"\(7, 2\), got \(7,\)"):
        after(0, method, x, kkl.Target(x, score=lambda z: z.sum(1)))


def test_without_noise_it_is_the_mmd_flow():
    x, y, _, b = (part.detach() for part in clouds())
    kernel, target = kkl.Gaussian(0.7), kkl.Target(y, b)
    expected = after(5, kkl.Descent(MMD(kernel), kkl.FixedStep(0.2)), x, target)
    torch.testing.assert_close(after(5, NoisyMMD(kernel, 0.2, 0.0, 3), x, target), expected)


def test_noise_moves_only_the_point_where_the_witness_is_read():
    x, y, *_ = (part.detach() for part in clouds())
    kernel = kkl.Gaussian(0.7)
    noise = torch.randn(x.shape, generator=torch.Generator().manual_seed(3), dtype=x.dtype)
    probes = (x + 0.4 * noise).requires_grad_()
    witness = kernel.gram(probes, x).mean(1) - kernel.gram(probes, y).mean(1)
    expected = x - 0.2 * 2 * torch.autograd.grad(witness.sum(), probes)[0]
    moved = after(1, NoisyMMD(kernel, 0.2, 0.4, 10), x, kkl.Target(y), seed=3)
    torch.testing.assert_close(moved, expected, rtol=0, atol=1e-14)


def test_the_noise_ends_on_schedule():
    x, y, *_ = (part.detach() for part in clouds())
    kernel, target = kkl.Gaussian(0.7), kkl.Target(y)
    third, fourth = (after(steps, NoisyMMD(kernel, 0.2, 1.0, 3), x, target) for steps in (3, 4))
    torch.testing.assert_close(fourth, third - 0.2 * MMD(kernel).wasserstein_gradient(third, y))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SVGD("median", 0.1), "function of x − y.*'median'"),
        (lambda: SVGD(kkl.Gaussian(), 0), "step_size must be.*0"),
        (lambda: SVGD(kkl.Gaussian(), 0.1, adaptive="no"), "adaptive must be.*'no'"),
        (lambda: SVGD(kkl.Gaussian(), 0.1, tempering_steps=-1), "tempering_steps must be.*-1"),
        (lambda: NoisyMMD(0.3, 0.1, 0.1, 10), "kernel must be.*0.3"),
        (lambda: NoisyMMD(kkl.Gaussian(), 0.1, -1, 10), "noise must be.*-1"),
    ],
)
def test_bad_settings_are_refused_with_the_value(build, message):
    with pytest.raises(kkl.InputError, match=message):
        build()
