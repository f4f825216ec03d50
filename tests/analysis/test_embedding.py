import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tolman.analysis import cluster_purity, kmeans_labels, umap_embedding
from tolman.data import InputError, recording


def test_umap_keeps_planted_clusters_apart_until_they_are_shuffled():
    rng = np.random.default_rng(0)
    kind = np.arange(400) % 4
    activity = 6 * np.eye(16)[kind] + rng.normal(size=(400, 16))
    activity[4:40:4] = activity[0]  # a greedy agent's loop
    points = umap_embedding(recording(activity), epochs=100)
    assert adjusted_rand_score(kind, kmeans_labels(points)) > 0.98
    np.testing.assert_array_equal(points, umap_embedding(recording(activity), epochs=100))
    shuffled = umap_embedding(recording(rng.permutation(activity)), epochs=100)
    assert cluster_purity(kmeans_labels(shuffled), kind < 2) < 0.6


def test_purity_counts_each_clusters_majority():
    assert cluster_purity([0, 0, 0, 1, 1], [True, True, False, False, False]) == (2 + 2) / 5


def test_too_few_samples():
    with pytest.raises(InputError, match="5 samples"):
        umap_embedding(recording(np.eye(5)))
