"""The top of the tree of peaks.

A split is drawn at the number of clusters that it brings about, not at its merge height. Heights
can tie, and span many orders of magnitude; this way every count has room for a cut.
"""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.peaks.gamma import by_gamma
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.scene import (
    ACCENT,
    MUTED,
    Axis,
    Dots,
    Lines,
    Scene,
    colors,
    count_ticks,
    counted,
    dot_size,
)

_MIN_LEAVES = 30
_MAX_LEAVES = 2000


@dataclass(frozen=True)
class Branches:
    """A tree as its splits from the top down: split i takes branch i + 1 off `trunks[i]`."""

    peaks: Ints  # the row that stands for each branch
    trunks: Ints


def tree_scene(fit: Fitted, leaves: int = 0) -> Scene:
    """The tree down to some way below the cut, and to at least `leaves` leaves."""
    count = len(fit.centers)
    leaves = min(max(leaves, _MIN_LEAVES, 2 * count), _MAX_LEAVES)
    tree = _parent_branches(fit, leaves) if fit.classic else _linked_branches(fit, leaves)
    leaves = len(tree.peaks)
    floor = 1.15 * leaves + 0.5
    x = _leaf_order(tree.trunks)
    labels = fit.labels[tree.peaks]

    width = float(np.clip(12 / np.sqrt(leaves), 0.6, 1.4))
    paths, path_labels = _forks(tree.trunks, x, labels, floor, count)
    path_colors = np.where(path_labels < 0, MUTED, colors(path_labels))
    lines = [
        Lines("branches", paths[path_colors == color], str(color), width)
        for color in np.unique(path_colors)
    ]
    span = (-0.5 - 0.02 * leaves, 1.02 * leaves - 0.5)
    if count <= leaves:
        cut = np.array([[(span[0], count), (span[1], count)]])
        lines.append(Lines("cut", cut, ACCENT, 1.2, dashed=True))
    dots = Dots(
        "peaks", tree.peaks, x, np.full(leaves, floor), colors(labels), dot_size(40 * leaves)
    )
    return Scene(
        f"Tree of peaks, cut into {counted(count, 'cluster')}",
        Axis("", span, ticks={}),
        Axis("clusters", (floor**1.03, 0.9), log=True, ticks=count_ticks(leaves)),
        [dots],
        lines,
    )


def _linked_branches(fit: Fitted, leaves: int) -> Branches:
    """The last merges of the graph method's linkage, undone. The denser side keeps the branch."""
    pairs = to_host(fit.model.linkage_)[:, :2].astype(np.int64).tolist()
    densest = to_host(fit.model.peaks_).tolist()  # a row for each node of the linkage
    for pair in pairs:
        pair.sort(key=lambda node: -fit.rho[densest[node]])
        densest.append(densest[pair[0]])
    root = len(densest) - 1
    branch_of, peaks, trunks = {root: 0}, [densest[root]], []
    for undone, (kept, parted) in enumerate(pairs[::-1][: leaves - 1]):
        trunks.append(branch_of[root - undone])
        branch_of[kept], branch_of[parted] = trunks[-1], len(peaks)
        peaks.append(densest[parted])
    return Branches(np.array(peaks), np.array(trunks, dtype=np.int64))


def _parent_branches(fit: Fitted, leaves: int) -> Branches:
    """The centres, then the next best by gamma, each split off the cluster that held it."""
    candidates = fit.by_gamma(leaves)
    ranked = fit.centers[by_gamma(fit.rho[fit.centers], fit.delta[fit.centers], len(fit.centers))]
    others = candidates[(fit.delta[candidates] > 0) & ~np.isin(candidates, ranked)]
    parent = fit.parent
    peaks = np.concatenate([ranked, others])
    peaks = peaks[np.argsort(parent[peaks] >= 0, kind="stable")][:leaves]  # the densest row first
    branch_of = np.full(len(parent), len(peaks))
    branch_of[peaks] = np.arange(len(peaks))
    above = peaks[1:].copy()
    while (climbing := branch_of[above] >= np.arange(1, len(peaks))).any():
        above[climbing] = parent[above[climbing]]
    return Branches(peaks, branch_of[above])


def _leaf_order(trunks: Ints) -> Floats:
    """Each branch's place from the left, such that no two cross."""
    order = [0]
    for branch, trunk in enumerate(trunks.tolist(), start=1):
        order.insert(order.index(trunk) + 1, branch)
    return np.argsort(order).astype(np.float64)


def _forks(trunks: Ints, x: Floats, labels: Ints, floor: float, count: int) -> tuple[Floats, Ints]:
    """A dendrogram's elbows, two for each split, and the label of each (-1 if it has several)."""
    tops = [(at, floor, label) for at, label in zip(x.tolist(), labels.tolist(), strict=True)]
    paths, path_labels = [], []
    for branch in range(len(trunks), 0, -1):
        sides = tops[trunks[branch - 1]], tops[branch]
        middle, height = (sides[0][0] + sides[1][0]) / 2, branch + 0.5
        for at, foot, label in sides:
            paths.append([(at, foot), (at, height), (middle, height)])
            path_labels.append(label)
        # Below the cut, a peak on a border may have gone over to a neighbouring cluster.
        one_cluster = branch >= count or sides[0][2] == sides[1][2]
        tops[trunks[branch - 1]] = middle, height, sides[0][2] if one_cluster else -1
    at, foot, label = tops[0]
    stem = [(at, foot), (at, 0.9), (at, 0.9)]
    return np.array([*paths, stem]), np.array([*path_labels, label])
