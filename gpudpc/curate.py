"""Curating a data set with a fitted model's neighbour graph: near-duplicates, and samples."""

from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.errors import InputError

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

__all__ = ["duplicates", "sample"]

_NEAR = 0.25  # of the usual length from a row to its last listed neighbour
_CHANCE = 0.01  # the share of rows that may have a neighbour within the threshold by chance
_SPREADING_NEIGHBORS = 10


def duplicates(model: "DensityPeaks", threshold: float | None = None) -> Ints:
    """For each training row, the first row of its group. Near-duplicates share a group.

    Rows within `threshold` of each other, in the model's metric, are near-duplicates. By default
    it is far below the usual distance between neighbours.
    """
    if threshold is not None and not (isinstance(threshold, Real) and threshold >= 0):
        raise InputError(f"threshold must be a distance of 0 or more; got {threshold!r}")
    distances, indices = _graph(model)
    if distances is None:
        raise InputError("this model's file has no distances between neighbours; fit it again")
    size, repeats = len(indices), _exact_duplicates(model)
    if threshold is None:
        threshold = _threshold(distances, 2 if model.metric == "cosine" else 1)
    rows, ranks = np.nonzero(distances <= threshold)
    ends = np.r_[rows, repeats], np.r_[indices[rows, ranks], to_host(model.parent_)[repeats]]
    edges = coo_array((np.ones(len(ends[0]), bool), ends), shape=(size, size))
    groups = connected_components(edges, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def sample(model: "DensityPeaks", n: int, *, random_state: int | None = 0) -> Ints:
    """`n` row numbers, rising: equally many from each cluster, as far as its size allows.

    Within a cluster, rows that are not one another's neighbours come first, and duplicates last.
    """
    indices, labels = _graph(model)[1][:, :_SPREADING_NEIGHBORS], to_host(model.assignment_)
    if not isinstance(n, Integral) or not 0 <= n <= len(labels):
        raise InputError(f"n must be a whole number from 0 to the {len(labels)} rows; got {n!r}")
    luck = np.random.default_rng(random_state).permutation(len(labels))
    # A row that is the luckiest for many steps around lies far from any other such row.
    steps, luckiest = np.zeros(len(labels), np.int64), luck
    others = np.where(labels[indices] == labels[:, None], indices, np.arange(len(labels))[:, None])
    for _ in range(int(np.log2(len(labels) / max(n, 1))) + 1):
        spread = np.minimum(luckiest, luckiest[others].min(axis=1, initial=len(labels)))
        np.minimum.at(spread, others, np.broadcast_to(luckiest[:, None], others.shape))
        steps, luckiest = steps + (spread == luck), spread
    steps[_exact_duplicates(model)] = -1
    order = np.lexsort((luck, -steps, labels))
    turns = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.lexsort((luck[order], turns))[:n]])


def _graph(model: "DensityPeaks") -> tuple[Floats | None, Ints]:
    if not hasattr(model, "neighbor_graph"):
        raise InputError("curating needs a full model, which knows its rows")
    graph = model.neighbor_graph(search=True)
    assert graph is not None
    return graph[0], graph[1].astype(np.int64)


def _exact_duplicates(model: "DensityPeaks") -> Ints:
    """The rows that equal their parent."""
    return np.flatnonzero((to_host(model.delta_) == 0) & (to_host(model.parent_) >= 0))


def _threshold(distances: Floats, power: int) -> float:
    """`power` is that of a length which the metric's distances are."""
    count = distances.shape[1]
    if count < 2:
        return 0.0
    last, middle = np.median(distances[:, [-1, count // 2 - 1]], axis=0)
    if middle == 0:
        return float(last * _NEAR**power)
    # In few dimensions, unrelated rows come close by chance. A ball's rows grow with its radius
    # as they do between the middle and the end of the lists.
    chance = (last / middle) ** (np.log(_CHANCE / count) / np.log(count / (count // 2)))
    return float(last * min(chance, _NEAR**power))
