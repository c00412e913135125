import numpy as np
import pytest
import torch

import kkl
from kkl import baselines
from kkl.evaluation import Evaluation

KERNEL = kkl.Gaussian(1.0)
DIVERGENCES = [
    kkl.KKL(0.01, KERNEL),
    baselines.MMD(KERNEL),
    baselines.Energy(),
    baselines.KALE(KERNEL, 0.1),
    baselines.DrMMD(KERNEL, 0.1),
    baselines.Sinkhorn(1.0),
    baselines.TraceDistance(KERNEL),
]
every_divergence = pytest.mark.parametrize(
    "divergence", DIVERGENCES, ids=lambda divergence: type(divergence).__name__
)


def clouds(n=30, m=40):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 2)), rng.normal(size=(m, 2))


@every_divergence
def test_a_score_is_the_slope_as_weight_moves_to_the_point(divergence):
    x, y = clouds()
    scores, step = divergence.witness(x, y), 1e-4
    for own, other, score in ((x, y, scores.x), (y, x, scores.y)):
        even, point = np.full(len(own), 1 / len(own)), np.eye(len(own))[3]
        more, less = (divergence(own, other, even + t * (point - even)) for t in (step, -step))
        assert score[3] == pytest.approx((more - less) / (2 * step), rel=1e-3, abs=1e-5)


@every_divergence
def test_what_only_one_sample_has_comes_first_on_either_side(divergence):
    x, y = clouds(100, 100)
    x[:20] = 0.2 * x[:20] + [6, 0]
    y[:20] = 0.2 * y[:20] - [6, 0]
    for score in divergence.witness(x, y):
        assert set(np.argsort(-score)[:20]) == set(range(20))


def test_a_batch_of_tensors_gives_tensors_without_history():
    x, y = (torch.tensor(cloud, dtype=torch.float32) for cloud in clouds())
    batch = torch.stack([x, 2 * x]).requires_grad_()
    scores = kkl.KKL().witness(batch, y)
    assert (scores.x.shape, scores.y.shape) == ((2, 30), (2, 40))
    assert scores.x.dtype is torch.float32
    assert not scores.x.requires_grad
    torch.testing.assert_close(scores.y[1], kkl.KKL().witness(2 * x, y).y)


@pytest.mark.parametrize("name", ["x_weights", "y_weights"])
def test_a_point_without_weight_is_refused_rather_than_scored_as_typical(name):
    with pytest.raises(kkl.InputError, match=f"{name} above 0, got 0 at index 0"):
        kkl.KKL().witness(*clouds(5, 5), **{name: np.arange(5)})


class ValueOnly(kkl.Divergence):
    def evaluate(self, x, y, wanted):
        return Evaluation((x.weights @ x.points - y.weights @ y.points).square().sum())


@pytest.mark.parametrize(
    ("divergence", "cause"),
    [
        (kkl.KKL(alpha=0), "finite"),
        (baselines.KSD(), "score"),
        (ValueOnly(), "returns no `x_variation`"),
        (kkl.as_divergence(lambda x, y: (x.mean() - y.mean()) ** 2), "x_weights"),
    ],
)
def test_a_divergence_without_a_witness_says_why(divergence, cause):
    with pytest.raises(kkl.InputError, match=cause):
        divergence.witness(*clouds())
