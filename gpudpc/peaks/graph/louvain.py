"""Communities of the contracted graph, at each resolution from high to low (Blondel et al. 2008).

The objective is the share of edge weight inside clusters, less the resolution times the sum of
their squared shares of the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.compiled import sequential
from gpudpc.peaks.graph.moves import renumbered
from gpudpc.peaks.graph.partitions import totals

_STEP = 2**0.5
_MANY_CLUSTERS = 2000  # above this, steps are longer
_MIN_RESOLUTION = 1 / 16
_MAX_PASSES = 4
# Nodes far smaller than the clusters are joined for good, as moving them would change little.
_NODES_PER_CLUSTER = 64
_MIN_NODES, _MAX_NODES = 256, 8192


@dataclass(frozen=True, eq=False)
class Level:
    labels: Ints  # of the nodes
    count: int
    resolution: float
    coverage: float  # the share of edge weight inside its clusters


def contracted(adjacency: csr_array, labels: Ints) -> csr_array:
    size, count, labels = len(labels), labels.max() + 1, labels.astype(adjacency.indices.dtype)
    members = csc_array(
        (np.ones(size), labels, np.arange(size + 1, dtype=labels.dtype)), (count, size)
    )
    ends = csr_array(
        (adjacency.data, labels.take(adjacency.indices), adjacency.indptr), (size, count)
    )
    return members.tocsr() @ ends


def totals_inside(adjacency: csr_array, labels: Ints) -> Floats:
    """The diagonal of `contracted`, at less cost."""
    own = np.repeat(labels, np.diff(adjacency.indptr))
    inside = own == labels[adjacency.indices]
    return np.bincount(own, adjacency.data * inside, labels.max() + 1).astype(np.float64)


def levels_of(adjacency: csr_array, sizes: Ints, resolution: float) -> list[Level]:
    """The nodes themselves, and then each partition with fewer clusters than the one before."""
    whole = adjacency.sum()
    # In these units a gain is edge weight less resolution × volume × volume.
    volume = sizes * np.sqrt(whole) / sizes.sum()
    nodes: Ints = np.arange(len(sizes))
    labels = nodes
    levels = [Level(nodes, len(nodes), resolution, adjacency.trace() / whole)]
    among = adjacency
    while resolution > _MIN_RESOLUTION and among.nnz > among.shape[0]:
        resolution /= _STEP if among.shape[0] < _MANY_CLUSTERS else _STEP**4
        merged = _moved(among, totals(labels, volume), None, resolution)
        if merged.max() + 1 == len(merged):
            continue
        labels = _moved(adjacency, volume, merged[labels], resolution)
        among = contracted(adjacency, labels)
        if (count := among.shape[0]) < levels[-1].count:
            levels.append(Level(labels[nodes], count, resolution, among.trace() / whole))
        enough = max(min(_NODES_PER_CLUSTER * count, _MAX_NODES), 4 * count, _MIN_NODES)
        if len(volume) > 1.5 * enough:
            base = next(level for level in levels if level.count <= enough)
            step = np.empty(len(volume), np.int64)
            step[nodes] = base.labels
            cells, step = np.unique(step * count + labels, return_inverse=True)
            adjacency, volume = contracted(adjacency, step), totals(step, volume)
            nodes, labels = step[nodes], cells % count
    return levels


def _moved(adjacency: csr_array, volume: Floats, labels: Ints | None, resolution: float) -> Ints:
    size = len(volume)
    labels = np.arange(size) if labels is None else labels.astype(np.int64)
    edges = (
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.int32, copy=False),
        adjacency.data,
    )
    volume = volume * np.sqrt(resolution)
    _move_nodes(*edges, volume, labels, np.bincount(labels, volume, size), np.zeros(size))
    return renumbered(labels, size)[0]


@sequential
def _move_nodes(
    starts: Any, ends: Any, weights: Any, volume: Any, labels: Any, volumes: Any, tally: Any
) -> None:
    waiting = [True] * len(labels)
    for _ in range(_MAX_PASSES):
        for node in range(len(labels) - 1, -1, -1):
            if not waiting[node]:
                continue
            waiting[node], own = False, labels[node]
            for edge in range(starts[node], starts[node + 1]):
                if ends[edge] != node:
                    tally[labels[ends[edge]]] += weights[edge]
            best, most = own, tally[own] - volume[node] * (volumes[own] - volume[node])
            for edge in range(starts[node], starts[node + 1]):
                label = labels[ends[edge]]
                gain = tally[label] - volume[node] * volumes[label]
                if gain > most or (gain == most and best != own and label < best):
                    best, most = label, gain
                tally[label] = 0.0
            if best != own:
                labels[node] = best
                volumes[own] -= volume[node]
                volumes[best] += volume[node]
                for edge in range(starts[node], starts[node + 1]):
                    waiting[ends[edge]] |= labels[ends[edge]] != best
