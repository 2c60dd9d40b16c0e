"""The steps of the inverted-file search: probe lists, measure recall, and widen until it passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Floats
from gpudpc.backends.indexing import take
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import EMPTY, ROW_MASK, values_of
from gpudpc.data.rows import ArrayRows, size, within
from gpudpc.neighbors.probes import MIN_RECALL, Probing
from gpudpc.neighbors.scan import Postings, scan
from gpudpc.pairs.ivf.centroids import rank_centroids
from gpudpc.pairs.sweep.space import Space, split

_BYTES_PER_PROBE = 32
_MIN_PROBES_PER_ROW = 16  # held at once, however small the budget
_TIED = 1 + 1e-4


class Sample(NamedTuple):
    """Some rows, and the keys of their nearest among all rows."""

    rows: Array
    truth: Array

    @classmethod
    def of(cls, space: Space, rows: Array, count: int) -> "Sample":
        backend, xp = space.backend, space.backend.xp
        rows = backend.asarray(rows)
        queries = space.with_queries(ArrayRows(space.points.rows.gather(rows)))
        few, everyone = Postings.all_pairs(backend, size(rows), len(space))
        buffers = search_kernels(backend.kernels).empty(size(rows), count + 1)
        keys = scan(queries, few, everyone, buffers, count + 1)[:, : count + 1]
        keys = xp.where(keys & ROW_MASK == xp.astype(rows, xp.int64)[:, None], EMPTY, keys)
        return cls(rows, xp.sort(keys, axis=1)[:, :count])

    def recall(self, space: Space, buffers: Array) -> float:
        """A row as near as the last true neighbour counts as one."""
        xp, found = space.backend.xp, take(buffers, self.rows)[:, : self.truth.shape[1]]
        true = xp.any((found & ROW_MASK)[:, :, None] == (self.truth & ROW_MASK)[:, None, :], axis=2)
        tied = values_of(found) <= values_of(self.truth[:, -1:]) * _TIED
        return float(xp.mean(xp.astype(true | tied, xp.float64)))


@dataclass(frozen=True, eq=False)
class Prober:
    """Searches the inverted lists of a space's rows for that space's queries."""

    space: Space
    centroids: Floats
    lists: Postings
    count: int
    symmetric: bool  # whether the queries are rows too, so that a pair serves both
    bounds: Array = None  # for rows that have neighbours already, outside the buffers

    def scan(self, buffers: Array, rows: Array, lists: Array) -> Array:
        """Each of these queries probes the list beside it."""
        queries = Postings.of(self.space.backend, lists, len(self.centroids), rows)
        return scan(
            self.space, queries, self.lists, buffers, self.count, self.symmetric, self.bounds
        )

    def probe(
        self, buffers: Array, queries: slice | Array, probing: Probing, first: int = 0
    ) -> Array:
        """These queries probe their lists from rank `first` on."""
        digest = partial(probing.probes, first)
        for part in split(0, size(queries), rows_at_once(self.space, probing.width)):
            chosen = within(queries, part)
            _, rows, lists = rank_centroids(
                self.space, self.centroids, probing.width, digest, chosen
            )
            buffers = self.scan(buffers, rows, lists)
        return buffers

    def complete(
        self,
        buffers: Array,
        queries: slice,
        probing: Probing,
        recall: Callable[[Array], float] = lambda _: 1.0,
    ) -> Array:
        """Probe ever wider: for queries with too few neighbours, and all while recall is low."""
        xp, total = self.space.backend.xp, len(self.centroids)
        while probing != (total, np.inf):
            probing, wanting = probing.wider(total), queries
            if recall(buffers) >= MIN_RECALL:
                probing = probing._replace(limit=np.inf)
                wanting = xp.nonzero(buffers[queries, self.count - 1] == EMPTY)[0] + queries.start
                if not size(wanting):
                    break
            buffers = self.probe(buffers, wanting, probing)
        return buffers


def rows_at_once(space: Space, probes: float) -> int:
    """How many rows with so many probes each can be planned together."""
    room = max(_MIN_PROBES_PER_ROW * len(space), space.memory // (2 * _BYTES_PER_PROBE))
    return max(1, int(room / probes))
