import numpy as np
import pytest
import torch

import kkl
from kkl.baselines import MMD, SVGD, Energy, NoisyMMD
from kkl.reproduce.config.composition import load_option
from kkl.reproduce.config.objects import build
from kkl.reproduce.scoring.optimal_transport import wasserstein

RNG = np.random.default_rng(0)
X = 0.1 * RNG.normal(size=(12, 2))
Y = RNG.normal(size=(12, 2)) + np.array([3.0, 0.0])


def mean_gap(x, y):
    return (x.mean(0) - y.mean(0)).square().sum()


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_the_defaults_need_no_tuning_in_any_units(unit, origin):
    moved = kkl.flow(unit * X + origin, unit * Y + origin, steps=150).x
    assert wasserstein((moved - origin) / unit, Y) < 1e-2


def test_the_default_is_the_method_kkl_annealed():
    method = build(load_option("method", "kkl_annealed") | {"evaluations": 20})
    expected = kkl.flow(X, Y, method=method, steps=20).x
    np.testing.assert_array_equal(kkl.flow(X, Y, steps=20).x, expected)


def test_kkl_fits_the_rings_from_the_authors_source_points():
    rings = build(load_option("problem", "three_rings_authors")).draw(0)
    y = rings.target.points.numpy()
    moved = kkl.flow(rings.source, y, kkl.KKL(0.01, kkl.Gaussian(0.4)), steps=300).x
    assert wasserstein(moved, y) <= 0.025


def test_a_plain_function_flows_along_its_wasserstein_gradient():
    result = kkl.flow(X, Y, mean_gap, kkl.FixedStep(0.5), steps=1)
    np.testing.assert_allclose(result.x, X - X.mean(0) + Y.mean(0))
    np.testing.assert_allclose(
        result.objective, [mean_gap(*map(torch.tensor, (X, Y))), 0], atol=1e-20
    )
    assert (result.steps, result.evaluations, result.reason) == (1, 2, "used its 1 steps")


def test_the_targets_weights_decide_where_the_mass_goes():
    moved = kkl.flow(np.linspace(0.3, 0.7, 8), [0.0, 1.0], y_weights=[1, 3], steps=100).x
    np.testing.assert_allclose(np.sort(moved), [0, 0, 1, 1, 1, 1, 1, 1], atol=0.01)


def test_a_tensor_comes_back_in_its_dtype_and_without_history():
    x = torch.tensor(X, dtype=torch.float32, requires_grad=True)
    result = kkl.flow(x, Y, Energy(), steps=2, snapshots=2)
    assert result.x.dtype == result.path.dtype == torch.float32
    assert not result.x.requires_grad


def test_snapshots_run_from_the_source_to_the_result():
    seen = []
    result = kkl.flow(X, Y, Energy(), steps=15, snapshots=5, callback=seen.append)
    assert result.path_steps.tolist() == [0, 1, 3, 7, 15]
    np.testing.assert_array_equal(result.path, [seen[step].x for step in result.path_steps])
    np.testing.assert_array_equal(result.path[[0, -1]], [X, result.x])


def test_more_snapshots_than_steps_keep_every_state():
    assert kkl.flow(X, Y, Energy(), steps=3, snapshots=10**12).path_steps.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("optimiser", [kkl.LBFGS(), kkl.FixedStep(0.1)])
def test_a_target_out_of_reach_is_the_reason(optimiser):
    divergence = kkl.KKL(kernel=kkl.Gaussian(1.0))
    reason = kkl.flow(X, Y + 100, divergence, optimiser, steps=20).reason
    assert "beyond the kernel's reach for 12 of 12 particles" in reason
    assert kkl.flow(X, Y, divergence, optimiser, steps=2).reason == "used its 2 steps"


def test_a_length_that_is_left_open_fits_the_other():
    def moved(**length):
        method = kkl.Annealed(kkl.Descent(MMD(kkl.Gaussian(1.0))), **length)
        return kkl.flow(X, Y, method=method, steps=30).x

    np.testing.assert_array_equal(moved(), moved(evaluations=30))
    result = kkl.flow(X, Y, method=NoisyMMD(kkl.Gaussian(1.0), 0.1, 0.1, noise_steps=520))
    assert result.reason == "used its 520 steps"


@pytest.mark.parametrize(
    "method",
    [
        kkl.Annealed(kkl.Descent(Energy()), evaluations=350),
        SVGD(kkl.Gaussian(), 0.1, tempering_steps=350),
        NoisyMMD(kkl.Gaussian(), 0.1, 0.1, noise_steps=350),
    ],
)
def test_a_schedule_that_is_cut_short_is_the_reason(method):
    reason = kkl.flow(X, Y, method=method, score=torch.neg, steps=5).reason
    assert reason.startswith("used its 5 steps, which cut short a schedule of 350")


def test_a_flow_that_blows_up_raises():
    with pytest.raises(kkl.Diverged, match="smaller step size"):
        kkl.flow(X, Y, mean_gap, kkl.FixedStep(10.0))


def test_a_method_that_needs_a_score_says_so():
    method = SVGD(kkl.Gaussian(), step_size=0.5)
    with pytest.raises(kkl.NotApplicable, match="score"):
        kkl.flow(X, Y, method=method)
    moved = kkl.flow(X, Y, method=method, score=lambda x: 3 - x, steps=200).x
    np.testing.assert_allclose(moved.mean(0), 3, atol=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 0}, "steps .* got 0"),
        ({"optimiser": kkl.LBFGS()}, "needs a divergence"),
        ({"divergence": Energy(), "optimiser": kkl.LBFGS}, "optimiser must be"),
        ({"divergence": Energy(), "method": kkl.Descent(Energy())}, "either"),
        ({"divergence": kkl.Descent(Energy())}, "method="),
        ({"method": Energy()}, "either"),
        ({"divergence": "mmd"}, "got 'mmd'"),
        ({"method": "mmd"}, "must be a method .* got 'mmd'"),
        ({"method": SVGD}, "must be a method"),
        ({"method": mean_gap}, "must be a method"),
        ({"divergence": SVGD(kkl.Gaussian(), 0.1)}, "goes in method="),
        ({"divergence": Energy(), "optimiser": Energy}, "optimiser must be"),
        ({"callback": 3}, "callback .* got 3"),
        ({"steps": 10**12}, "steps must be at most"),
        ({"steps": 10**9, "snapshots": 10**15}, "snapshots needs about"),
        ({"divergence": Energy(), "optimiser": kkl.LBFGS(memory=10**9)}, "Lower its memory"),
        ({"score": 3}, "score .* got 3"),
        ({"y_weights": [1, 2]}, "y_weights"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(kkl.InputError, match=message):
        kkl.flow(X, Y, **arguments)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("divergence", [None, MMD(kkl.Gaussian())])
def test_a_gpu_takes_the_same_steps(divergence):
    on_gpu = kkl.flow(torch.tensor(X).cuda(), Y, divergence, steps=5).x
    assert on_gpu.is_cuda
    np.testing.assert_allclose(on_gpu.cpu(), kkl.flow(X, Y, divergence, steps=5).x, atol=1e-5)
