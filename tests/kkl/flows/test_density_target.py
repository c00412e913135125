"""Importance-weighted targets against laws whose moments are known."""

import math

import numpy as np
import pytest
import torch

import kkl
from kkl.errors import NotApplicable
from kkl.flows.density_target import effective_sample_size
from kkl.laws import GaussianMixture, Normal

WIDE = Normal([0, 0], 9.0)


def narrow_normal(x):
    """N((1, 1), 0.01 I), up to a constant that would overflow."""
    return 5000 - 50 * (x - 1).square().sum(1)


def moments(target):
    mean = target.weights @ target.points
    return mean.numpy(), (target.weights @ (target.points - mean).square()).numpy()


def test_the_weighted_points_have_the_densitys_moments_and_score():
    target = kkl.DensityTarget(narrow_normal, WIDE)
    mean, variance = moments(target)
    assert mean == pytest.approx([1, 1], abs=0.005)
    assert variance == pytest.approx([0.01, 0.01], rel=0.05)
    with torch.no_grad():
        assert target.score(torch.zeros(1, 2)).tolist() == [[100, 100]]


def test_unequal_modes_get_their_mass():
    law = GaussianMixture([0.2, 0.8], [[-2, 0], [2, 0]], 0.2)
    target = kkl.DensityTarget(lambda x: law.log_density_and_score(x)[0], WIDE)
    assert float(target.weights[target.points[:, 0] < 0].sum()) == pytest.approx(0.2, abs=0.02)


def test_a_density_may_vanish():
    target = kkl.DensityTarget(
        lambda x: torch.where(x[:, 0] > 0, -x[:, 0], -math.inf), Normal([0], 16)
    )
    assert target.points.min() > 0
    assert moments(target)[0] == pytest.approx([1], abs=0.02)


def test_adaptation_repairs_a_proposal_that_is_too_narrow():
    target = kkl.DensityTarget(lambda x: -x.square().sum(1) / 2, Normal([0], 0.05))
    assert moments(target)[1] == pytest.approx([1], rel=0.03)


def test_the_effective_sample_size_is_kishs_and_is_shown():
    assert effective_sample_size(np.array([1.0, 1.0, 2.0, 0.0])) == pytest.approx(16 / 6)
    # For q = N(0, 1) and r = N(0, 4), E_r (q/r)² = 4/√7.
    target = kkl.DensityTarget(lambda x: -x.square().sum(1) / 2, Normal([0], 4), 2000, rounds=0)
    assert target.effective_sample_size == pytest.approx(2000 * math.sqrt(7) / 4, rel=0.01)
    assert f"effective sample size {target.effective_sample_size:.0f}" in repr(target)


def test_collapsed_weights_are_refused():
    with pytest.raises(kkl.InputError, match=r"collapsed.*at least 100, got \d\.\d of 2000 draws"):
        kkl.DensityTarget(narrow_normal, WIDE, rounds=0)
    with pytest.raises(kkl.InputError, match="collapsed"):
        kkl.DensityTarget(narrow_normal, Normal(np.zeros(40), 9.0), size=500)


def test_a_seed_fixes_the_points():
    first, again, other = (kkl.DensityTarget(narrow_normal, WIDE, seed=s) for s in (1, 1, 2))
    assert torch.equal(first.points, again.points)
    assert not torch.equal(first.points[:9], other.points[:9])


def test_a_numpy_density_gives_points_but_no_score():
    target = kkl.DensityTarget(lambda x: -np.square(x.detach().numpy()).sum(1), WIDE)
    with pytest.raises(NotApplicable, match="differentiate"):
        target.score(target.points)


@pytest.mark.parametrize(
    ("log_density", "message"),
    [
        (lambda x: x.sum(1).log(), "finite or -inf, got nan at"),
        (lambda x: x.sum(), r"one value per point.*got shape \(\)"),
        (lambda x: x[:, 0] - math.inf, "above 0.*got 0 such draws"),
        (3.0, "must be a function.*3.0"),
    ],
)
def test_a_bad_density_is_refused(log_density, message):
    with pytest.raises(kkl.InputError, match=message):
        kkl.DensityTarget(log_density, WIDE)
