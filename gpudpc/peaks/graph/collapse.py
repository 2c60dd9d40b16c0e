"""Neighbour lists of weighted rows, and the lists that are left when groups become single rows."""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.graph.generic import gather
from gpudpc.backends.indexing import put, take
from gpudpc.data.duplicates import Duplicates
from gpudpc.neighbors import find_neighbors
from gpudpc.pairs.sweep.space import Space


@dataclass(frozen=True, eq=False)
class WeightedRows:
    space: Space
    indices: Array
    distances: Array
    weights: Floats
    groups: Duplicates  # which of the fit's distinct rows each of these stands for

    def collapsed(self, first: Ints) -> "WeightedRows":
        """The first row of each group, with the group's weight."""
        groups = Duplicates.of(first, self.weights)
        space, backend = self.space.select(groups.distinct), self.space.backend
        xp, width = backend.xp, self.indices.shape[1]
        place = np.where(first == np.arange(len(first)), groups.inverse, -1).astype(np.int32)
        indices = gather(backend.asarray(place), take(self.indices, groups.distinct), backend)
        distances = take(self.distances, groups.distinct)
        left = xp.count_nonzero(indices >= 0, axis=1)
        if 2 * int(xp.min(left)) < width or len(space) <= width:
            found = find_neighbors(space, width, False, np.random.default_rng(0))
            indices, distances = backend.asarray(found.indices), backend.asarray(found.distances)
        else:
            # Lists that lost a few entries close up, and repeat their last.
            short = xp.nonzero(left < width)[0]
            order = xp.argsort(xp.astype(take(indices, short) < 0, xp.int8), axis=1, stable=True)
            turns = xp.minimum(
                xp.arange(width, device=backend.device), take(left, short)[:, None] - 1
            )
            order = xp.take_along_axis(order, turns, axis=1)
            for part in (indices, distances):
                put(part, short, xp.take_along_axis(take(part, short), order, axis=1))
        whole = self.groups.distinct[first][self.groups.inverse]
        return WeightedRows(space, indices, distances, groups.weights, Duplicates.of(whole))

    def nearest_among(self, chosen: Ints) -> Ints:
        """For each row, itself if it is chosen, or else the first chosen row in its list."""
        is_chosen = np.isin(np.arange(len(self.weights)), chosen)
        others = np.flatnonzero(~is_chosen)
        listed = np.c_[to_host(take(self.indices, others)), np.full(len(others), chosen[0])]
        nearest = np.arange(len(is_chosen))
        nearest[others] = listed[np.arange(len(others)), is_chosen[listed].argmax(axis=1)]
        return nearest
