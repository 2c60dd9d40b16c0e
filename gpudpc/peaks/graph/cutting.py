"""From the tree to clusters: at a count, at the best count, or around given centres."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.errors import InputError
from gpudpc.peaks.graph.forest import Hierarchy, join
from gpudpc.peaks.graph.settling import settle
from gpudpc.peaks.graph.tree import DEFAULT_MIN_SIZE, PeakTree, basin_of
from gpudpc.peaks.order import density_order, roots

_HALO_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class Clusters:
    labels: Ints  # numbered in the row order of the centres
    centers: Ints
    halo: Bools
    strength: Floats  # from 0 to 1


def supported_counts(tree: PeakTree, min_cluster_size: int | None = None) -> list[int]:
    """The counts that the data supports, best first."""
    basin = basin_of(tree.uphill, tree.peaks)
    found = _supported_leaders(tree, basin, min_cluster_size or DEFAULT_MIN_SIZE)
    return list(dict.fromkeys(len(np.unique(leader)) for leader in found))


def cut(
    tree: PeakTree,
    backend: Backend,
    n_clusters: int | None = None,
    min_cluster_size: int | None = None,
    centers: Ints | None = None,
) -> Clusters:
    """A cluster around each of `centers`, or `n_clusters` of them, or else the best count."""
    basin = basin_of(tree.uphill, tree.peaks)
    least = DEFAULT_MIN_SIZE
    if centers is not None:
        if len(np.unique(centers)) < len(centers):
            raise InputError("two of the centres are the same row, or copies of one row")
        centers = np.sort(centers)
        leader = _leaders(tree, basin, centers)
    elif n_clusters is not None:
        leader = _densest_peaks(tree, slice(max(len(tree.peaks) - n_clusters, 0)))
        centers = np.union1d(leader, _lesser_centres(tree, n_clusters - len(tree.peaks)))
    else:
        least = min_cluster_size or least
        leader = next(_supported_leaders(tree, basin, least))
        centers = np.unique(leader)

    up = tree.uphill.copy()
    up[tree.peaks], up[centers] = leader, -1
    labels = np.searchsorted(centers, to_host(roots(backend.asarray(up))))
    held = _cores(tree, backend, labels, least)
    held[centers] = True
    labels, support = settle(tree, backend, labels, held)

    log_rho = np.log(tree.rho)
    usual = np.bincount(labels, log_rho) / np.bincount(labels)
    strength = support * np.exp(np.minimum(log_rho - usual[labels], 0))
    return Clusters(labels, centers, strength < _HALO_STRENGTH, strength)


def _densest_peaks(tree: PeakTree, made: Bools | slice) -> Ints:
    """The densest peak of each leaf's cluster, after these merges."""
    return tree.peaks[join(len(tree.peaks), *tree.bridges[:, made])[0]]


def _leaders(tree: PeakTree, basin: Ints, centers: Ints) -> Ints:
    """The centre that each leaf goes with, when no merge may bring two centres together."""
    leaves = len(tree.peaks)
    first, second = tree.bridges
    cluster = join(leaves, first, second, np.bincount(basin[centers], minlength=leaves).clip(0, 1))[
        0
    ]
    centers = centers[density_order(tree.rho[centers])]
    names, densest = np.unique(cluster[basin[centers]], return_index=True)
    return centers[densest][np.searchsorted(names, cluster)]


def _lesser_centres(tree: PeakTree, count: int) -> Ints:
    """For more clusters than there are peaks: the other rows with the largest rho × delta."""
    if count <= 0:
        return np.empty(0, np.int64)
    rows = np.flatnonzero(tree.uphill >= 0)
    return rows[density_order((tree.rho * tree.delta)[rows])[:count]]


def _supported_leaders(tree: PeakTree, basin: Ints, least: int) -> Iterator[Ints]:
    """For each supported count, each leaf's centre. Clusters under `least` rows go on merging."""
    leaves = len(tree.peaks)
    hierarchy = Hierarchy(*tree.linkage[:, :2].T.astype(np.int64))
    sizes = hierarchy.totals(np.bincount(basin, tree.copies))
    is_large = sizes >= min(least, sizes[-1])
    both_large = is_large[hierarchy.left] & is_large[hierarchy.right]
    for count in tree.counts:
        made = ~both_large | (np.arange(leaves - 1) < leaves - count)
        yield _densest_peaks(tree, made)


def _cores(tree: PeakTree, backend: Backend, labels: Ints, least: int) -> Bools:
    """The densest rows of each cluster, as many as make `least` with their copies."""
    xp = backend.xp
    order = density_order(backend.asarray(tree.rho))
    order = to_host(
        xp.take(order, xp.argsort(xp.take(backend.asarray(labels), order), stable=True))
    )
    before = np.cumsum(tree.copies[order]) - tree.copies[order]
    starts = np.r_[0, np.cumsum(np.bincount(labels))[:-1]]
    held = np.empty(len(labels), bool)
    held[order] = before - before[starts][labels[order]] < least
    return held
