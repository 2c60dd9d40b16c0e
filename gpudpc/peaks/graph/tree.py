"""From neighbour lists to a tree of peaks that can be cut at any count."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.neighbors import Neighbors, find_neighbors
from gpudpc.pairs.space import Space
from gpudpc.peaks.graph.basins import climb, decision_graph
from gpudpc.peaks.graph.forest import join
from gpudpc.peaks.graph.levels import Levels
from gpudpc.peaks.graph.links import Borders, weigh
from gpudpc.peaks.graph.merges import Merges, agglomerate
from gpudpc.peaks.graph.summits import regroup
from gpudpc.peaks.graph.terrain import NEAR, Terrain, survey
from gpudpc.peaks.graph.twins import first_twins
from gpudpc.peaks.order import density_rank, roots

DEFAULT_MIN_SIZE = 3


@dataclass(frozen=True, eq=False)
class PeakTree:
    rho: Floats
    delta: Floats
    parent: Ints
    copies: Ints  # how many rows of the input each row stands for
    uphill: Ints  # the next row on the way to its peak; -1 at a peak
    peaks: Ints  # the row of each leaf, densest first
    linkage: Floats  # in SciPy's form, with strictly rising heights
    bridges: Ints  # 2 × merges: a leaf on each side, where the sides are most strongly linked
    counts: Ints  # those that the data supports, best first, whatever the clusters' sizes
    neighbors: NDArray[np.int32]
    votes: NDArray[np.int16]  # how much each of those neighbours' labels counts


def link_peaks(space: Space, neighbors: Neighbors, copies: Ints) -> PeakTree:
    """The tree of distinct rows, each of which stands for `copies` rows of the input."""
    # Cosine distance is half a squared length.
    power = 0.5 if getattr(space.geometry, "metric", None) == "cosine" else 1.0
    first = first_twins(neighbors, power)
    if first is None:
        return _link(space, neighbors, copies, power)

    # Near copies would fill the lists and pass for peaks, so one row stands for each set of them.
    kept, kind = np.unique(first, return_inverse=True)
    fewer, count, exact = space.select(kept), neighbors.indices.shape[1], neighbors.recall == 1
    lists = find_neighbors(fewer, count, exact, np.random.default_rng(0)).on_host()
    tree = _link(fewer, lists, np.bincount(kind, copies).astype(np.int64), power)
    rows = np.arange(len(first))
    is_kept = first == rows
    parent, uphill = (
        np.where(is_kept, np.where(up < 0, -1, kept[up])[kind], first)
        for up in (tree.parent, tree.uphill)
    )
    delta = tree.delta[kind]
    delta[~is_kept] = space.geometry.distance(space.pair_values(rows[~is_kept], first[~is_kept]))
    return replace(
        tree,
        rho=tree.rho[kind],
        delta=delta,
        parent=parent,
        copies=copies,
        uphill=uphill,
        peaks=kept[tree.peaks],
        neighbors=kept.astype(np.int32)[tree.neighbors[kind]],
        votes=tree.votes[kind],
    )


def _link(space: Space, neighbors: Neighbors, copies: Ints, power: float) -> PeakTree:
    if len(space) == 1:
        return _single_row(copies)
    terrain = survey(neighbors.distances, power)
    rank = to_host(density_rank(space.backend.asarray(terrain.rho)))
    delta, parent = decision_graph(space, neighbors, rank)

    # A handful of values, each many times over, has no density but the piles themselves.
    are_piles = len(space) <= NEAR and copies.min() >= DEFAULT_MIN_SIZE
    uphill = np.full(len(space), -1) if are_piles else climb(neighbors.indices, rank)
    peaks = np.flatnonzero(uphill < 0)
    peaks = peaks[np.argsort(rank[peaks])]
    basin = basin_of(uphill, peaks)
    votes, borders = weigh(space, neighbors, terrain, basin, len(peaks))

    # Parents span the rows, so they can join whatever the links leave apart.
    leaving = np.flatnonzero((parent >= 0) & (basin[parent] != basin))
    leaving = leaving[np.argsort(delta[leaving], kind="stable")]
    levels, made = _arrange(borders, basin[[leaving, parent[leaving]]], basin, terrain)
    return PeakTree(
        terrain.rho,
        delta,
        parent,
        copies,
        uphill,
        peaks,
        _linkage(levels),
        np.stack([levels.merges.first, levels.merges.second]),
        levels.counts(0 if are_piles else made, terrain),
        neighbors.indices,
        votes,
    )


def basin_of(uphill: Ints, peaks: Ints) -> Ints:
    """The leaf that each row climbs to."""
    leaf = np.empty(len(uphill), np.int64)
    leaf[peaks] = np.arange(len(peaks))
    return leaf[roots(uphill)]


def _arrange(borders: Borders, gaps: Ints, basin: Ints, terrain: Terrain) -> tuple[Levels, int]:
    """The merges in their final order, and how many of them make the best partition."""
    size = len(borders.volume)

    def grow(group: Ints) -> Levels:
        merges = _spanning(agglomerate(borders.totals, borders.volume, group), gaps, size)
        return Levels.of(merges, borders, terrain)

    levels = grow(np.zeros(size, np.int64))
    made = levels.best()
    if terrain.resolves(size - made):
        group = regroup(levels.groups(np.arange(size - 1) < made), basin, borders, terrain)
    else:
        group = levels.groups(levels.featureless(made, len(basin)))
    if not levels.has_subtrees(group):
        levels = grow(group)
    inside = group[levels.merges.first] == group[levels.merges.second]
    merges = levels.merges.take(levels.order(inside))
    return Levels.of(merges, borders, terrain), int(inside.sum())


def _spanning(merges: Merges, gaps: Ints, size: int) -> Merges:
    """The merges, followed by as many of these pairs of basins as it takes to make one tree."""
    if len(merges.first) == size - 1:
        return merges
    first, second = np.c_[[merges.first, merges.second], gaps]
    gaps = gaps[:, join(size, first, second)[1][len(merges.first) :] >= 0]
    nothing = np.zeros(gaps.shape[1])
    # On the dendrogram, each of these stands well above every merge by links.
    cost = 100 * merges.cost.max(initial=1.0) * np.arange(1, len(nothing) + 1)
    more = (*gaps, nothing, nothing, cost)
    return Merges(*(np.r_[old, new] for old, new in zip(merges, more, strict=True)))


def _linkage(levels: Levels) -> Floats:
    hierarchy, cost = levels.hierarchy, levels.merges.cost
    height = np.maximum.accumulate(np.log1p(cost / cost.min(initial=np.inf)))
    # No two heights are equal, so that SciPy can cut at any count.
    height += 1e-6 * np.arange(len(cost))
    sizes = hierarchy.totals(1.0)[hierarchy.leaves :]
    return np.column_stack([hierarchy.left, hierarchy.right, height, sizes])


def _single_row(copies: Ints) -> PeakTree:
    return PeakTree(
        rho=np.ones(1),
        delta=np.zeros(1),
        parent=np.array([-1]),
        copies=copies,
        uphill=np.array([-1]),
        peaks=np.array([0]),
        linkage=np.empty((0, 4)),
        bridges=np.empty((2, 0), np.int64),
        counts=np.array([1]),
        neighbors=np.empty((1, 0), np.int32),
        votes=np.empty((1, 0), np.int16),
    )
