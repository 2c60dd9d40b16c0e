"""Every row placed on a plane from the neighbour graph, so that clusters become islands.

The graph of the clusters is laid out first, and each row starts from its cluster's place.
A large graph is contracted to landmarks beforehand.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.plot.tsne import Positions, tsne

MAX_NODES = 50_000  # more distinct rows are contracted
LANDMARKS = 15_000
_NEIGHBORS = 10
_CONTRACTED_ROWS = 200_000  # whose edges are counted
_STEPS = 200
_MAX_FIRST_ATTRACTION = 2000
_MAX_LAST_ATTRACTION = 500


def graph_layout(neighbors: NDArray[Any], labels: Ints, originals: Ints) -> Floats:
    """Positions for rows with these neighbours, nearest first, and these clusters.

    `originals` is the first row that equals each row. Duplicates lie on one spot.
    """
    rng = np.random.default_rng(0)
    is_original = originals == np.arange(len(originals))
    node = (np.cumsum(is_original) - 1)[originals]
    if not node.any():
        return np.zeros((len(node), 2))
    neighbors = neighbors[:, :_NEIGHBORS]
    if not is_original.all():
        neighbors, labels = node[neighbors[is_original]], labels[is_original]
    layout = _direct if len(labels) <= MAX_NODES else _through_landmarks
    z = layout(neighbors, labels, rng)[node]
    return np.column_stack([z.real, z.imag]).astype(np.float64)


def _direct(neighbors: Ints, labels: Ints, rng: np.random.Generator) -> Positions:
    names, cluster = np.unique(labels, return_inverse=True)
    alone, start = np.arange(len(names)), _noise(len(names), rng)
    places = tsne(_contracted(neighbors, cluster, rng), alone, start, np.geomspace(20, 2, 60))
    places -= places.mean()
    places *= 0.1 * len(labels) ** 0.5 / (places.std() or 1)
    # Large clusters need more attraction to part, and one of m rows shrinks to a point near m - 1.
    last = np.clip(0.4 * (len(labels) / len(names) - 1), 0.5, _MAX_LAST_ATTRACTION)
    attractions = np.geomspace(min(10 * last, _MAX_FIRST_ATTRACTION), last, _STEPS)
    z = tsne(neighbors, cluster, places[cluster] + _noise(len(labels), rng), attractions)
    return z + 0.01 * _noise(len(z), rng)  # so that zooming parts the rows of such a point


def _through_landmarks(neighbors: Ints, labels: Ints, rng: np.random.Generator) -> Positions:
    """Lay out the landmarks, and scatter each one's rows about it."""
    landmarks, group = np.unique(_landmark_of(neighbors, labels, rng), return_inverse=True)
    z = _direct(_contracted(neighbors, group, rng), labels[landmarks], rng)
    xy = np.column_stack([z.real, z.imag])
    spacing = np.median(KDTree(xy).query(xy, [min(4, len(xy))])[0]).item()
    return z[group] + min(spacing, 0.5) * _noise(len(group), rng)


def _landmark_of(neighbors: Ints, labels: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a landmark of its own cluster that is few edges away."""
    count = len(labels)
    landmark = np.full(count, -1)
    chosen = rng.choice(count, LANDMARKS, replace=False)
    landmark[chosen] = chosen
    while len(waiting := np.flatnonzero(landmark < 0)):
        left = waiting
        for column in neighbors.T:
            near = column[left]
            found = landmark[near]
            joins = (found >= 0) & (labels[near] == labels[left])
            landmark[left[joins]] = found[joins]
            left = left[~joins]
        if len(left) == len(waiting):
            # No path leads from these to a landmark, so their clusters get a new one.
            _, first, cluster = np.unique(labels[left], return_index=True, return_inverse=True)
            landmark[left] = left[first][cluster]
    return landmark


def _contracted(neighbors: Ints, group: Ints, rng: np.random.Generator) -> Ints:
    """For each group of rows, the groups that it shares most edges with; short lists name it."""
    count = int(group.max()) + 1
    rows = np.empty(count, np.int64)
    rows[group] = np.arange(len(group))  # one of each, so that no group is left without edges
    rows = np.union1d(
        rows, rng.choice(len(group), min(len(group), _CONTRACTED_ROWS), replace=False)
    )
    source, target = group[rows].repeat(neighbors.shape[1]), group[neighbors[rows].ravel()]
    leaves = source != target
    pairs = source[leaves], target[leaves]
    shared = sparse.csr_array((np.ones(leaves.sum()), pairs), (count, count)).tocoo()
    # The fraction breaks ties, which would otherwise favour the first groups.
    order = np.argsort(shared.row + 1 / (2 + shared.data + rng.random(shared.nnz)))
    rank = np.arange(shared.nnz) - np.searchsorted(shared.row, shared.row)
    kept = rank < _NEIGHBORS
    lists = np.arange(count)[:, None].repeat(_NEIGHBORS, axis=1)
    lists[shared.row[kept], rank[kept]] = shared.col[order[kept]]
    return lists


def _noise(count: int, rng: np.random.Generator) -> Positions:
    return 0.5 * rng.standard_normal(2 * count, np.float32).view(np.complex64)
