import numpy as np
import pytest
import torch
from scipy import stats

import kkl
from kkl.laws import Normal
from kkl.reference_laws import Cosine, Exponential, Finite, Mixture, on_grid


def test_cosine_samples_follow_the_density():
    points = Cosine([0.8, -0.4], peaks=[0.3, 0]).sample(20_000, np.random.default_rng(0))

    def distribution(x, amplitude, peak):
        turn = 2 * np.pi
        return x + amplitude * (np.sin(turn * (x - peak)) + np.sin(turn * peak)) / turn

    assert stats.kstest(points[:, 0], distribution, (0.8, 0.3)).pvalue > 0.01
    assert stats.kstest(points[:, 1], distribution, (-0.4, 0)).pvalue > 0.01


def test_a_mixture_of_any_laws_has_their_density_and_samples():
    law = Mixture([1, 3], [Normal([-1.0], 4.0), Exponential(2.0)])
    parts, x = (stats.norm(-1, 2), stats.expon(scale=0.5)), np.array([-2.0, 0.5])
    expected = (parts[0].pdf(x) + 3 * parts[1].pdf(x)) / 4
    assert np.exp(law.log_density(x[:, None])) == pytest.approx(expected)
    sample = law.sample(20_000, np.random.default_rng(0))[:, 0]
    assert stats.kstest(sample, lambda x: (parts[0].cdf(x) + 3 * parts[1].cdf(x)) / 4).pvalue > 0.01


@pytest.mark.parametrize("law", [Cosine([0.8], [0.2]), Exponential(2.0)])
def test_the_score_is_the_gradient_of_the_log_density(law):
    x = torch.tensor([[0.1], [0.6]], dtype=torch.float64, requires_grad=True)
    log_density, score = law.log_density_and_score(x)
    torch.testing.assert_close(torch.autograd.grad(log_density.sum(), x)[0], score)


def test_a_grid_keeps_both_ends_and_weighs_by_the_density():
    law = on_grid(Exponential(1.0), [0], [0.3], 0.1)
    assert law.support[:, 0] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert law.probabilities[1:] / law.probabilities[:-1] == pytest.approx(np.exp(-0.1))
    counts = np.unique(law.sample(20_000, np.random.default_rng(0)), return_counts=True)[1]
    assert stats.chisquare(counts, 20_000 * law.probabilities).pvalue > 0.01


@pytest.mark.parametrize(
    ("build", "arguments", "message"),
    [
        (Finite, ([[0], [1]], [1]), "2 numbers"),
        (Finite, ([[0], [1]], [1, -1]), "at least 0"),
        (Finite, ([[0], [1]], [0, 0]), "not all 0"),
        (Cosine, ([1.0],), "strictly"),
        (Cosine, ([0.5], [0, 0]), "peaks"),
        (Mixture, ([1], [{"mean": 0}]), "laws must"),
        (on_grid, (Exponential(1.0), [1], [0], 0.1), "low ≤ high"),
        (on_grid, (Exponential(1.0), [0], [1], 1e-9), "10⁶ points"),
        (on_grid, (Exponential(1.0), [-2], [-1], 0.5), "no mass"),
    ],
)
def test_bad_laws_are_refused(build, arguments, message):
    with pytest.raises(kkl.InputError, match=message):
        build(*arguments)
