"""The graph method, whole: peaks linked among the distinct rows, then spread to their copies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.data.duplicates import Duplicates
from gpudpc.errors import InputError
from gpudpc.neighbors import Neighbors
from gpudpc.pairs.space import Space
from gpudpc.peaks import graph
from gpudpc.peaks.clusters import Choice, Description, Partition, Peaks, SpaceOpener


@dataclass(frozen=True, eq=False)
class LinkedPeaks(Peaks):
    rho: Floats
    delta: Floats
    parent: Ints
    tree: graph.PeakTree
    copies: Duplicates
    farthest: Floats  # each distinct row's distance to its last neighbour

    @classmethod
    def of(cls, distinct: Space, neighbors: Neighbors, copies: Duplicates) -> "LinkedPeaks":
        with distinct.monitor.stage("link"):
            tree = graph.link_peaks(distinct, neighbors, copies.counts)
        delta, parent = copies.spread_links(tree.delta, tree.parent)
        rho = tree.rho[copies.inverse].astype(np.float64)
        return cls(rho, delta, parent, tree, copies, neighbors.distances.max(axis=1, initial=0))

    def describe(self) -> Description:
        peaks = self.copies.distinct[self.tree.peaks]
        return Description("graph", linkage=self.tree.linkage.copy(), peaks=peaks)

    def cut(self, choice: Choice, space: SpaceOpener) -> Partition:
        if choice.has_rectangle:
            raise InputError(
                "rho_min and delta_min belong to the classic method; "
                "cut the graph method's tree with n_clusters"
            )
        distinct, kind = self.copies.distinct, self.copies.inverse
        choice.check_count(len(distinct))
        centers = None if choice.centers is None else kind[choice.centers]
        with space() as rows, rows.monitor.stage("cut"):
            found = graph.cut(
                self.tree, rows.backend, choice.n_clusters, choice.min_cluster_size, centers
            )
        labels = found.labels[kind].astype(np.int64)
        return Partition(labels, distinct[found.centers], found.strength[kind], found.halo[kind])

    def halo(self, partition: Partition, space: SpaceOpener) -> Bools:
        assert partition.halo is not None
        return partition.halo

    def supported_counts(self, min_cluster_size: int | None, space: SpaceOpener) -> list[int]:
        return graph.supported_counts(self.tree, min_cluster_size)

    def neighbor_graph(self) -> tuple[Floats | None, NDArray[np.int32]]:
        distinct = self.copies.distinct.astype(np.int32)
        return None, distinct[self.tree.neighbors][self.copies.inverse]

    def reach(self, rows: Ints) -> Floats:
        return self.farthest[self.copies.inverse[rows]]
