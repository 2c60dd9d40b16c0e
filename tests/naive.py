"""The classic method straight from its definitions, in float64, on the whole distance matrix."""

import math

import numpy as np
from scipy.spatial.distance import pdist, squareform


def distances(X, metric="euclidean"):
    X = np.asarray(X, np.float64)
    if metric == "precomputed":
        return X if X.ndim == 2 else squareform(X)
    if metric == "cosine":
        # 1 - cos, written so that nearly parallel rows keep their digits.
        X = X / np.abs(X).max(axis=1, keepdims=True)
        return squareform(pdist(X / np.linalg.norm(X, axis=1, keepdims=True), "sqeuclidean")) / 2
    unit = 2.0 ** np.frexp(np.abs(X).max())[1]
    return unit * squareform(pdist(X / unit, {"manhattan": "cityblock"}.get(metric, metric)))


def radius(D, percent=2):
    pairs = np.sort(D[np.triu_indices(len(D), 1)])
    dc = pairs[max(1, math.floor(len(pairs) * percent / 100 + 0.5)) - 1]
    return dc or pairs[pairs > 0][0]


def density(D, dc, kernel="gaussian", n_neighbors=16):
    others = D[~np.eye(len(D), dtype=bool)].reshape(len(D), -1)
    if kernel == "knn":
        return 1 / np.sort(others)[:, :n_neighbors].mean(axis=1)
    with np.errstate(over="ignore"):
        return (others < dc if kernel == "cutoff" else np.exp(-((others / dc) ** 2))).sum(axis=1)


def parents(D, rho):
    order = np.argsort(-rho, kind="stable")
    delta, parent = np.zeros(len(D)), np.full(len(D), -1)
    for place, row in enumerate(order[1:], 1):
        parent[row] = order[np.argmin(D[row, order[:place]])]
        delta[row] = D[row, parent[row]]
    delta[order[0]] = delta.max()
    return delta, parent


def labels(rho, parent, centres):
    label = np.full(len(rho), -1)
    label[centres] = np.arange(len(centres))
    for row in np.argsort(-rho, kind="stable"):
        if label[row] < 0:
            label[row] = label[parent[row]]
    return label


def halo(D, dc, rho, label):
    crossing = (dc >= D) & (label[:, None] != label)
    highest = np.where(crossing, (rho[:, None] + rho) / 2, 0).max(axis=1)
    border = np.array([highest[label == cluster].max() for cluster in range(label.max() + 1)])
    return rho < border[label]


def in_rows(weights):
    """Weights that average less than 1 are relative."""
    return weights / min(1, weights.mean())


def weighted_radius(D, weights, percent=2):
    w, upper = in_rows(weights), np.triu_indices(len(D))
    pairs = np.outer(w, w)
    np.fill_diagonal(pairs, w * np.maximum(w - 1, 0) / 2)
    order = np.argsort(D[upper])
    totals = np.cumsum(pairs[upper][order])
    rank = max(1, math.floor(totals[-1] * percent / 100 + 0.5))
    return D[upper][order][min(np.sum(totals <= rank - 0.5), len(order) - 1)] or D[D > 0].min()


def weighted_density(D, weights, dc, kernel="gaussian", n_neighbors=16):
    w = in_rows(weights)
    others = np.where(np.eye(len(D)), np.maximum(w - 1, 0), w)
    if kernel == "knn":
        nearest = np.argsort(D)[:, : n_neighbors + 1]
        filled = np.take_along_axis(others, nearest, 1).cumsum(axis=1).clip(max=n_neighbors)
        places = np.diff(filled, prepend=0)
        return filled[:, -1] / (places * np.take_along_axis(D, nearest, 1)).sum(axis=1)
    terms = dc > D if kernel == "cutoff" else np.exp(-((D / dc) ** 2))
    return (terms * others).sum(axis=1) * min(1, weights.mean())
