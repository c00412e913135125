"""MMD and the energy distance against GeomLoss, SciPy and sums in extended precision."""

import numpy as np
import pytest
import torch
from geomloss import SamplesLoss
from scipy.stats import energy_distance
from torch.overrides import TorchFunctionMode
from weighted_clouds import clouds, value_and_derivatives

import kkl
from kkl.baselines import MMD, Energy, mmd
from kkl.baselines.solvers import fourier_sums, mean_discrepancy
from kkl.low_rank.fourier import FourierBox


def gaussian_profile(r):
    return np.exp(-(r**2) / 2), -r * np.exp(-(r**2) / 2)


def energy_profile(r):
    return -r, -np.ones_like(r)


def direct_sum(profile, x, y):
    """The value and the Wasserstein gradient for equal weights, from every difference."""
    z = np.concatenate([x, y]).astype(np.longdouble)
    w = np.concatenate([np.full(len(x), 1 / len(x)), np.full(len(y), -1 / len(y))])
    differences = z[:, None] - z
    r = np.sqrt((differences**2).sum(-1))
    values, slopes = profile(r)
    pulls = np.divide(slopes * w, r, out=np.zeros_like(r), where=r > 0)
    return float(w @ values @ w), 2 * (pulls[..., None] * differences).sum(1)[: len(x)]


@pytest.mark.parametrize(
    ("ours", "loss"),
    [
        (MMD(kkl.Gaussian(0.7)), "gaussian"),
        (MMD(kkl.Laplace(0.7)), "laplacian"),
        (Energy(), "energy"),
    ],
)
def test_twice_geomloss(ours, loss):
    x, y, a, b = clouds(410, 380, d=3)
    theirs = SamplesLoss(loss, blur=0.7, backend="tensorized")
    expected = 2 * theirs((a / a.sum()).detach(), x, (b / b.sum()).detach(), y)
    value, *derivatives = value_and_derivatives(ours, x, y, a, b)
    # GeomLoss raises each distance to at least 1e-4, which shifts the diagonal of a rough kernel.
    diagonal = sum(float((w / w.sum()).detach().square().sum()) for w in (a, b))
    shift = 0 if loss == "gaussian" else 1e-4 * diagonal
    assert float(value) == pytest.approx(float(expected.detach()) + shift, abs=1e-10)
    torch.testing.assert_close(
        tuple(derivatives[:2]), torch.autograd.grad(expected, (x, y)), rtol=1e-8, atol=1e-12
    )


def test_energy_is_the_square_of_scipys():
    x, y, a, b = (part.detach().numpy().squeeze() for part in clouds(50, 40, d=1))
    assert Energy()(x, y, a, b) == pytest.approx(energy_distance(x, y, a, b) ** 2, rel=1e-12)


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize("case", ["compact", "wide", "distant cluster", "near duplicates"])
@pytest.mark.parametrize(
    ("divergence", "profile"),
    [(MMD(kkl.Gaussian(1.0)), gaussian_profile), (Energy(), energy_profile)],
)
def test_no_digits_are_lost(divergence, profile, case, d):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 40, d))
    if case == "wide":
        x[:20, 0] += 8
    elif case == "distant cluster":
        x[:20] += 1e6
        y[:10] += 1e6
    elif case == "near duplicates":
        x[:20], x[20:30] = y[:20] + 1e-13 * x[:20], y[20:30]
    value, gradient = direct_sum(profile, x, y)
    assert divergence(x, y) == pytest.approx(value, rel=1e-13)
    assert np.abs(divergence.wasserstein_gradient(x, y) - gradient).max() < 1e-13


class LargestTensor(TorchFunctionMode):
    size = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.numel())
        return result


@pytest.mark.parametrize("divergence", [MMD(kkl.Gaussian(1.0)), MMD(kkl.Laplace(1.0)), Energy()])
def test_no_matrix_of_all_pairs_is_formed(divergence):
    with LargestTensor() as largest:
        value_and_derivatives(divergence, *clouds(1500, 1500))
    assert 1500 < largest.size < 1500**2 / 5


def test_the_targets_own_term_is_summed_once(monkeypatch):
    sizes, own_field = [], mean_discrepancy.own_field

    def counted(interaction, points, charges):
        sizes.append(len(points))
        return own_field(interaction, points, charges)

    monkeypatch.setattr(mean_discrepancy, "own_field", counted)
    x, y, *_ = clouds(7, 5)
    objective = Energy().bind(y)
    for shift in range(3):
        objective.value_and_gradient(x + shift)
    assert sorted(sizes) == [5, 7, 7, 7]


@pytest.fixture
def no_transforms(monkeypatch):
    monkeypatch.setattr(fourier_sums, "_FIXED_COST", np.inf)


def test_large_clouds_take_the_features_and_keep_their_digits(monkeypatch, no_transforms):
    inputs, divergence = clouds(4500, 4000), MMD(kkl.Gaussian(2.0))
    with monkeypatch.context() as patch:
        patch.delattr(mean_discrepancy, "own_field")
        by_features = value_and_derivatives(divergence, *inputs)
    monkeypatch.setattr(mmd, "LEAST_PAIRS_PER_POINT", np.inf)
    by_pairs = value_and_derivatives(divergence, *inputs)
    assert abs(by_features[0] - by_pairs[0]) < 1e-14
    for fast, slow in zip(by_features[1:], by_pairs[1:], strict=True):
        assert (fast - slow).norm() < 1e-9 * slow.norm()


def test_a_large_targets_own_term_comes_from_its_features(monkeypatch, no_transforms):
    x, y, _, b = (part.detach().numpy() for part in clouds(5, 8000))
    divergence = MMD(kkl.Gaussian(2.0))
    by_features = divergence(x, y, y_weights=b)
    monkeypatch.setattr(mmd, "LEAST_PAIRS_PER_POINT", np.inf)
    assert by_features == pytest.approx(divergence(x, y, y_weights=b), abs=1e-14)


def plain_sum(divergence, *inputs):
    """The value and its derivatives from the plain sum over pairs."""
    x, y, a, b = inputs
    points, charges = torch.cat([x, y]), torch.cat([a / a.sum(), -b / b.sum()])
    squares = sum((axis[:, None] - axis).square() for axis in points.T)
    value = charges @ (-squares / (2 * divergence.kernel.sigma**2)).exp() @ charges
    return value.detach(), *torch.autograd.grad(value, inputs)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("outliers", [0, 30])
def test_transforms_and_clusters_keep_their_digits(d, outliers, monkeypatch):
    monkeypatch.setattr(fourier_sums, "_FIXED_COST", -1e7)
    monkeypatch.setattr(fourier_sums, "_SPLIT_PAIRS", 0)
    monkeypatch.setattr(fourier_sums, "_SPLIT_PAIRS_PER_POINT", 0)
    transformed, transform = [], FourierBox.transform
    monkeypatch.setattr(
        FourierBox, "transform", lambda *given: transformed.append(1) or transform(*given)
    )
    inputs, divergence = clouds(300, 400, d), MMD(kkl.Gaussian(2.0))
    with torch.no_grad():
        inputs[0][:outliers] *= 1e6
        inputs[1][:outliers] = inputs[0][:outliers] + 1
    found, expected = value_and_derivatives(divergence, *inputs), plain_sum(divergence, *inputs)
    assert len(transformed) == (1 if outliers else 2)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-14)
    x, y, a, b = (part.detach() for part in inputs)
    assert float(divergence(x[:1], y, a[:1], b)) == pytest.approx(
        float(divergence(y, x[:1], b, a[:1])), abs=1e-13
    )


@pytest.mark.parametrize("kernel", [kkl.Gaussian(), kkl.InverseMultiquadric(0.7)], ids=repr)
def test_a_batch_gives_what_its_pairs_give(kernel):
    pairs = [clouds(seed=seed) for seed in range(3)]
    with torch.no_grad():
        pairs[1][0][:3] = pairs[1][1][0]
    batch = [torch.stack(parts) for parts in zip(*pairs, strict=True)]
    values = MMD(kernel)(*batch)
    found = values.detach(), *torch.autograd.grad(values.sum(), batch)
    expected = zip(*(value_and_derivatives(MMD(kernel), *pair) for pair in pairs), strict=True)
    torch.testing.assert_close(found, tuple(map(torch.stack, expected)), rtol=0, atol=1e-14)
