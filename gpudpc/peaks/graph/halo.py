"""How far out each row lies, and which rows lie too far out to belong."""

import numpy as np

from gpudpc.backends.arrays import Array, Bools, Floats, Ints, to_host
from gpudpc.backends.indexing import take
from gpudpc.peaks.graph.density import NEAR

_SIGMAS = 2.5
_MIN_RATIO = 1.5  # to its cluster's usual radius, under which no row stands out


def radii(rho: Floats, distances: Array | None, labels: Ints, weights: Floats) -> Floats:
    """Each row's mean distance to its near neighbours, of which a small cluster has fewer."""
    found, others = 1 / rho, np.bincount(labels)[labels] - 1
    rows = np.flatnonzero((others < NEAR) & (np.bincount(labels, weights)[labels] > 1))
    if len(rows) and distances is not None:
        listed = to_host(take(distances, rows))[:, :NEAR]
        inside = np.arange(listed.shape[1]) < others[rows, None]
        found[rows] = np.sum(listed * inside, axis=1) / np.maximum(inside.sum(axis=1), 1)
    return found


def limits(radii: Floats, labels: Ints, unrelated: float) -> Floats:
    """For each cluster, the radius past which a row is halo.

    That is where it stands out from its cluster, or else halfway from a well-placed row's radius
    to the distance between `unrelated` rows: off-topic rows can make a cluster of their own.
    """
    logs, kept = np.log(np.maximum(radii, 1e-300)), np.ones(len(radii))
    for _ in range(3):  # outliers are left out of the mean and spread that they are judged by
        sizes = np.bincount(labels, kept)
        mean = np.bincount(labels, logs * kept) / sizes
        spread = np.sqrt(np.bincount(labels, (logs - mean[labels]) ** 2 * kept) / sizes)
        limit = mean + np.maximum(_SIGMAS * spread, np.log(_MIN_RATIO))
        kept = (logs <= limit[labels]).astype(np.float64)
    well_placed, floor = np.quantile(radii, [0.25, 0.7])
    return np.minimum(np.exp(limit), max((well_placed + unrelated) / 2, floor))


def highest(scores: Floats, share: float) -> Bools:
    """This share of the rows, by falling score. Rows that tie stay together."""
    count = round(share * len(scores))
    return scores > np.sort(scores)[-count - 1] if count < len(scores) else np.ones(count, bool)
