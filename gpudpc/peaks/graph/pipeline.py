"""The stages in order: from the distinct rows' neighbour lists to a tree of peaks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.indexing import inverse, take
from gpudpc.data.duplicates import Duplicates
from gpudpc.data.near_duplicates import near_duplicates, tight_groups
from gpudpc.neighbors import Neighbors
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.graph.collapse import WeightedRows
from gpudpc.peaks.graph.communities import Communities, find_communities
from gpudpc.peaks.graph.decision import decision_graph
from gpudpc.peaks.graph.density import NEAR
from gpudpc.peaks.graph.features import length_power
from gpudpc.peaks.graph.hierarchy import nested_levels
from gpudpc.peaks.graph.moves import renumbered
from gpudpc.peaks.graph.partitions import totals
from gpudpc.peaks.graph.tree import Tree

# In a structureless set, a row that stands for this many is a cluster of its own.
_MIN_DUPLICATES = 3
_FEW_ROWS = 30


@dataclass(frozen=True, eq=False)
class PeakTree:
    """Of the distinct rows."""

    rho: Floats
    delta: Floats
    parent: Ints
    leaves: Ints  # each row's
    peaks: Ints  # the densest row of each leaf, densest first
    merges: Ints  # as in `Tree`
    linkage: Floats
    counts: Ints  # of the offered levels, the chosen one first


def communities_of(
    space: Space, neighbors: Neighbors, weights: Floats, has_features: bool, has_density: bool
) -> Communities | None:
    """None if the rows are all alike. Without features, only the lists are read."""
    if len(space) == 1:
        return None
    power = length_power(space)
    indices, distances = map(space.backend.asarray, (neighbors.indices, neighbors.distances))
    rows = WeightedRows(space, indices, distances, weights, Duplicates.of(np.arange(len(space))))
    find = partial(
        find_communities, power=power, has_features=has_features, has_density=has_density
    )
    if not has_features:
        return find(rows, forced=None)
    if (first := near_duplicates(space, rows.indices, rows.distances, power)) is not None:
        if not first.any():
            return None
        rows = rows.collapsed(first)

    # Tight groups, and duplicates, are the clusters unless they show structure among themselves.
    if (first := tight_groups(rows.space, rows.indices, rows.distances, power)) is not None:
        groups = Duplicates.of(first, rows.weights)
        if len(groups.distinct) > max(_FEW_ROWS, len(first) / NEAR):
            found = find(rows.collapsed(first), forced=None)
            if found.chosen.any():
                return found
        grouped = np.flatnonzero(groups.weights[groups.inverse] > 1)
        return find(rows, forced=first[rows.nearest_among(grouped)])
    found = find(rows, forced=None)
    heavy = _standing_alone(found)
    return found if heavy is None else find(rows, forced=rows.nearest_among(heavy))


def _standing_alone(found: Communities) -> Ints | None:
    """The rows that are clusters by their duplicates alone, if most of the input is such."""
    weights = found.rows.weights
    heavy = np.flatnonzero(weights >= (_MIN_DUPLICATES if len(weights) > _FEW_ROWS else 2))
    if len(heavy) < 2 or 2 * weights[heavy].sum() <= weights.sum() or np.any(weights % 1):
        return None
    # Counts that vary smoothly are a histogram of rounded values, which is a density of its own.
    logs = np.log(weights / weights.min())
    indices = found.rows.indices
    nearest = logs[to_host(indices[:, : min(2, indices.shape[1])])].mean(axis=1)
    is_histogram = len(weights) > NEAR + 1 and np.std(logs - nearest) < 0.7 * np.std(logs)
    isolated = np.count_nonzero(np.bincount(found.chosen, found.contracted.sizes) == 1)
    return None if found.chosen.max() > isolated or is_histogram else heavy


def peak_tree(space: Space, found: Communities | None) -> PeakTree:
    if found is None:
        groups = Duplicates.of(np.zeros(len(space), np.int64))
        one, none = np.zeros(1, np.int64), np.empty((2, 0), np.int64)
        return _spread(
            space,
            groups,
            PeakTree(one + 1.0, one * 0.0, one - 1, one, one, none, np.empty((0, 4)), one + 1),
        )
    rows, graph = found.rows, found.graph
    delta, parent = decision_graph(rows.space, rows.indices, rows.distances, graph.rank)
    leaves, levels = nested_levels(found)
    # Leaves are numbered by their peaks, densest first.
    tops = scatter.minima(leaves, graph.rank, len(levels[0]))
    order = np.argsort(to_host(tops))
    leaves, count = renumbered(take(tops, leaves), len(graph))
    among, peaks = graph.contract(leaves, count), densest_rows(found, leaves, count)
    leaves = to_host(leaves).astype(np.int64)
    counts = [len(np.unique(level)) for level in levels]
    by_count = [levels[place][order] for place in np.argsort(counts)[::-1]]
    tree = Tree.of(
        among.adjacency(),
        among.sizes,
        totals(leaves, rows.weights),
        by_count,
        links_of(leaves, peaks, delta, parent),
    )
    offered = np.array([*dict.fromkeys(k for k in counts if k > 1 or k == counts[0])])
    rho = to_host(graph.density.rho)
    return _spread(
        space,
        rows.groups,
        PeakTree(rho, delta, parent, leaves, peaks, tree.merges, tree.linkage(), offered),
    )


def densest_rows(found: Communities, labels: Array, count: int) -> Ints:
    rank = found.graph.rank
    return to_host(take(inverse(rank), scatter.minima(labels, rank, count))).astype(np.int64)


def links_of(labels: Ints, peaks: Ints, delta: Floats, parent: Ints) -> Ints:
    """Each group's label and that of its peak's parent, the nearest pair first."""
    peaks = peaks[parent[peaks] >= 0]
    peaks = peaks[np.argsort(delta[peaks], kind="stable")]
    return labels[np.stack([peaks, parent[peaks]])]


def _spread(space: Space, groups: Duplicates, tree: PeakTree) -> PeakTree:
    """The tree of all the distinct rows. A near-duplicate follows the first of its group."""
    if len(groups.distinct) == len(space):
        return tree
    delta, parent = groups.spread_parents(tree.delta, tree.parent)
    others = np.flatnonzero(groups.first != np.arange(len(space)))
    delta[others] = space.geometry.distance(space.local().pair_values(others, parent[others]))
    delta[parent < 0] = delta.max()
    rho, leaves = tree.rho[groups.inverse], tree.leaves[groups.inverse]
    peaks = groups.distinct[tree.peaks]
    return PeakTree(rho, delta, parent, leaves, peaks, tree.merges, tree.linkage, tree.counts)
