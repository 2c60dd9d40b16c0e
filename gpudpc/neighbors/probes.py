"""Which lists a row probes, set so that a sample's recall passes."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Bools, Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take
from gpudpc.backends.search.keys import rows_of, values_of
from gpudpc.pairs.ivf.centroids import rank_centroids
from gpudpc.pairs.sweep.space import Space

MIN_RECALL = 0.95
_PLANNED_RECALL = 0.96  # a little more, so that two seeds share about 95% of their edges
_SIGMAS = 2.5
# In few dimensions a row's own list alone passes, but then no edge crosses between lists and the
# graph falls apart there. So neighbours in other lists have a recall to meet as well.
_MIN_RECALL_ACROSS = 0.85
# A list this nearly as close as the nearest is always probed, so that a row finds itself
# however rounding ranked the two when it was assigned.
_MIN_LIMIT = 0.02
# Along a line, few neighbours lie in other lists, and one border that no edge crosses cuts the
# graph in two. There, all but the rows at a list's centre probe the next list.
_FEW_ACROSS, _MIN_LIMIT_ON_A_LINE = 0.1, 0.9
_MIN_WIDTH = 4
_FIRST_WIDTH = 32


class Probing(NamedTuple):
    """A row probes those of its `width` nearest lists whose remoteness is within `limit`."""

    width: int
    limit: float

    def wider(self, total: int) -> "Probing":
        width = min(total, 2 * self.width)
        return Probing(width, math.inf if width == total else 4 * self.limit)

    def probes(self, first: int, backend: Backend, rows: Array, keys: Array) -> tuple[Array, ...]:
        """Each row's nearest list; then the row and list of each probe, from rank `first` on."""
        xp = backend.xp
        lists = rows_of(keys)
        wanted = (_remoteness(backend, keys) <= self.limit) & (_ranks(backend, keys) >= first)
        places = xp.nonzero(xp.reshape(wanted, (-1,)))[0]
        nearest = xp.asarray(lists[:, 0], copy=True)
        return nearest, take(rows, places // self.width), take(xp.reshape(lists, (-1,)), places)


class Calibration(NamedTuple):
    graph: Probing  # for a search in which a pair serves both of its rows
    query: Probing
    probes: float  # that a row of the graph makes on average
    share: float  # of all rows, that those lists hold


def calibrate(space: Space, centroids: Floats, sample: Array, truth: Array) -> Calibration:
    """The narrowest probing that finds enough of the sample's true neighbours."""
    backend, xp, total = space.backend, space.backend.xp, len(centroids)
    width = min(total, _FIRST_WIDTH)
    truth = truth[:, :: 1 + (truth.shape[1] - 1) // _FIRST_WIDTH]
    theirs = rank_centroids(space, centroids, width, queries=xp.reshape(truth, (-1,)))[0]
    theirs = xp.reshape(theirs, (*truth.shape, width))
    while True:
        width = min(total, 2 * width)
        ours = rank_centroids(space, centroids, width, queries=sample)[0][:, None, :]
        forward = _needed(backend, ours, rows_of(theirs[:, :, :1]))
        across = forward[0] > 0
        if width == total or 2 * _least_passing(forward[0], across) < width:
            break
    backward = _needed(backend, theirs, rows_of(ours[:, :, :1]))
    graph, query = (_narrowest(ways, across, total) for ways in ([forward, backward], [forward]))
    ours = ours[:, 0, : min(width, graph.width)]
    lists = to_host(xp.where(_remoteness(backend, ours) <= graph.limit, rows_of(ours), total))
    shares = np.bincount(lists[:, 0], minlength=total + 1) / len(lists)
    # Each row of the sample is in its own list, which says nothing of that list's size.
    share = shares[lists].sum(axis=1).mean() - 1 / len(lists)
    return Calibration(graph, query, (lists < total).sum(axis=1).mean(), share)


def _needed(backend: Backend, keys: Array, lists: Array) -> tuple[Floats, Floats]:
    """The rank and the remoteness that these lists have among these keys, or infinity."""
    xp = backend.xp
    found = rows_of(keys) == lists
    ranks = xp.argmax(xp.astype(found, xp.int8), axis=2, keepdims=True)
    remoteness = xp.broadcast_to(_remoteness(backend, keys), found.shape)
    both = xp.astype(ranks, xp.float32), xp.take_along_axis(remoteness, ranks, axis=2)
    present = xp.any(found, axis=2)
    ranks, remoteness = (to_host(xp.where(present, part[:, :, 0], math.inf)) for part in both)
    return ranks, remoteness


def _narrowest(ways: list[tuple[Floats, Floats]], across: Bools, total: int) -> Probing:
    """A pair is found if any of these ways finds it."""
    ranks, remoteness = np.swapaxes(ways, 0, 1)
    # Twice the width that all rows alike would need leaves room for the rows that need more.
    width = int(min(total, max(_MIN_WIDTH, 2 * (_least_passing(ranks.min(axis=0), across) + 1))))
    limit = _least_passing(np.where(ranks < width, remoteness, np.inf).min(axis=0), across)
    floor = _MIN_LIMIT_ON_A_LINE if 0 < across.mean() < _FEW_ACROSS else _MIN_LIMIT
    return Probing(width, max(limit, floor))


def _ranks(backend: Backend, keys: Array) -> Array:
    return backend.xp.arange(keys.shape[-1], dtype=backend.xp.float32, device=backend.device)


def _remoteness(backend: Backend, keys: Array) -> Array:
    """Low for a centroid nearly as close as the nearest: rows deep in a list probe few others."""
    xp, values = backend.xp, values_of(keys)
    # Against the second nearest, as a row may lie right on the nearest.
    unit = xp.max(values[..., : min(2, keys.shape[-1])], axis=-1, keepdims=True) + 1e-300
    excess = xp.astype(xp.minimum(values - values[..., :1], 1e30 * unit) / unit, xp.float32)
    return excess * _ranks(backend, keys)


def _least_passing(needed: Floats, across: Bools) -> float:
    """The least limit at which recall passes, with room for the sample's error."""

    def passes(limit: float) -> bool:
        found = needed <= limit
        if np.sum(found & across) < _MIN_RECALL_ACROSS * across.sum():
            return False
        recall = found.mean(axis=1)
        return bool(
            recall.mean() - _SIGMAS * recall.std() / math.sqrt(len(recall)) >= _PLANNED_RECALL
        )

    limits = np.unique(needed)
    return float(limits[bisect_left(limits, True, key=passes)])
