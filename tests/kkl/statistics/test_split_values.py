"""The fast paths of a permutation test, against the divergences themselves."""

import numpy as np
import pytest
import torch

from kkl import KKL, Gaussian, Laplace
from kkl.baselines import MMD, Energy, TraceDistance
from kkl.statistics import mean_embeddings
from kkl.statistics.covariances import covariance_values
from kkl.statistics.landmarks import spread_landmarks
from kkl.statistics.split_values import split_values
from kkl.statistics.splits import draw_splits

KERNEL = Gaussian(0.8)
OF_COVARIANCES = [KKL(kernel=KERNEL), KKL(0.5, Laplace(2.0)), TraceDistance(KERNEL)]
OF_MEANS = [MMD(KERNEL), Energy()]


def splits_of(n, m, permutations=2, rounded=False):
    points = np.random.default_rng(0).normal(size=(n + m, 2))
    points[:n] *= 1.4
    points = torch.tensor(points.round().clip(-2, 2) if rounded else points)
    return draw_splits(points[:n], points[n:], permutations, seed=0).splits


def fast_and_true(divergence, splits):
    fast, (first, second) = split_values(divergence, splits), splits.samples()
    backward = fast.forward if fast.backward is None else fast.backward
    true = torch.cat([divergence(first, second), divergence(second, first)])
    return torch.cat([fast.forward, backward]).numpy(), true.numpy(), fast.exact


@pytest.mark.parametrize("divergence", [*OF_COVARIANCES, *OF_MEANS, KKL(1e-6, KERNEL)], ids=repr)
@pytest.mark.parametrize(("n", "m", "rounded"), [(1, 4, False), (16, 16, False), (300, 2000, True)])
def test_few_distinct_points_give_exact_values(divergence, n, m, rounded):
    fast, true, exact = fast_and_true(divergence, splits_of(n, m, rounded=rounded))
    assert exact
    assert fast == pytest.approx(true, abs=1e-7)


@pytest.mark.parametrize("divergence", OF_COVARIANCES, ids=repr)
@pytest.mark.parametrize(("n", "m"), [(20, 20), (120, 180)])
def test_a_truncation_is_labelled_and_only_lowers_the_value(divergence, n, m):
    fast, true, exact = fast_and_true(divergence, splits_of(n, m))
    assert not exact
    assert (fast < true).all()
    assert (fast > 0).all()


@pytest.mark.parametrize(("n", "m"), [(20, 20), (300, 400)])
def test_a_truncation_is_that_of_the_covariances(n, m):
    splits, seen = splits_of(n, m), []
    covariance_values(splits, KERNEL, lambda p, q: seen.append(p) or p[:, 0, 0], symmetric=True)
    for kept, sample in zip(seen[0], splits.samples()[0], strict=True):
        values = torch.linalg.eigvalsh(kept).flip(0)
        whole = torch.linalg.eigvalsh(KERNEL.gram(sample, sample) / n).flip(0)
        assert values.sum().item() == pytest.approx(1)
        assert values.min() > -1e-14
        # The eigenvalues of a projection interlace, and the leading ones barely move.
        assert (
            torch.linalg.eigvalsh(kept[:-1, :-1]).flip(0) <= whole[: len(kept) - 1] + 1e-12
        ).all()
        assert values[0] > 0.99 * whole[0]


@pytest.mark.parametrize("divergence", OF_MEANS, ids=repr)
def test_mean_embeddings_sum_all_pairs_and_then_project(divergence, monkeypatch):
    splits = splits_of(500, 700)
    fast, true, exact = fast_and_true(divergence, splits)
    assert exact
    assert fast == pytest.approx(true, abs=1e-13)
    monkeypatch.setattr(mean_embeddings, "ALL_PAIRS_POINTS", 1000)
    projected = split_values(divergence, splits)
    assert not projected.exact
    # The same projection, as the least-squares fit of charges on the landmarks that sum to 0.
    gram = KERNEL.gram if isinstance(divergence, MMD) else lambda x, y: -torch.cdist(x, y)
    landmarks = spread_landmarks(splits.points, gram, 512)
    pairs = torch.eye(512, dtype=torch.float64).diff(dim=0)
    fields = (pairs @ gram(landmarks, splits.points) @ splits.charges(slice(None)).T).numpy()
    fit = np.linalg.lstsq(pairs @ gram(landmarks, landmarks) @ pairs.T, fields, rcond=1e-13)[0]
    assert projected.forward.numpy() == pytest.approx((fit * fields).sum(0), rel=1e-4)
    assert (projected.forward.numpy() <= true[:3]).all()


def test_more_splits_than_a_batch_keep_their_order():
    splits = splits_of(7, 9, permutations=1500)
    assert len(splits) > 1000
    fast, true, _ = fast_and_true(KKL(kernel=KERNEL), splits)
    assert fast == pytest.approx(true, abs=1e-8)
