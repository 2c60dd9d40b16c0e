"""The chosen level and a few others, refined row by row and made to nest."""

from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.indexing import take
from gpudpc.peaks.graph.communities import Communities
from gpudpc.peaks.graph.moves import move
from gpudpc.peaks.graph.partitions import majority

MAX_LEVELS = 5
MIN_RATIO = 1.4  # between the counts of two offered levels
_DETAIL = 6
ROUNDS = 3
_EVIDENCE = 0.35
_CENTROIDS_ALONE = 30, 100.0  # rounds and evidence
_LEAVES_PER_CLUSTER = 8
_MIN_LEAVES = 64
_MIN_PART = 30  # rows


class Nested(NamedTuple):
    leaves: Array  # each row's, on the device
    levels: list[Ints]  # each leaf's cluster at each offered level, the chosen one first


def refined(
    found: Communities,
    labels: Array,
    parents: Ints,
    held: Array | None = None,
    by_centroids: bool = False,
) -> Array:
    """After local moves, in which `by_centroids` leaves the edges next to no say."""
    if len(parents) == len(np.unique(parents)):
        return labels
    effort = _CENTROIDS_ALONE if by_centroids else (ROUNDS, _EVIDENCE)
    return move(found.graph, labels, parents, found.resolution_at(len(parents)), *effort, held)


def nested_levels(found: Communities) -> Nested:
    backend, sizes, chosen = found.graph.space.backend, found.contracted.sizes, found.chosen
    xp = backend.xp
    coarser, finer = _other_levels(found)
    labels = refined(found, found.on_rows(chosen), majority(chosen, found.parts, sizes))
    # Each level as the labels of the finest one so far.
    levels, above = [np.arange(chosen.max() + 1), *coarser], chosen
    for level in finer:
        # A cluster goes whole to its main parent. Its other rows start in their parent's largest.
        level = np.where(majority(level, above, sizes)[level] == above, level, -1)
        largest = majority(above, level + 1, sizes * (level >= 0)) - 1
        largest = np.where(largest < 0, level.max() + 1 + np.arange(len(largest)), largest)
        level = np.where(level < 0, largest[above], level)
        parents = majority(level, above, sizes)
        own, parent_of, largest = found.on_rows(level), *map(backend.asarray, (parents, largest))
        own = xp.astype(own, xp.int64)
        labels = xp.where(take(parent_of, own) == labels, own, take(largest, labels))
        labels = refined(found, labels, parents)
        levels, above = [*(each[parents] for each in levels), np.arange(len(parents))], level

    wanted = max(_LEAVES_PER_CLUSTER * len(np.unique(above)), _MIN_LEAVES)
    fine = found.level_with(wanted)
    keys = xp.astype(labels, xp.int64) * fine.count + found.on_rows(fine.labels)
    keys, leaves = xp.unique_inverse(keys)
    return Nested(
        xp.astype(leaves, xp.int32), [each[to_host(keys) // fine.count] for each in levels]
    )


def _other_levels(found: Communities) -> tuple[list[Ints], list[Ints]]:
    """The best-scoring levels whose counts are well apart: coarser ones as labels of the chosen
    clusters, and finer ones as labels of the nodes. Both go outward from the chosen level."""
    chosen, sizes = found.chosen, found.contracted.sizes
    counts, picked = [int(chosen.max()) + 1], []
    # No centroid speaks for whole rings and shells. A few outliers do not make a level.
    parts = np.bincount(found.parts, sizes)
    if found.by_persistence and 1 < len(parts) < counts[0] / MIN_RATIO and parts.min() > _MIN_PART:
        counts.append(len(parts))
        picked.append(found.parts)
    # Finer levels than one whose borders are no valleys are not tried.
    too_many = counts[0] if found.by_persistence or found.is_forced else np.inf
    places = np.argsort(-found.scores, kind="stable") if counts[0] > 1 else ()
    by_score = [found.levels[place] for place in places]
    for level in by_score:
        apart = np.abs(np.log(level.count / np.array(counts))).min() > np.log(MIN_RATIO)
        if len(counts) == MAX_LEVELS - 1:  # the last is much finer, for detail under broad topics
            apart = apart and level.count > _DETAIL * counts[0]
        if not apart or not 1 < level.count < too_many or len(counts) == MAX_LEVELS:
            continue
        if level.count > counts[0] and not found.has_valleys(level.labels):
            too_many = level.count
            continue
        counts.append(level.count)
        picked.append(level.labels)
    if len(counts) < MAX_LEVELS and not found.by_persistence:  # or else much coarser
        most = min(counts[0] / _DETAIL, min(counts) / MIN_RATIO)
        picked += [level.labels for level in by_score if 1 < level.count < most][:1]
    picked.sort(key=np.max)
    coarser, below = [], np.arange(counts[0])
    for labels in picked[::-1]:
        if labels.max() < chosen.max():
            below = majority(below[chosen], labels, sizes)[below]
            coarser.append(below)
    return coarser, [labels for labels in picked if labels.max() > chosen.max()]
