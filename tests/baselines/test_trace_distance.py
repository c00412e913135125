"""The trace distance against its definition, in every algorithm."""

import mpmath as mp
import numpy as np
import pytest
import torch
from weighted_clouds import clouds, normalised_arrays, value_and_derivatives

import kkl
from kkl.baselines import TraceDistance, trace_distance
from kkl.kernel_kl import choice
from kkl.kernel_kl.solver import Solver
from kkl.low_rank import embedding


def precise(x, y, a, b, bandwidth):
    """In 60 digits: Σ_p − Σ_q has the eigenvalues of Lᵀ diag(a, −b) L, for a Gram matrix L Lᵀ."""
    points = [mp.matrix(list(point)) / bandwidth for point in (*x, *y)]
    gram = mp.matrix([[mp.exp(-(mp.norm(u - v) ** 2) / 2) for v in points] for u in points])
    factor = mp.cholesky(gram)
    charges = mp.diag([w / mp.fsum(a) for w in a] + [-w / mp.fsum(b) for w in b])
    return mp.fsum(map(abs, mp.eigsy(factor.T * charges * factor, eigvals_only=True)))


@pytest.mark.parametrize(("d", "bandwidth"), [(1, 2.0), (2, 0.7), (2, 5.0), (8, 3.0)])
def test_the_value_and_its_slope_are_those_of_the_definition(d, bandwidth):
    inputs = clouds(8, 7, d)
    value, *derivatives = value_and_derivatives(TraceDistance(kkl.Gaussian(bandwidth)), *inputs)
    steps = [part.detach().numpy() for part in clouds(8, 7, d, seed=1)]
    exact = [np.vectorize(mp.mpf, otypes=[object])(part.detach().numpy()) for part in inputs]
    with mp.workdps(60):
        h = mp.mpf(10) ** -12
        ahead, behind = (
            precise(*(part + t * step for part, step in zip(exact, steps, strict=True)), bandwidth)
            for t in (h, -h)
        )
        assert float(value) == pytest.approx(float((ahead + behind) / 2), abs=1e-11)
        slope = sum(float((g.numpy() * s).sum()) for g, s in zip(derivatives, steps, strict=True))
        assert slope == pytest.approx(float((ahead - behind) / (2 * h)), abs=1e-8)


@pytest.mark.parametrize("distance", [1e-7, 1e-4, 0.5, 3.0])
def test_two_points_are_twice_the_sine_of_their_angle_apart(distance):
    expected = 2 * np.sqrt(-np.expm1(-(distance**2)))
    assert TraceDistance(kkl.Gaussian(1.0))([0], [distance]) == pytest.approx(expected, abs=3e-7)


def test_a_narrow_kernel_gives_the_total_variation():
    x, y = np.random.default_rng(0).integers(0, 9, size=(2, 300))
    expected = np.abs(np.bincount(x) - np.bincount(y)).sum() / 300
    assert TraceDistance(kkl.Gaussian(0.01))(x, y) == pytest.approx(expected, abs=1e-13)


def test_shared_mass_cancels_exactly():
    x, y, a, b = normalised_arrays(40, 30)
    shared, distance = normalised_arrays(200, seed=1)[0], TraceDistance(kkl.Gaussian(1.0))
    rest = np.full(200, 3 / 200)
    diluted = distance(np.r_[x, shared], np.r_[shared, y], np.r_[a, rest], np.r_[rest, b])
    assert diluted == pytest.approx(distance(x, y, a, b) / 4, abs=1e-11)
    assert distance(shared, shared[::-1]) == 0


def test_a_point_without_weight_gets_the_rate_of_gaining_some():
    distance, x, y = TraceDistance(kkl.Gaussian(1.0)), [0.0, 1.0, 50.0], [0.5, 2.0]
    rate = (distance(x, y, [0.5 - 5e-8, 0.5 - 5e-8, 1e-7]) - distance(x, y, [1, 1, 0])) / 1e-7
    weights = torch.tensor([0.5, 0.5, 0], dtype=torch.float64, requires_grad=True)
    distance(x, y, weights).backward()
    assert weights.grad[2].item() == pytest.approx(rate, rel=1e-5)


def assert_same(found, expected):
    torch.testing.assert_close(found[0], expected[0], rtol=0, atol=1e-9)
    for own, other in zip(found[1:], expected[1:], strict=True):
        torch.testing.assert_close(own, other, rtol=0, atol=1e-6 * float(other.abs().max()))


def test_far_groups_add_up_to_the_whole(monkeypatch):
    x, y, a, b = clouds(150, 140)
    x, y = x + 40 * (torch.arange(150) % 4)[:, None], y + 40 * (torch.arange(140) % 3)[:, None]
    distance, solved = TraceDistance(kkl.Gaussian(1.0)), []
    whole = trace_distance._evaluate_whole
    monkeypatch.setattr(trace_distance, "_evaluate_whole", lambda *a: solved.append(a) or whole(*a))
    apart = value_and_derivatives(distance, x, y, a, b)
    assert len(solved) == 3
    monkeypatch.setattr(Solver, "groups", lambda *_: None)
    assert_same(apart, value_and_derivatives(distance, x, y, a, b))


def test_fourier_features_and_chunks_give_the_result_of_kept_features(monkeypatch):
    inputs, distance, kinds = clouds(4000, 4000, d=1), TraceDistance(kkl.Gaussian(0.5)), []
    embedded = Solver.embedded

    def recorded(*arguments):
        pair = embedded(*arguments)
        kinds.append(type(pair[0]).__name__)
        return pair

    monkeypatch.setattr(Solver, "embedded", recorded)
    fourier = value_and_derivatives(distance, *inputs)
    monkeypatch.setattr(choice, "fourier_box", lambda *_: None)
    kept = value_and_derivatives(distance, *inputs)
    monkeypatch.setattr(embedding, "_KEPT_POINTS", 1000)
    assert_same(value_and_derivatives(distance, *inputs), kept)
    assert_same(fourier, kept)
    assert kinds == ["_FourierEmbedding", "KeptEmbedding", "ChunkedEmbedding"]


def test_a_permutation_test_takes_the_fast_path_to_the_same_values(monkeypatch):
    x, y = normalised_arrays(9, 8)[:2]
    distance = TraceDistance(kkl.Gaussian(1.0))
    (slow,) = kkl.two_sample_test(x, y, lambda x, y: distance(x, y), permutations=19).views
    monkeypatch.setattr(TraceDistance, "evaluate", None)
    (fast,) = kkl.two_sample_test(x, y, distance, permutations=19).views
    assert (fast.direction, fast.exact, fast.pvalue) == ("both", True, slow.pvalue)
    assert (fast.value, fast.null_sd) == pytest.approx((slow.value, slow.null_sd), abs=1e-9)
