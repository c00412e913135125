import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from kkl.errors import InputError
from kkl.laws import Normal, Rings
from kkl.reproduce.config.catalogue import options
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.experiments.density.experiment import DensityProblem
from kkl.reproduce.problems.instances import Transport
from kkl.reproduce.problems.shapes import Heart, Pinwheel, Spiral
from kkl.reproduce.scoring.optimal_transport import wasserstein
from kkl.reproduce.seeds import generator


def problem(name, **settings):
    return build(load_option("problem", name) | settings)


@pytest.mark.parametrize("name", options("problem"))
def test_every_problem_gives_the_same_points_for_a_seed_and_a_large_reference(name):
    chosen = problem(name)
    first, again, other = chosen.draw(3), chosen.draw(3), chosen.draw(4)
    assert np.array_equal(first.source, again.source)
    assert torch.equal(first.target.points, again.target.points)
    assert np.array_equal(first.reference.points, again.reference.points)
    assert not np.array_equal(first.reference.points, other.reference.points)
    assert first.source.shape == first.true_sample.shape == (chosen.n, first.source.shape[1])
    is_stratified = getattr(chosen, "stratified", False)
    if not isinstance(chosen, DensityProblem):  # There m counts the draws, not the points kept.
        assert len(first.target.points) == (chosen.m or chosen.n * (8 if is_stratified else 1))
    assert len(first.reference.points) >= 10 * chosen.n
    assert first.reference.weights.sum() == pytest.approx(1)
    assert (first.target.score is None) == name.startswith("heart_to_")


def test_streams_differ_by_seed_and_by_purpose():
    draws = [generator(seed, use).random() for seed in (0, 1) for use in ("source", "target")]
    assert len(set(draws)) == 4


def test_more_particles_leave_the_target_unchanged():
    few, many = (problem("mixture", n=n, m=30).draw(0) for n in (10, 20))
    assert torch.equal(few.target.points, many.target.points)


def test_the_authors_rings_have_the_distances_known_from_their_run():
    rings = problem("three_rings_authors").draw(0)
    state = np.random.RandomState(42)
    state.randn(240, 2)
    assert rings.source == pytest.approx(0.01 * state.randn(240, 2) + [0, -0.3], abs=1e-15)
    assert rings.target.points[80].tolist() == [0.3, -0.75]
    assert wasserstein(rings.source, rings.target.points) == pytest.approx(0.81, abs=0.005)
    # Each point stands for an arc of length h, and so is h/√12 from it.
    arc = 2 * np.pi * 0.3 / 80
    distance = wasserstein(rings.target.points, rings.reference.points)
    assert distance == pytest.approx(arc / np.sqrt(12), rel=0.01)


def test_only_a_borrowed_score_carries_a_note():
    assert problem("three_rings").draw(0).target.score_note == "score of rings blurred by 0.02"
    assert problem("blurred_rings").draw(0).target.score_note == ""


def test_points_that_do_not_divide_among_the_rings_keep_equal_weights():
    target = problem("three_rings", n=10).draw(0).target
    assert target.weights.tolist() == pytest.approx([0.1] * 10)
    assert target.points[[0, 4, 7], 1].tolist() == [0, -0.75, -1.5]


def test_the_reference_and_a_weighted_target_give_each_mode_its_exact_share():
    drawn, shares = problem("unequal_mixture", n=43, m=40, weighted=True).draw(0), [10, 15, 25, 50]
    assert 100 * np.bincount(drawn.reference.modes, drawn.reference.weights) == pytest.approx(
        shares
    )
    assert 100 * drawn.target.weights.view(4, 10).sum(dim=1).numpy() == pytest.approx(shares)


@pytest.mark.parametrize("name", ["unequal_mixture", "far_mixture", "blurred_rings"])
def test_a_stratified_target_is_far_nearer_to_its_law_than_independent_points(name):
    even, independent = (problem(name, m=640, stratified=flag).draw(0) for flag in (True, False))
    reference = even.reference
    near, far = (
        wasserstein(one.target.points, reference.points, y_weights=reference.weights)
        for one in (even, independent)
    )
    assert near < 0.7 * far
    assert len(even.target.weights.unique()) == 1


def test_the_shapes_fill_the_square_and_the_spiral_is_even_along_its_length():
    rng = np.random.default_rng(0)
    for shape in (Heart(), Pinwheel(), Spiral()):
        assert 0.85 < np.abs(shape.sample(2000, rng)).max() <= 1
    gaps = np.linalg.norm(np.diff(Spiral(width=0).stratified(500, rng), axis=0), axis=1)
    assert gaps == pytest.approx(gaps.mean(), rel=0.01)


def test_the_pinwheel_has_the_measures_of_the_authors_spiral():
    drawn = [problem("heart_to_spiral").draw(seed) for seed in range(4)]
    targets = [one.target.points.numpy() for one in drawn]
    kernel = [np.exp(-cdist(y, y, "sqeuclidean") / (2 * 0.0707**2)).mean() for y in targets]
    assert np.mean(kernel) == pytest.approx(0.013, abs=0.0005)
    distances = [wasserstein(one.source, y) for one, y in zip(drawn, targets, strict=True)]
    assert np.mean(distances) == pytest.approx(0.325, rel=0.1)


def test_the_pinwheels_stratified_points_are_of_its_law_and_more_even():
    rng, shape = np.random.default_rng(0), Pinwheel()
    reference = shape.stratified(2000, rng)
    even, independent = (
        wasserstein(draw(200, rng), reference) for draw in (shape.stratified, shape.sample)
    )
    assert even < 0.8 * independent
    assert np.cov(reference.T) == pytest.approx(np.cov(shape.sample(50_000, rng).T), abs=0.01)


def test_any_object_that_samples_is_a_law():
    class Square:
        def sample(self, n, rng):
            return rng.random((n, 2))

    drawn = Transport(Square(), Square(), n=5).draw(0)
    assert drawn.target.score is None
    assert drawn.reference.points.shape == (1000, 2)


def test_bad_problems_are_refused():
    plane = Normal([0, 0], 1.0)
    with pytest.raises(InputError, match="n must be"):
        Transport(plane, plane, n=0)
    with pytest.raises(InputError, match="target must be a law"):
        Transport(plane, [1, 2], n=5)
    with pytest.raises(InputError, match="target's dimension"):
        Transport(Normal([0], 1.0), Rings([[0, 0]], 1.0), n=5).draw(0)
    with pytest.raises(InputError, match="at least 3, got 2"):
        problem("three_rings", n=2)
    with pytest.raises(InputError, match="n must be"):
        problem("random_mixture", n=-1)
