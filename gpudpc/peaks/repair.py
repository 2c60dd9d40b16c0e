"""The graph method's clusters after rows were added: the old ones, changed only on evidence.

Two runs on nearly the same rows disagree along borders and on close calls. So old rows keep their
labels, and a fresh clustering only proposes new topics, splits and merges. A few ordinary rows
need no fresh clustering at all. Rows are the distinct ones here, and the old ones come first.
"""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.data.duplicates import Duplicates
from gpudpc.neighbors import Neighbors
from gpudpc.peaks.clusters import Choice
from gpudpc.peaks.graph import GraphPeaks
from gpudpc.peaks.graph.density import NEAR
from gpudpc.peaks.graph.partitions import totals
from gpudpc.peaks.graph.tree import Tree
from gpudpc.peaks.lineage import main_overlap
from gpudpc.peaks.voting import vote_shares, winners

_MAX_GROWTH = 0.05  # of the rows, between two clusterings
_ROUNDS = 2
_MAX_CONDUCTANCE = 0.01  # the share of a part's edges that lead to the cluster it splits from
_MIN_AGREEMENT = 0.9  # the share of a cluster's rows that a merge must take along
_MIN_CHANGE = 3  # by which the share of edges between two parts grows to merge, or falls to split
_MAX_CHANCE = 1e-6  # that a new topic has so few old rows by luck

type Edges = tuple[Ints, Ints]  # some rows, and the near neighbours of each


def are_ordinary(lists: Neighbors, weights: Floats, old: int, clustered: int) -> bool:
    """Whether the rows after the first `clustered` are few, and lie scattered among those."""
    if weights[clustered:].sum() > _MAX_GROWTH * weights[:clustered].sum():
        return False
    near = to_host(lists.indices[old:, :])[:, :NEAR]
    copies = weights[old:] / weights[:clustered].mean() - 1
    return bool(np.all(np.sum(near >= clustered, axis=1) + copies.clip(0) <= near.shape[1] / 2))


def extended(
    peaks: GraphPeaks, labels: Ints, lists: Neighbors, duplicates: Duplicates
) -> tuple[GraphPeaks, Ints]:
    """The peaks and labels with ordinary rows added, each under an old neighbour's peak."""
    tree, old = peaks.tree, len(labels)
    near, distances = (
        to_host(part[old:, :])[:, :NEAR] for part in (lists.indices, lists.distances)
    )
    radii, rows = distances.mean(axis=1, dtype=np.float64), np.arange(len(near))
    # Only old rows vote, so they go first.
    order = np.argsort(near >= old, axis=1, kind="stable")
    near, distances = (np.take_along_axis(part, order, axis=1) for part in (near, distances))
    distances, near = (
        np.where(near < old, distances, np.inf),
        np.where(near < old, near, near[:, :1]),
    )
    voted = winners(labels[near], vote_shares(distances))[0]
    kin = labels[near] == voted[:, None]
    leaves = tree.leaves[near[rows, kin.argmax(axis=1)]]
    highest = np.minimum(np.max(tree.rho[near] * kin, axis=1), tree.rho[tree.peaks[leaves]])
    rho = np.minimum(1 / np.maximum(radii, 1 / highest), highest)
    denser = np.argmax(tree.rho[near] >= rho[:, None], axis=1)
    added = {"rho": rho, "delta": distances[rows, denser], "parent": near[rows, denser]}
    whole = {name: np.r_[getattr(tree, name), new] for name, new in added.items()}
    whole["delta"][whole["parent"] < 0] = whole["delta"].max()
    later = replace(
        peaks,
        tree=replace(tree, leaves=np.r_[tree.leaves, leaves], **whole),
        duplicates=duplicates,
        neighbors=lists,
        farthest=to_host(lists.distances[:, -1]).copy(),
    )
    return later, np.r_[labels, voted]


def repaired(
    peaks: GraphPeaks,
    proposed: Ints,
    earlier: GraphPeaks,
    before: Ints,
    starts: Ints,
    choice: Choice,
) -> Ints:
    """Each row's label, from a fresh clustering's and from those that the old rows had `before`.

    `earlier` has the last model's graph. A new topic began after one of the `starts`.
    """
    old, count, leaves = len(before), before.max() + 1, peaks.tree.leaves
    near, distances = _near(peaks)
    source = main_overlap(proposed[:old], before, int(proposed.max()) + 1)[0]
    of_leaf, known = main_overlap(leaves[:old], before, int(leaves.max()) + 1)
    labels = np.r_[before, np.where(known[leaves] > 0, of_leaf[leaves], source[proposed])[old:]]

    # A fresh cluster leaves the old ones whole, or else those of its pieces do that are recent.
    whole, pieces = ~np.isin(proposed, proposed[:old]), np.zeros(len(labels), bool)
    finest = _finest_level(peaks)
    for start in starts:
        whole |= _is_recent(proposed, start)[proposed]
        has_own_id = _is_recent(before, start)[labels]
        pieces |= _is_recent(finest, start)[finest] & ~has_own_id
    if choice.n_clusters is None:
        places = peaks.duplicates.inverse[earlier.duplicates.distinct]
        graphs = (places, places[_near(earlier)[0]]), (np.arange(len(near)), near)
        whole |= _have_parted(proposed, source, labels, graphs)[proposed]
        labels = _merges(before, proposed[:old], labels, graphs)[labels]
    leaving = np.zeros(len(labels), bool)
    for rows in (whole, pieces):
        leaving |= _may_leave(np.where(rows, proposed + 1, 0), before, peaks, choice)
    labels = np.where(leaving, count + proposed, labels)

    voters = old + np.flatnonzero(~leaving[old:])
    for _ in range(_ROUNDS if len(voters) else 0):
        labels[voters] = winners(labels[near[voters]], vote_shares(distances[voters]))[0]
    return np.unique(labels, return_inverse=True)[1]


def _finest_level(peaks: GraphPeaks) -> Ints:
    tree = Tree(peaks.tree.merges, totals(peaks.tree.leaves, peaks.duplicates.weights))
    labels = tree.cut(int(peaks.tree.counts.max()))
    return np.unique(labels, return_inverse=True)[1][peaks.tree.leaves]


def _near(peaks: GraphPeaks) -> tuple[Ints, Floats]:
    """The near neighbours' numbers and distances; a version 1 file has only the first."""
    indices, distances = peaks.neighbors.indices, peaks.neighbors.distances
    width = min(NEAR, indices.shape[1])
    near = to_host(indices[:, :width]) if width else np.zeros((1, 1), np.int64)
    has_distances = distances is not None and width
    return near, to_host(distances[:, :width]) if has_distances else np.ones(near.shape)


def _is_recent(labels: Ints, start: int) -> Bools:
    """Whether each cluster has under half of the rows before `start` that chance would give it."""
    sizes = np.bincount(labels)
    found, share = np.bincount(labels[:start], minlength=len(sizes)), min(start / len(labels), 1)
    return (2 * found < share * sizes) & (bdtr(found, sizes, share) < _MAX_CHANCE)


def _may_leave(groups: Ints, before: Ints, peaks: GraphPeaks, choice: Choice) -> Bools:
    """The rows of each group but 0 that is large enough, and is no old cluster's main part."""
    allowed = np.bincount(groups, peaks.duplicates.weights) >= (choice.min_cluster_size or 0)
    allowed[main_overlap(before, groups[: len(before)], int(before.max()) + 1)[0]] = False
    return allowed[groups] & (groups > 0)


def _have_parted(proposed: Ints, source: Ints, labels: Ints, graphs: tuple[Edges, Edges]) -> Bools:
    """Whether each fresh cluster has lost nearly all its edges to the rest of its `source`."""

    def conductance(rows: Ints, near: Ints) -> Floats:
        own = proposed[rows, None]
        crossing = (labels[near] == source[own]) & (proposed[near] != own)
        return _means(own[:, 0], crossing.mean(axis=1), len(source))

    then, now = (conductance(*graph) for graph in graphs)
    return (now < _MAX_CONDUCTANCE) & (then > _MIN_CHANGE * now)


def _merges(before: Ints, proposed: Ints, labels: Ints, graphs: tuple[Edges, Edges]) -> Ints:
    """Each label's next: the largest in its fresh cluster, if new rows have tied them together."""
    own = np.arange(before.max() + 1)
    target, moved = main_overlap(before, proposed, len(own))
    target[moved < _MIN_AGREEMENT * np.bincount(before)] = -1
    largest = {target[label]: label for label in np.argsort(moved, kind="stable")}
    leader = np.where(target < 0, own, [largest[each] for each in target])

    def edges_to_leader(rows: Ints, near: Ints) -> Floats:
        return _means(
            labels[rows], np.mean(labels[near] == leader[labels[rows], None], axis=1), len(own)
        )

    then, now = (edges_to_leader(*graph) for graph in graphs)
    return np.where(now > _MIN_CHANGE * then, leader, own)


def _means(labels: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(labels, values, count) / np.maximum(np.bincount(labels, minlength=count), 1)
