"""The graph method, whole: found among the distinct rows, then spread to their duplicates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.data.duplicates import Duplicates
from gpudpc.data.near_duplicates import random_distances
from gpudpc.errors import InputError
from gpudpc.neighbors import Neighbors
from gpudpc.neighbors.given import measured
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.clusters import Choice, Description, Partition, Peaks, SpaceOpener
from gpudpc.peaks.graph import cutting, halo
from gpudpc.peaks.graph.communities import Communities
from gpudpc.peaks.graph.partitions import totals
from gpudpc.peaks.graph.pipeline import PeakTree, communities_of, peak_tree
from gpudpc.peaks.graph.strength import strength
from gpudpc.peaks.graph.tree import Tree
from gpudpc.peaks.order import densest_of_each


@dataclass(frozen=True, eq=False)
class GraphPeaks(Peaks):
    tree: PeakTree
    duplicates: Duplicates
    neighbors: Neighbors  # a model from a version 1 file has no distances
    farthest: Floats  # each distinct row's distance to its last neighbour
    unrelated: float | None  # the mean distance between two rows; None if the graph is not theirs
    has_density: bool  # whether the graph's distances are known

    @classmethod
    def fit(
        cls,
        distinct: Space,
        neighbors: Neighbors,
        duplicates: Duplicates,
        choice: Choice,
        has_features: bool = True,
        has_density: bool = True,
    ) -> tuple["GraphPeaks", Partition]:
        """`has_features` says that the graph is that of the rows, which may then be read too."""
        stage = distinct.monitor.stage
        with stage("link"):
            found = communities_of(
                distinct, neighbors, duplicates.weights, has_features, has_density
            )
            tree = peak_tree(distinct, found)
            unrelated = float(random_distances(distinct).mean()) if has_features else None
            farthest = to_host(neighbors.distances[:, -1:]).max(axis=1, initial=0)
            peaks = cls(tree, duplicates, neighbors, farthest, unrelated, has_density)
        with stage("cut"):
            return peaks, peaks._partition(choice, distinct, lambda: found)

    @cached_property
    def rho(self) -> Floats:  # type: ignore[override]
        return self.tree.rho[self.duplicates.inverse]

    @property
    def delta(self) -> Floats:  # type: ignore[override]
        return self._links[0]

    @property
    def parent(self) -> Ints:  # type: ignore[override]
        return self._links[1]

    def describe(self) -> Description:
        peaks = self.duplicates.distinct[self.tree.peaks]
        return Description("graph", linkage=self.tree.linkage.copy(), peaks=peaks)

    def cut(self, choice: Choice, space: SpaceOpener) -> Partition:
        if choice.has_rectangle:
            raise InputError(
                "rho_min and delta_min belong to the classic method; fit with method='classic' "
                "(--method classic), or cut the graph method's tree with n_clusters"
            )
        choice.check_count(len(self.duplicates.distinct))
        with space() as rows, rows.monitor.stage("cut"):
            return self._partition(choice, rows, partial(self._communities, rows))

    def halo(self, partition: Partition, space: SpaceOpener) -> Bools:
        assert partition.halo is not None
        return partition.halo

    def outlier_score(self, partition: Partition) -> Floats:
        radii = self._radii(partition.labels[self.duplicates.distinct])
        return (radii * np.median(self.tree.rho))[self.duplicates.inverse]

    def supported_counts(self, min_cluster_size: int | None, space: SpaceOpener) -> list[int]:
        return list(self._offered(min_cluster_size or 0))

    def neighbor_graph(self) -> tuple[Floats | None, NDArray[np.int32]]:
        indices, distances, inverse = (
            self.neighbors.indices,
            self.neighbors.distances,
            self.duplicates.inverse,
        )
        indices = self.duplicates.distinct.astype(np.int32)[to_host(indices)][inverse]
        return None if distances is None else to_host(distances)[inverse], indices

    def neighbor_radius(self, rows: Ints) -> Floats:
        return self.farthest[self.duplicates.inverse[rows]]

    def __getstate__(self) -> dict[str, Any]:
        """The lists stay on the fit's device, but a pickle must open without one."""
        lists = self.neighbors
        return {**vars(self), "neighbors": lists if lists.distances is None else lists.on_host()}

    @cached_property
    def _links(self) -> tuple[Floats, Ints]:
        return self.duplicates.spread_parents(self.tree.delta, self.tree.parent)

    def _offered(self, min_size: int) -> dict[int, Ints]:
        """Each offered level's labels of the leaves, by its count."""
        tree = Tree(self.tree.merges, totals(self.tree.leaves, self.duplicates.weights))
        cuts = (tree.cut(count, min_size) for count in self.tree.counts)
        return {len(np.unique(labels)): labels for labels in cuts}

    def _communities(self, rows: Space) -> Communities | None:
        distinct, lists = rows.select(self.duplicates.distinct), self.neighbors
        if lists.distances is None:
            lists = replace(lists, distances=measured(distinct, lists.indices))
        known = self.unrelated is not None, self.has_density
        return communities_of(distinct, lists, self.duplicates.weights, *known)

    def _radii(self, labels: Ints) -> Floats:
        return halo.radii(self.tree.rho, self.neighbors.distances, labels, self.duplicates.weights)

    def _partition(
        self, choice: Choice, space: Space, communities: Callable[[], Communities | None]
    ) -> Partition:
        return self.partition_of(*self._labels(choice, communities), choice, space)

    def partition_of(self, labels: Ints, centers: Ints, choice: Choice, space: Space) -> Partition:
        """These labels and centres of the distinct rows, with their strength and halo."""
        numbers, inverse = np.empty(labels.max() + 1, np.int64), self.duplicates.inverse
        numbers[labels[centers]] = np.arange(len(centers))
        labels = numbers[labels]
        radii = self._radii(labels)
        if choice.halo_share is None:
            limits = halo.limits(radii, labels, self.unrelated or np.inf)
            is_halo = (radii > limits[labels])[inverse]
        else:
            is_halo = halo.highest(radii[inverse], choice.halo_share)
        firmness = strength(space, self.neighbors.indices, labels, self.tree.rho)
        return Partition(
            labels[inverse], self.duplicates.distinct[centers], firmness[inverse], is_halo
        )

    def _labels(
        self, choice: Choice, communities: Callable[[], Communities | None]
    ) -> tuple[Ints, Ints]:
        """Each distinct row's label, and the centres in rising order."""
        tree, count, min_size = self.tree, choice.n_clusters, choice.min_cluster_size or 0
        if choice.centers is not None:
            centers = np.unique(self.duplicates.inverse[choice.centers])
            return cutting.around(tree, communities(), centers), centers
        levels = self._offered(min_size)
        levels.setdefault(1, np.zeros(len(tree.peaks), np.int64))
        if (level := levels.get(count or next(iter(levels)))) is not None:
            return level[tree.leaves], np.sort(tree.peaks[np.unique(level)])
        assert count is not None
        labels = cutting.at_count(tree, self.duplicates.weights, communities(), count, min_size)
        return labels, np.sort(densest_of_each(tree.rho, labels))
