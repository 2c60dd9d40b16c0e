"""The links by which rows climb to denser rows."""

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.neighbors import Neighbors
from gpudpc.pairs.space import Space
from gpudpc.peaks.graph.links import link_blocks
from gpudpc.peaks.parents import nearest_denser

# How strongly a row is tied to its first and second neighbour: as 1 and 1/2.
_TIES = np.array([2, 1])


def climb(indices: NDArray[np.int32], rank: Ints) -> Ints:
    """The denser row that each row is most strongly tied to, in either direction; -1 for a peak."""
    size = len(rank)
    near = np.ascontiguousarray(indices[:, : len(_TIES)].T, dtype=np.int64)
    rows = np.arange(size)
    best = np.zeros(size, np.int64)
    for others, tie in zip(near, _TIES, strict=False):
        back = sum((listed[others] == rows) * t for listed, t in zip(near, _TIES, strict=False))
        theirs = rank[others]
        # One number orders a row's choices: the stronger tie, and then the denser row.
        choice = (tie + back + 1) * size - 1 - np.minimum(rank, theirs)
        np.maximum.at(best, np.where(theirs < rank, rows, others), choice)
    order = np.empty(size, np.int64)
    order[rank] = rows
    return np.where(best > 0, order[size - 1 - best % size], -1)


def decision_graph(space: Space, neighbors: Neighbors, rank: Ints) -> tuple[Floats, Ints]:
    """Delta and parent: the nearest denser neighbour, or else the nearest denser row with none."""
    xp, ranks = space.backend.xp, space.backend.asarray(rank.astype(np.int32))

    def first_denser(_: object, block: slice) -> Ints:
        listed = xp.astype(space.backend.asarray(neighbors.indices[block]), xp.int64)
        theirs = xp.reshape(xp.take(ranks, xp.reshape(listed, (-1,))), listed.shape)
        return to_host(xp.argmax(xp.astype(theirs < ranks[block][:, None], xp.int8), axis=1))

    blocks = link_blocks(neighbors.indices, space.tile_rows)
    place = np.arange(len(rank)), np.concatenate(list(space.threads.map(first_denser, blocks)))
    delta, parent = neighbors.distances[place].astype(float), neighbors.indices[place].astype(int)
    tops = np.flatnonzero(rank[parent] > rank)
    found = np.array([-1])
    if len(tops) > 1:
        delta[tops], found = nearest_denser(space.select(tops).local(), rank[tops])
    parent[tops] = np.where(found < 0, -1, tops[found])
    delta[parent < 0] = delta[parent >= 0].max()
    return delta, parent
