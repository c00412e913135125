import math

import numpy as np
import pytest
import torch

import kkl
from kkl.laws import Normal

KERNEL = kkl.Gaussian(1.0)


def points(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).standard_normal(shape))


def dense_entropy(x, weights, profile=lambda squares: (-squares / 2).exp()):
    roots = (weights / weights.sum()).sqrt()
    gram = profile((x[:, None] - x).square().sum(-1))
    values = torch.linalg.eigvalsh(gram * roots * roots[:, None]).clamp(min=1e-300)
    return -values @ values.log()


@pytest.mark.parametrize(
    "x",
    [
        points(30, 8),
        points(600, 1),
        points(200, 2) + 40 * (torch.arange(200) % 3)[:, None],
        points(10, 2).repeat(4, 1),
    ],
    ids=["full rank", "low rank", "clusters", "repeats"],
)
def test_value_and_derivatives_are_those_of_a_dense_decomposition(x):
    parts = [part.requires_grad_() for part in (x.clone(), points(len(x), seed=1).exp())]
    found, dense = kkl.kernel_entropy(parts[0], KERNEL, parts[1]), dense_entropy(*parts)
    torch.testing.assert_close(found, dense, rtol=0, atol=1e-9)
    gradients = (torch.autograd.grad(value, parts) for value in (found, dense))
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-8)
    weights = parts[1].detach().numpy()
    assert kkl.kernel_entropy(x.numpy(), KERNEL, weights) == pytest.approx(dense.item(), abs=1e-9)


def test_points_far_apart_give_the_entropy_of_their_weights():
    assert kkl.kernel_entropy([[3.0, 4.0]]) == 0
    assert kkl.kernel_entropy(100 * np.arange(5000), KERNEL) == pytest.approx(math.log(5000))
    weighted = kkl.kernel_entropy([0, 100, 200, 300], KERNEL, [2, 1, 1, 0])
    assert weighted == pytest.approx(1.5 * math.log(2))


def test_many_points_give_the_closed_form_of_a_normal_law():
    law = Normal([0.0], 2.0)
    x = torch.tensor(law.stratified(200_000, np.random.default_rng(0)), requires_grad=True)
    value = kkl.kernel_entropy(x, KERNEL)
    value.backward()
    # With variance 2, the spectrum is ½, ¼, ⅛ …, and scaling x by s has the slope (4/3) log 2.
    assert value.item() == pytest.approx(2 * math.log(2), abs=1e-4)
    assert (x.grad * x.detach()).sum() == pytest.approx(4 / 3 * math.log(2), abs=1e-3)


def test_the_default_bandwidth_is_each_clouds_own_median():
    x = points(2, 12, 3)
    medians = [torch.pdist(each).median().item() for each in x]
    expected = [
        dense_entropy(each / s, torch.ones(12).double()) for each, s in zip(x, medians, strict=True)
    ]
    torch.testing.assert_close(kkl.kernel_entropy(x), torch.stack(expected))
    padded, weights = torch.cat([9 + x[0, :1], x[0]]), torch.arange(13) > 0
    torch.testing.assert_close(kkl.kernel_entropy(padded, weights=weights), expected[0])


@pytest.mark.parametrize("kernel", [kkl.Laplace, lambda w: kkl.Gaussian([w, 2.0])])
def test_it_has_a_gradient_in_its_kernel(kernel):
    x, w = points(12, 2), torch.tensor(0.7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda w: kkl.kernel_entropy(x, kernel(w)), w)


def test_bad_input_is_refused():
    with pytest.raises(kkl.InputError, match="x must be finite"):
        kkl.kernel_entropy([math.nan, 1.0])
    with pytest.raises(kkl.InputError, match="kernel must be a Kernel"):
        kkl.kernel_entropy([0.0, 1.0], 1.0)
    with pytest.raises(kkl.InputError, match="weights must be finite and not negative"):
        kkl.kernel_entropy([0.0, 1.0], weights=[1, -1])
