"""Which cells a row should search, set so that a sample's recall passes."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.pairs.cells import gather, home_cells, ranked_centres
from gpudpc.pairs.points import Points
from gpudpc.pairs.shortlists import Shortlists, nearest_to_guests
from gpudpc.pairs.space import Space, split

LEAST_RECALL = 0.95
_SIGMAS = 2.5
# In few dimensions a row's own cell alone passes, but then no link crosses a cell's wall and the
# graph falls apart there. So neighbours in other cells have a recall to meet as well.
_LEAST_RECALL_ACROSS = 0.85


@dataclass(frozen=True)
class Reach:
    """A row searches those of its `width` nearest cells whose remoteness is within `limit`."""

    width: int
    limit: float

    def probes(self, centres: Shortlists) -> Ints:
        """For each row, its own cell and then the others to search; -1 fills the rest."""
        return np.where(_remoteness(centres) <= self.limit, centres.rows(), -1).astype(np.int32)


def true_neighbors(space: Space, sample: Ints, count: int, tolerance: float) -> Shortlists:
    """Exact lists for a sample, each led by the row itself."""
    points = space.geometry
    assert isinstance(points, Points)
    visited = space.of(replace(points, guests=gather(points.rows, sample)))
    return nearest_to_guests(visited, len(sample), count + 1, tolerance)


def calibrate(space: Space, centres: Floats, sample: Ints, neighbors: Ints) -> Reach:
    """The narrowest reach that finds enough of the sample's true neighbours."""
    points, space = space.geometry, space.local()
    assert isinstance(points, Points)
    rows, places = np.unique(neighbors, return_inverse=True)
    parts = split(0, len(rows), 1 + space.memory // (32 * points.width))
    found = [home_cells(space, centres, gather(points.rows, rows[part])) for part in parts]
    homes = np.concatenate(found)[places.reshape(neighbors.shape)]
    ranked = ranked_centres(space, centres, gather(points.rows, sample), len(centres))
    ranks = np.take_along_axis(np.argsort(ranked.rows()), homes, axis=1)
    # Twice the width that all rows alike would need leaves room for the rows that need more.
    across = ranks > 0
    width = min(len(centres), 2 * (int(_least_passing(ranks, across)) + 1))
    remoteness = np.take_along_axis(_remoteness(ranked), ranks, axis=1)
    return Reach(width, _least_passing(np.where(ranks < width, remoteness, np.inf), across))


def _remoteness(centres: Shortlists) -> Floats:
    """Low for a centre nearly as close as the row's own: rows deep in a cell search few others."""
    values = centres.values()
    excess = (values - values[:, :1]) / np.maximum(values[:, :1], 1e-300)
    return excess * np.sqrt(np.arange(centres.count))


def _least_passing(needed: Floats | Ints, across: Bools) -> float:
    """The least limit at which recall passes, with room for the sample's error."""

    def passes(limit: float) -> bool:
        if np.sum(needed[across] <= limit) < _LEAST_RECALL_ACROSS * across.sum():
            return False
        recall = np.mean(needed <= limit, axis=1)
        return bool(recall.mean() - _SIGMAS * recall.std() / math.sqrt(len(recall)) >= LEAST_RECALL)

    limits = np.unique(needed)
    return float(limits[bisect_left(limits, True, key=passes)])
