"""Nodes merged two sets at a time, the most strongly joined for their size first."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.compiled import sequential


def agglomerate(adjacency: csr_array, sizes: Floats, group: Ints) -> Ints:
    """The merges within groups that edges allow, cheapest first: 2 × merges, a node on each side.

    A merge costs smaller size² × larger size / the weight between them, so small sets go first.
    """
    size = len(sizes)
    adjacency = adjacency + eye_array(size, format="csr")  # so that no node is without an entry
    adjacency.sort_indices()
    starts = adjacency.indptr.astype(np.int64)
    # Each node's edges as a chain of entries, so that two nodes' chains can be joined at no cost.
    following = np.arange(1, adjacency.nnz + 1, dtype=np.int32)
    following[starts[1:] - 1] = -1
    source = np.repeat(np.arange(size, dtype=np.int32), np.diff(starts))
    edges = (
        source,
        adjacency.indices.astype(np.int32),
        adjacency.data,
        following,
        starts[:-1].copy(),
    )
    (first, second), cost = np.full((2, size), -1), np.zeros(size)
    _follow_nearest(*edges, sizes.astype(np.float64), group.astype(np.int64), first, second, cost)
    made = np.flatnonzero(first >= 0)
    return np.stack([first, second])[:, made[np.argsort(cost[made], kind="stable")]]


@sequential
def _follow_nearest(
    source: Any,
    target: Any,
    weight: Any,
    following: Any,
    head: Any,
    volume: Any,
    group: Any,
    merged_first: Any,
    merged_second: Any,
    merged_cost: Any,
) -> None:
    """The nearest-neighbour chain algorithm. It is exact, as no merge makes another cheaper."""
    size = len(head)
    up = list(range(size))
    tail = [-1] * size
    entry_to = [-1] * size
    in_chain = [False] * size
    chain = [0] * size
    depth = merges = start = 0
    while depth or start < size:
        if not depth:
            if up[start] != start or head[start] < 0:
                start += 1
                continue
            chain[0], depth = start, 1
        node = chain[depth - 1]
        in_chain[node] = True

        # Leave one entry for each neighbouring set of the same group.
        entry, head[node], last = head[node], -1, -1
        while entry >= 0:
            other = target[entry]
            while up[other] != other:
                up[other] = up[up[other]]
                other = up[other]
            kept = entry_to[other]
            if kept >= 0:
                if weight[entry] > weight[kept]:
                    source[kept], target[kept] = source[entry], target[entry]
                weight[kept] += weight[entry]
            elif other != node and group[other] == group[node]:
                if last < 0:
                    head[node] = entry
                else:
                    following[last] = entry
                entry_to[other] = last = entry
            up[target[entry]] = other
            entry = following[entry]
        if last < 0:
            depth -= 1
            continue
        following[last], tail[node] = -1, last

        behind = chain[depth - 2] if depth > 1 else -1
        back = entry_to[behind] if depth > 1 else -1
        nearest, least, cost_back = -1, np.inf, 0.0
        entry = head[node]
        while entry >= 0:
            other = up[target[entry]]
            entry_to[other] = -1
            cost = min(volume[node], volume[other]) * (volume[node] * volume[other]) / weight[entry]
            if cost < least:
                nearest, least = other, cost
            if entry == back:
                cost_back = cost
            entry = following[entry]
        if not in_chain[nearest]:
            chain[depth] = nearest
            depth += 1
            continue

        # The nearest is the one behind, or else is tied with it.
        merged_first[merges], merged_second[merges] = source[back], target[back]
        merged_cost[merges] = cost_back
        merges += 1
        keeps, joins = min(node, behind), max(node, behind)
        following[tail[keeps]], tail[keeps] = head[joins], tail[joins]
        up[joins] = keeps
        volume[keeps] += volume[joins]
        in_chain[node] = in_chain[behind] = False
        depth -= 2
