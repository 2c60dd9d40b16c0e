"""Basins merged two groups at a time, the most strongly linked for their size first."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.backends.compiled import sequential


class Merges(NamedTuple):
    first: Ints  # a basin on each side, where the two sides are most strongly linked
    second: Ints
    weight: Floats  # of the links between the sides
    reach: Floats  # those links' weight × reach
    cost: Floats  # smaller volume² × larger volume / weight; a volume is the weight of all links

    def take(self, index: Ints | Bools) -> "Merges":
        fields: list[Any] = [field[index] for field in self]
        return Merges(*fields)


def agglomerate(totals: csr_array, volume: Floats, group: Ints) -> Merges:
    """Every merge that a link allows, cheapest first, but all within groups before any between."""
    size, starts = len(volume), totals.indptr.astype(np.int64)
    # Each basin's links as a chain of entries, so that two basins' chains can be joined at no cost.
    following = np.arange(1, totals.nnz + 1, dtype=np.int32)
    following[starts[1:] - 1] = -1
    source = np.repeat(np.arange(size, dtype=np.int32), np.diff(starts))
    links = (
        source,
        totals.indices.astype(np.int32),
        totals.data.real.copy(),
        totals.data.imag.copy(),
    )
    found = Merges(np.full(size, -1), np.full(size, -1), *np.zeros((3, size)))
    _follow_nearest(*links, following, starts[:-1].copy(), volume.copy(), group, *found)
    found = found.take(found.first >= 0)
    return found.take(np.lexsort((found.cost, group[found.first] != group[found.second])))


@sequential
def _follow_nearest(
    source: Any,
    target: Any,
    weight: Any,
    reach: Any,
    following: Any,
    head: Any,
    volume: Any,
    group: Any,
    merged_first: Any,
    merged_second: Any,
    merged_weight: Any,
    merged_reach: Any,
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

        # Leave one entry for each neighbouring group, and none for links inside this one.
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
                reach[kept] += reach[entry]
            elif other != node:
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
        nearest, least, outside, cost_back = -1, np.inf, True, 0.0
        entry = head[node]
        while entry >= 0:
            other = up[target[entry]]
            entry_to[other] = -1
            cost = min(volume[node], volume[other]) * (volume[node] * volume[other]) / weight[entry]
            leaves = group[other] != group[node]
            if leaves < outside or (leaves == outside and cost < least):
                nearest, least, outside = other, cost, leaves
            if entry == back:
                cost_back = cost
            entry = following[entry]
        if not in_chain[nearest]:
            chain[depth] = nearest
            depth += 1
            continue

        # The nearest is the one behind, or else is tied with it.
        merged_first[merges], merged_second[merges] = source[back], target[back]
        merged_weight[merges], merged_reach[merges] = weight[back], reach[back]
        merged_cost[merges] = cost_back
        merges += 1
        keeps, joins = min(node, behind), max(node, behind)
        following[tail[keeps]], tail[keeps] = head[joins], tail[joins]
        up[joins] = keeps
        volume[keeps] += volume[joins]
        in_chain[node] = in_chain[behind] = False
        depth -= 2
