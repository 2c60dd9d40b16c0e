"""Other libraries' methods, with default settings. They come with the extra `bench`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import kneighbors_graph

GRAPH_NEIGHBORS = 15


class Peer(NamedTuple):
    fit: Callable  # from the rows, and the count if it takes one, to labels; noise is -1
    takes_count: bool = False


def kmeans(X, count):
    return KMeans(count, random_state=0).fit_predict(X)


def spectral(X, count):
    graph = {"affinity": "nearest_neighbors", "n_neighbors": GRAPH_NEIGHBORS}
    return SpectralClustering(count, random_state=0, **graph).fit_predict(X)


def leiden(X):
    import igraph
    import leidenalg

    links = np.column_stack(kneighbors_graph(X, GRAPH_NEIGHBORS).nonzero())
    graph = igraph.Graph(len(X), links.tolist()).simplify()
    found = leidenalg.find_partition(graph, leidenalg.ModularityVertexPartition, seed=0)
    return np.array(found.membership)


def evoc(X):
    from evoc import EVoC

    # A seed would hold it to one thread, so its results vary from run to run.
    return EVoC().fit_predict(X)


def fast_hdbscan(X, **settings):
    from fast_hdbscan import HDBSCAN

    return HDBSCAN(**settings).fit_predict(X)


def umap_hdbscan(X):
    """With BERTopic's settings, but for the metric."""
    from umap import UMAP

    return fast_hdbscan(UMAP(n_components=5, min_dist=0.0).fit_transform(X), min_cluster_size=10)


PEERS = {
    "kmeans": Peer(kmeans, takes_count=True),
    "spectral": Peer(spectral, takes_count=True),
    "leiden": Peer(leiden),
    "evoc": Peer(evoc),
    "umap_hdbscan": Peer(umap_hdbscan),
    "fast_hdbscan": Peer(fast_hdbscan),
}


def without_noise(X, labels):
    """The labels, with each noise row given that of the nearest clustered row."""
    noise = labels < 0
    if noise.all() or not noise.any():
        return labels
    filled = labels.copy()
    filled[noise] = labels[~noise][pairwise_distances_argmin(X[noise], X[~noise])]
    return filled
