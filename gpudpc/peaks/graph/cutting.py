"""Clusters at a count that is not an offered level, or around given centres."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.errors import InputError
from gpudpc.peaks.gamma import by_gamma
from gpudpc.peaks.graph.communities import Communities
from gpudpc.peaks.graph.forest import join
from gpudpc.peaks.graph.hierarchy import refined
from gpudpc.peaks.graph.louvain import contracted, totals_inside
from gpudpc.peaks.graph.partitions import majority, meet, overlaps, totals
from gpudpc.peaks.graph.pipeline import PeakTree, densest_rows, links_of
from gpudpc.peaks.graph.tree import Tree
from gpudpc.peaks.order import density_order, roots

# A candidate starts from a level with this many times the clusters asked for.
_BY_EDGES = 1.5
_BY_CENTROIDS = 2
_MIN_SAMPLED = 10  # rows for each centre of k-means
_MAX_CENTROIDS = 4000  # linking them takes quadratic time and memory


def at_count(
    peaks: PeakTree, weights: Floats, found: Communities | None, count: int, min_size: float
) -> Ints:
    """Each distinct row's label: the best of a few partitions into `count`, refined."""

    def is_valid(labels: Ints) -> bool:
        sizes = np.bincount(labels, weights)
        return len(sizes) == count and bool(sizes.min() >= min_size)

    if found is not None and count > found.levels[0].count:
        found = None
    numbered = (meet(labels) for labels in _candidates(peaks, weights, found, count, min_size))
    if not (candidates := list(filter(is_valid, numbered))):
        raise InputError(
            f"found no way to make {count} clusters of at least {min_size:g} rows each from these "
            f"{weights.sum():g}; lower n_clusters or min_cluster_size"
        )
    if found is None:
        return candidates[0]
    firsts = found.rows.groups.distinct
    best = max(candidates, key=partial(_score, found)) if len(candidates) > 1 else candidates[0]
    # Where the graph shows no valley to follow, centroids alone place the borders.
    is_flat = (
        not found.by_persistence and int(found.chosen.max()) == int(found.parts.max()) < count - 1
    )
    if is_flat and not found.chosen.any():
        best = next(filter(is_valid, _by_kmeans(found, count)), best)
    on_device = found.graph.space.backend.asarray(best[firsts])
    labels = _refined(found, best, firsts[densest_rows(found, on_device, count)], is_flat)
    return labels if is_valid(labels) else best


def _candidates(
    peaks: PeakTree, weights: Floats, found: Communities | None, count: int, min_size: float
) -> Iterator[Ints]:
    if count <= len(peaks.peaks):
        tree = Tree(peaks.merges, totals(peaks.leaves, weights))
        yield tree.cut(count, min_size, exactly=True)[peaks.leaves]
        if found is None or found.by_persistence or found.is_forced:
            return
    if found is None:
        yield around(peaks, None, _centers_past_leaves(peaks, count))
        return
    yield _merged_by_edges(peaks, found, count, min_size)
    level = found.level_with(_BY_CENTROIDS * count)
    if found.graph.features is not None and level.count <= _MAX_CENTROIDS:
        yield _merged_by_centroids(found, level.labels, count, min_size)


def _merged_by_centroids(found: Communities, on_nodes: Ints, count: int, min_size: float) -> Ints:
    """Average linkage. Size plays no part in it, so it suits classes of very unequal size."""
    labels = to_host(found.on_rows(on_nodes))
    merges = linkage(found.criterion.means(on_nodes)[:, :-1], "average")
    tree = Tree.from_linkage(merges, totals(labels, found.rows.weights))
    return tree.cut(count, min_size, exactly=True)[labels][found.rows.groups.inverse]


def _by_kmeans(found: Communities, count: int) -> Iterator[Ints]:
    """Each node goes to the nearest centre of a sample's k-means, if that has rows enough."""
    from sklearn.cluster import KMeans

    sample = found.criterion.sample
    if sample is not None and len(np.unique(sample, axis=0)) >= _MIN_SAMPLED * count:
        means = found.criterion.means(found.levels[0].labels)[:, :-1]
        labels = KMeans(count, n_init=4, random_state=0).fit(sample).predict(means)
        yield to_host(found.on_rows(labels))[found.rows.groups.inverse].astype(np.int64)


def _on_nodes(found: Communities, labels: Ints) -> Ints:
    return meet(majority(*overlaps(to_host(found.nodes), labels[found.rows.groups.distinct])))


def _score(found: Communities, labels: Ints) -> float:
    of_nodes = _on_nodes(found, labels)
    coverage = totals_inside(found.adjacency, of_nodes).sum() / found.adjacency.sum()
    return found.criterion.score_at_count(of_nodes, coverage)


def around(peaks: PeakTree, found: Communities | None, centers: Ints) -> Ints:
    """Each distinct row's label, when no merge may bring two of the centres together."""
    leaves, size = peaks.leaves, len(peaks.peaks)
    sets = join(size, peaks.merges, np.bincount(leaves[centers], minlength=size).clip(0, 1))[0]
    by_density = centers[density_order(peaks.rho[centers])]
    leader = np.empty(size, np.int64)
    leader[sets[leaves[by_density[::-1]]]] = by_density[::-1]
    # Rows follow their parents inside a leaf, so that several centres can share one.
    inside = (leaves[peaks.parent] == leaves) & (peaks.parent >= 0)
    up = np.where(inside, peaks.parent, leader[sets[leaves]])
    up[centers] = -1
    labels = np.asarray(np.searchsorted(centers, roots(up)), np.int64)
    if found is None or not np.isin(centers, found.rows.groups.distinct).all():
        return labels
    return _refined(found, labels, centers)


def _merged_by_edges(peaks: PeakTree, found: Communities, count: int, min_size: float) -> Ints:
    level = found.level_with(_BY_EDGES * count)
    groups, sizes = found.rows.groups, found.contracted.sizes
    on_nodes = meet(level.labels, found.parts)
    on_rows = found.on_rows(on_nodes)
    labels = to_host(on_rows)[groups.inverse]
    tops = groups.distinct[densest_rows(found, on_rows, int(on_nodes.max()) + 1)]
    tree = Tree.of(
        contracted(found.adjacency, on_nodes),
        totals(on_nodes, sizes),
        totals(labels[groups.distinct], found.rows.weights),
        [majority(on_nodes, found.parts, sizes)],
        links_of(labels, tops, peaks.delta, peaks.parent),
    )
    return tree.cut(count, min_size, exactly=True)[labels]


def _centers_past_leaves(peaks: PeakTree, count: int) -> Ints:
    """The leaves' peaks, and then the other rows with the largest rho × delta."""
    ranked = by_gamma(peaks.rho, peaks.delta, count)
    return np.sort(np.r_[peaks.peaks, ranked[~np.isin(ranked, peaks.peaks)]][:count])


def _refined(found: Communities, labels: Ints, held: Ints, by_centroids: bool = False) -> Ints:
    """After local moves, which the `held` rows do not make. No row crosses a gap."""
    backend, groups = found.graph.space.backend, found.rows.groups
    own = labels[groups.distinct]
    # Labels that share a part may trade rows.
    named, parts, _ = overlaps(own, found.parts[to_host(found.nodes)])
    sets = join(len(held) + int(parts.max()) + 1, np.stack([named, len(held) + parts]))[0]
    is_held = backend.asarray(np.isin(groups.distinct, held))
    moved = refined(found, backend.asarray(own), sets[: len(held)], is_held, by_centroids)
    return to_host(moved).astype(np.int64)[groups.inverse]
