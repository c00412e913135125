"""What every baseline divergence must do."""

import numpy as np
import pytest
import torch
from weighted_clouds import clouds, value_and_derivatives

import kkl
from kkl.baselines import KALE, MMD, DrMMD, Energy, Sinkhorn, TraceDistance
from kkl.baselines.solvers import pair_sums

KERNELS = [kkl.Gaussian(0.7), kkl.Laplace(0.7), kkl.InverseMultiquadric(0.7), kkl.Periodic(1.0)]
EACH = [
    MMD(kkl.Gaussian(0.7)),
    Energy(),
    KALE(kkl.Gaussian(0.7), 0.05, tolerance=0),
    DrMMD(kkl.Gaussian(0.7), 0.05),
    Sinkhorn(0.3, tolerance=1e-12),
    TraceDistance(kkl.Gaussian(0.7)),
]
OTHER_KERNELS = [
    divergence
    for kernel in KERNELS[1:]
    for divergence in (
        MMD(kernel),
        KALE(kernel, 0.05, tolerance=0),
        DrMMD(kernel, 0.05),
        TraceDistance(kernel),
    )
]


@pytest.mark.parametrize("divergence", EACH + OTHER_KERNELS, ids=repr)
def test_derivatives_in_both_clouds_and_weights(divergence):
    assert torch.autograd.gradcheck(divergence, clouds(4, 3), atol=1e-7, rtol=1e-5)


@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_derivatives_in_more_dimensions(divergence):
    x, y, a, b = clouds(3, 4, d=6)
    assert torch.autograd.gradcheck(
        lambda x, y: divergence(x / 3, y / 3, a, b), (x, y), atol=1e-7, fast_mode=True
    )


@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("divergence", EACH[:4] + OTHER_KERNELS[:1], ids=repr)
def test_tiles_give_the_result_of_one_piece(divergence, d, monkeypatch):
    inputs = clouds(23, 14, d)
    whole = value_and_derivatives(divergence, *inputs)
    monkeypatch.setattr(pair_sums, "CPU_PAIRS", 30)
    tiled = value_and_derivatives(divergence, *inputs)
    torch.testing.assert_close(tiled, whole, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_equal_clouds_have_no_divergence_and_no_gradient(divergence):
    x = clouds()[0].detach().numpy()
    assert 0 <= divergence(x, x[::-1]) < 1e-12
    assert np.abs(divergence.wasserstein_gradient(x, x[::-1])).max() < 1e-9


@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_weights_count_points(divergence):
    x, y = (points.detach() for points in clouds(4, 3)[:2])
    a, b = torch.tensor([2, 0, 1, 3]), torch.tensor([0, 1, 2])
    repeated = divergence(x.repeat_interleave(a, 0), y.repeat_interleave(b, 0))
    inputs = [part.double().requires_grad_() for part in (x, y, a, b)]
    value, *derivatives = value_and_derivatives(divergence, *inputs)
    assert float(value) == pytest.approx(float(repeated), rel=1e-11)
    assert all(derivative.isfinite().all() for derivative in derivatives)


@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_a_warm_start_leaves_no_trace_in_the_result(divergence):
    y, b = (part.detach() for part in clouds(m=20)[1::2])
    objective = divergence.bind(y, b)
    for seed, n in enumerate([9, 9, 30, 1, 9]):
        x = clouds(n, seed=seed)[0].detach() + seed
        value, gradient = objective.value_and_gradient(x)
        assert value == pytest.approx(float(divergence(x, y, y_weights=b)), rel=1e-10)
        torch.testing.assert_close(gradient, divergence.wasserstein_gradient(x, y, y_weights=b))


@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_a_distant_origin_costs_no_digits(divergence, d):
    x, y, a, b = clouds(30, 28, d)
    # Multiples of 1/1024 are shifted exactly.
    x, y = ((points * 1024).round().detach().requires_grad_() / 1024 for points in (x, y))
    near = value_and_derivatives(divergence, x, y, a, b)
    far = value_and_derivatives(divergence, x + 2.0**30, y + 2.0**30, a, b)
    torch.testing.assert_close(far, near, rtol=1e-9, atol=1e-11)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("divergence", EACH, ids=repr)
def test_the_gpu_agrees_with_the_cpu(divergence):
    inputs = clouds(500, 400)
    on_gpu = value_and_derivatives(divergence, *(part.cuda() for part in inputs))
    on_cpu = value_and_derivatives(divergence, *inputs)
    torch.testing.assert_close(on_gpu, on_cpu, check_device=False)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MMD(0.3), "kernel must be a Kernel.*0.3"),
        (lambda: TraceDistance("median"), "kernel must be a Kernel.*median"),
        (lambda: KALE(KERNELS[0], 0), r"regularisation must be.*1e-07.*got 0"),
        (lambda: KALE(KERNELS[0], 1, tolerance=-1), "tolerance must be.*-1"),
        (lambda: DrMMD(KERNELS[0], float("nan")), "regularisation must be.*nan"),
        (lambda: Sinkhorn(-0.1), "epsilon must be.*-0.1"),
        (lambda: Energy()([[0.0, np.nan]], [[0.0, 0.0]]), "x must be finite"),
    ],
)
def test_bad_input_is_refused_with_the_value(build, message):
    with pytest.raises(kkl.InputError, match=message):
        build()
