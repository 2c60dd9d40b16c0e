"""The decision graph, from the neighbour lists."""

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.graph.generic import gather
from gpudpc.backends.indexing import take
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.graph.blocks import by_blocks
from gpudpc.peaks.parents import nearest_denser


def decision_graph(
    space: Space, indices: Array, distances: Array, rank: Array
) -> tuple[Floats, Ints]:
    """Delta and parent: the nearest denser neighbour, or else the nearest denser row with none."""
    xp = space.backend.xp

    def first_denser(block: slice) -> tuple[Array, ...]:
        denser = gather(rank, indices[block, :], space.backend) < rank[block][:, None]
        place = xp.argmax(xp.astype(denser, xp.int8), axis=1, keepdims=True)
        found, delta, parent = (
            xp.take_along_axis(part, place, axis=1)[:, 0]
            for part in (denser, distances[block, :], indices[block, :])
        )
        return delta, xp.where(found, parent, -1)

    delta, parent = map(to_host, by_blocks(space, indices.shape, first_denser))
    delta, parent = delta.astype(np.float64), parent.astype(np.int64)
    tops = np.flatnonzero(parent < 0)
    if len(tops) > 1:
        ranks = to_host(take(rank, tops))
        gaps, found = nearest_denser(space.select(tops).local(), ranks)
        # In a graph with no rows, other peaks are infinitely far.
        known = np.isfinite(gaps)
        delta[tops] = np.where(known, gaps, 2 * max(delta.max(), gaps[known].max(initial=0)))
        parent[tops] = np.where(known & (found >= 0), tops[found], tops[ranks.argmin()])
        parent[tops[ranks.argmin()]] = -1
    delta[parent < 0] = delta[parent >= 0].max()
    return delta, parent
