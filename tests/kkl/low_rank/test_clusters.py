import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from kkl.low_rank import clusters


@pytest.mark.parametrize("dimension", [1, 2, 3, 9])
def test_neighbours_share_a_label_and_points_well_apart_do_not(dimension):
    points = 3 * np.random.default_rng(0).standard_cauchy(size=(900, dimension))
    labels = clusters.cluster_labels(torch.tensor(points), 2.0).numpy()
    same, distances = labels[:, None] == labels, cdist(points, points)
    assert same[distances <= 2.0].all()
    coarse = connected_components(distances <= 2.0 * (1 + dimension**0.5))[1]
    assert len(set(coarse)) > 10
    assert not same[coarse[:, None] != coarse].any()


def test_a_search_that_would_take_too_long_finds_one_cluster(monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_COMPARISONS", 10)
    assert not clusters.cluster_labels(torch.arange(50.0).double()[:, None], 0.1).any()


def test_small_clusters_are_joined_and_none_is_cut():
    labels = torch.tensor([0] * 9 + [2, 3, 3, 4, 4, 4, 7, 0, 3])
    groups = clusters.packed(labels, 4)
    assert [labels[group].unique().tolist() for group in groups] == [[2, 3, 7], [4], [0]]
    assert sorted(torch.cat(groups).tolist()) == list(range(len(labels)))
