"""A binary tree over small groups of rows, of which every offered level is a cut."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.compiled import sequential
from gpudpc.peaks.graph.agglomeration import agglomerate
from gpudpc.peaks.graph.forest import join
from gpudpc.peaks.graph.louvain import contracted
from gpudpc.peaks.graph.partitions import totals
from gpudpc.peaks.order import roots


@dataclass(frozen=True, eq=False)
class Tree:
    merges: Ints  # 2 × merges, in order: a leaf on each side, where the sides meet
    weights: Floats  # of the leaves

    @classmethod
    def of(
        cls,
        adjacency: csr_array,
        sizes: Ints | Floats,
        weights: Floats,
        levels: list[Ints],
        links: Ints,
    ) -> "Tree":
        """It passes through nested `levels` of the leaves, which come finest first.

        `links` are pairs of leaves, nearest first, for what no edge joins.
        """
        size = len(sizes)
        merges, firsts, sets = [np.empty((2, 0), np.int64)], np.arange(size), np.arange(size)
        for level in (*levels, np.zeros(size, np.int64)):
            by_edges = agglomerate(contracted(adjacency, sets), totals(sets, sizes), level[firsts])
            _, leaders, labels = np.unique(level, return_index=True, return_inverse=True)
            inside = links[:, level[links[0]] == level[links[1]]]
            pairs = np.c_[firsts[by_edges], inside, [firsts, leaders[labels[firsts]]]]
            merges.append(pairs[:, join(len(firsts), sets[pairs])[1][0] >= 0])
            firsts, sets = leaders, labels
        return cls(np.hstack(merges), weights)

    @classmethod
    def from_linkage(cls, linkage: Floats, weights: Floats) -> "Tree":
        sides = linkage[:, :2].T.astype(np.int64)
        first_leaf = roots(np.r_[np.full(len(weights), -1), sides[0]])
        return cls(first_leaf[sides], weights)

    def linkage(self) -> Floats:
        """In SciPy's form. A height is the log of the leaves over the clusters that remain."""
        leaves = len(self.weights)
        left, right, sizes = self._nodes(np.ones(leaves))
        heights = np.log(leaves / np.arange(leaves - 1, 0, -1))
        return np.column_stack([left, right, heights, sizes[leaves:]])

    def cut(self, count: int, min_size: float = 0, exactly: bool = False) -> Ints:
        """Each leaf's cluster, named by its lowest leaf. Clusters under `min_size` go on merging.

        That leaves fewer than `count`, unless `exactly` has earlier merges undone to make it up.
        """
        leaves = len(self.weights)
        undone = np.arange(leaves - 1)
        if min_size > self.weights.min():
            left, right, sizes = self._nodes(self.weights)
            undone = undone[np.minimum(sizes[left], sizes[right]) >= min_size]
        undone = undone[::-1][: count - 1] if exactly else undone[undone >= leaves - count]
        return join(leaves, np.delete(self.merges, undone, axis=1))[0]

    def _nodes(self, values: Floats) -> tuple[Ints, Ints, Floats]:
        """The two sides of each merge, numbered as SciPy does, and every node's total value."""
        left, right = join(len(values), self.merges)[1]
        totals = np.r_[values, np.zeros(len(left))]
        _number_nodes(left, right, np.arange(len(values)), totals)
        return left, right, totals


@sequential
def _number_nodes(kept: Any, ended: Any, node_of: Any, totals: Any) -> None:
    for merge in range(len(kept)):
        one, other, node = node_of[kept[merge]], node_of[ended[merge]], len(node_of) + merge
        node_of[kept[merge]], totals[node] = node, totals[one] + totals[other]
        kept[merge], ended[merge] = min(one, other), max(one, other)
