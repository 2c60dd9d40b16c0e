import numpy as np
from scipy.spatial.distance import cdist

from gpudpc.backends.arrays import to_host


def rng(seed=0):
    return np.random.default_rng(seed)


def true_lists(X, count, metric="euclidean", queries=None):
    """Indices and distances by direct differences in float64."""
    D = cdist(X if queries is None else queries, X, metric.replace("manhattan", "cityblock"))
    if queries is None:
        np.fill_diagonal(D, np.inf)
    order = np.argsort(D, axis=1, kind="stable")[:, :count]
    return order, np.take_along_axis(D, order, axis=1)


def recall_of(indices, truth):
    return (to_host(indices)[:, :, None] == truth[:, None, :]).any(axis=2).mean()


def assert_proper(found):
    """No row twice, none its own neighbour, and the nearest first."""
    indices, distances = to_host(found.indices), to_host(found.distances)
    assert indices.dtype == np.int32
    assert indices.min() >= 0
    assert indices.max() < len(indices)
    assert np.all(np.diff(np.sort(np.c_[indices, np.arange(len(indices))])) > 0)
    assert np.all(np.diff(distances) >= 0)
