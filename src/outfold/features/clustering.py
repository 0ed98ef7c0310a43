"""Sorts features into blocks by how strongly they correlate."""

from typing import Literal

import numpy as np

Method = Literal["hierarchical", "kmeans", "spectral"]


def cluster(correlation: np.ndarray, method: Method, blocks: int, distance: float | None) -> np.ndarray:
    """A block number for each feature, counted in order of first appearance."""
    likeness = np.abs(correlation).clip(0, 1)
    np.fill_diagonal(likeness, 1)
    if len(likeness) < 2 or (distance is None and len(likeness) <= blocks):
        return np.arange(len(likeness))
    if method == "hierarchical":
        from scipy.cluster.hierarchy import fcluster, linkage

        tree = linkage(1 - likeness[np.triu_indices(len(likeness), 1)], "average")
        labels = (
            fcluster(tree, blocks, "maxclust") if distance is None else fcluster(tree, distance, "distance")
        )
    elif method == "kmeans":
        from sklearn.cluster import KMeans

        labels = KMeans(blocks, n_init=10, random_state=0).fit_predict(likeness)
    else:
        from sklearn.cluster import SpectralClustering

        labels = SpectralClustering(blocks, affinity="precomputed", random_state=0).fit_predict(likeness)
    _, first, block = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[block]
