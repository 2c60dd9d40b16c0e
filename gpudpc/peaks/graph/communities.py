"""From neighbour lists to communities at every resolution, and the one level that is chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.indexing import inverse, take
from gpudpc.peaks.graph import gaps
from gpudpc.peaks.graph.collapse import WeightedRows
from gpudpc.peaks.graph.criterion import Criterion
from gpudpc.peaks.graph.density import knn_density
from gpudpc.peaks.graph.edges import Contracted, Graph, edge_weights
from gpudpc.peaks.graph.features import principal_components
from gpudpc.peaks.graph.forest import join
from gpudpc.peaks.graph.louvain import Level, levels_of
from gpudpc.peaks.graph.moves import move, renumbered
from gpudpc.peaks.graph.partitions import majority, meet, totals
from gpudpc.peaks.graph.persistence import merge_by_persistence
from gpudpc.peaks.graph.valleys import Valleys
from gpudpc.peaks.order import density_order, roots

# Under this intrinsic dimension, kNN density is sharp enough to show each cluster's peak.
_FEW_DIMENSIONS = 3.3
_FEW_ROWS = 150
_ROOMY_DIMENSIONS = 4.5
_MIN_VALLEY_DIMENSION = 1.3  # clusters smaller than the lists only make the dimension seem low
_NODE_ROWS = 120  # a node this large would pay as much as all its edges could gain
_NODE_ROUNDS = 4
_MANY_ROWS = 5000  # above this, rows start in the basins of density peaks, which is far quicker
_CLIMB = 2  # the neighbours that a row may climb to
_MIN_CLUSTER_ROWS = 20  # the same, for a cluster at the highest resolution
_SHARPNESS = 60  # levels within about the inverse of this of the best score share in the choice
_SAME_COUNT = 0.03  # among counts this near the mean, in logs, the score decides


@dataclass(frozen=True, eq=False)
class Communities:
    """Rows are gathered into small nodes on the device, and the host works on those."""

    rows: WeightedRows
    graph: Graph
    nodes: Array  # each row's
    contracted: Contracted
    parts: Ints  # each node's; no cluster of the chosen level spans two
    has_density: bool
    is_forced: bool  # whether the parts are known to be the clusters

    @cached_property
    def criterion(self) -> Criterion:
        return Criterion.of(self.graph, self.nodes, self.contracted.sizes)

    @cached_property
    def adjacency(self) -> csr_array:
        sums = self.criterion.sums
        return self.contracted.adjacency(
            None if sums is None or self.by_persistence else sums[:, :-1]
        )

    @cached_property
    def levels(self) -> list[Level]:
        resolution = max(len(self.graph) / _MIN_CLUSTER_ROWS, 8)
        return levels_of(self.adjacency, self.contracted.sizes, resolution)

    @cached_property
    def scores(self) -> Floats:
        return np.array(
            [self.criterion.score(level.labels, level.coverage) for level in self.levels]
        )

    @property
    def by_persistence(self) -> bool:
        return self.has_density and self.graph.density.dimension < _FEW_DIMENSIONS

    @cached_property
    def chosen(self) -> Ints:
        """Each node's cluster, numbered from 0."""
        if self.is_forced:
            return self.parts
        if self.by_persistence:
            labels = merge_by_persistence(self.graph, self.nodes, self.contracted, self.parts)
            labels = meet(labels, self.parts)
            # Too few rows show no significant peak, but may still show a deep valley.
            if labels.any() or not len(self.graph) == len(self.rows.groups.inverse) <= _FEW_ROWS:
                return labels
        # A mean over the best levels is steadier than the single best.
        sizes = np.log([level.count for level in self.levels])
        odds = np.exp(_SHARPNESS * (self.scores - self.scores.max()))
        offsets = np.abs(sizes - np.average(sizes, weights=odds))
        best = int(np.lexsort((-odds, np.maximum(offsets, _SAME_COUNT)))[0])
        labels = meet(self.levels[best].labels, self.parts)
        return self._merged_where_flat(labels, best) if self.has_density else labels

    def _merged_where_flat(self, labels: Ints, place: int) -> Ints:
        """Clusters of this level merge inside any coarser group whose borders are no valleys."""
        valleys, sizes, edges = self.valleys.between(labels), self.contracted.sizes, []
        wholes, width = (np.zeros_like(labels), self.parts), self.graph.indices.shape[1]
        coarser = [level.labels for level in self.levels[:place:-2]]
        for step, level in enumerate((*wholes, *coarser)):
            groups = meet(majority(labels, level, sizes))
            lists = totals(groups[labels], sizes) / np.bincount(groups) / width
            # Lists that are longer than the clusters understate the dimension.
            are_small = (lists < 1) & (step >= len(wholes))
            dimension = np.where(are_small, self.graph.density.dimension, self.valley_dimension)
            leaders = np.unique(groups, return_index=True)[1][groups]
            flat = np.flatnonzero(valleys.are_flat(groups, dimension, lists)[groups])
            edges.append(np.stack([flat, leaders[flat]]))
        merged = join(int(labels.max()) + 1, np.hstack(edges))[0]
        return meet(merged[labels], self.parts)

    @cached_property
    def valleys(self) -> Valleys:
        return Valleys.of(self.contracted)

    @property
    def valley_dimension(self) -> float:
        """What turns a valley's depth in log length into one in log density."""
        density = self.graph.density
        dimension = density.wide_dimension
        if dimension < _ROOMY_DIMENSIONS:
            # With fewer ways round them, chance valleys are deeper.
            dimension *= dimension / _ROOMY_DIMENSIONS / density.thinning
        return dimension if self.by_persistence else max(dimension, _MIN_VALLEY_DIMENSION)

    def level_with(self, count: float) -> Level:
        """The coarsest level with at least this many clusters, or else the nodes."""
        return [self.levels[0], *(level for level in self.levels if level.count >= count)][-1]

    def has_valleys(self, labels: Ints) -> bool:
        """Whether the borders that these labels draw inside the chosen clusters are valleys."""
        if not self.has_density:
            return True
        pieces = meet(labels, self.chosen)
        return self.valleys.between(pieces).are_deep(
            majority(pieces, self.chosen, self.contracted.sizes), self.valley_dimension
        )

    def resolution_at(self, count: int) -> float:
        """The resolution that gives about this many clusters."""
        return min(self.levels, key=lambda level: abs(np.log(level.count / count))).resolution

    def on_rows(self, labels: Ints) -> Array:
        """Each row's label, on the device, from its node's."""
        return take(self.graph.space.backend.asarray(labels.astype(np.int32)), self.nodes)


def find_communities(
    rows: WeightedRows, power: float, has_features: bool, has_density: bool, forced: Ints | None
) -> Communities:
    """`forced` gives each row its cluster, where that is known already."""
    space, size = rows.space, len(rows.weights)
    backend = space.backend
    density = knn_density(space, rows.indices, rows.distances, rows.weights, power)
    order = density_order(density.rho)
    rank = inverse(backend.xp.astype(order, backend.xp.int32))
    graph = Graph(space, density, rank, rows.indices, edge_weights(space, rows.indices))
    if has_features:
        unit_length = density.wide_dimension >= _FEW_DIMENSIONS
        graph = replace(graph, features=principal_components(space, power, unit_length))

    # Labels are ranks, so that nodes come out densest first.
    isolated = gaps.isolated_rows(graph, rows.weights) if has_density else np.empty(0, np.int64)
    if forced is None:
        parents = np.zeros(size, np.int64)
        parents[to_host(take(rank, isolated))] = 1 + np.arange(len(isolated))
    else:
        parents = forced[to_host(order)]
    start, rounds = rank, _NODE_ROUNDS
    if size > _MANY_ROWS:
        start, rounds = _basins(graph, backend.asarray(parents)), _NODE_ROUNDS // 2
    nodes = move(graph, start, parents, max(size / _NODE_ROWS, 1), rounds, evidence=0)
    nodes, count = renumbered(nodes, size)
    among = graph.contract(nodes, count)
    parts = np.zeros(count, np.int64)
    if forced is not None:
        parts[to_host(nodes)] = forced
    elif has_density:
        parts = gaps.components(graph, nodes, among, to_host(take(nodes, isolated)))
    return Communities(rows, graph, nodes, among, meet(parts), has_density, forced is not None)


def _basins(graph: Graph, parents: Array) -> Array:
    """The rank of the peak that each row climbs to, among the ranks of its own parent."""
    backend, rank = graph.space.backend, graph.rank
    xp, own = backend.xp, take(parents, graph.rank)
    up = xp.full_like(rank, -1)
    for place in reversed(range(min(_CLIMB, graph.indices.shape[1]))):
        other = graph.indices[:, place]
        up = xp.where((take(rank, other) < rank) & (take(own, other) == own), other, up)
    return take(rank, roots(up))
