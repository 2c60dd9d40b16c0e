"""The scan of inverted lists: each list's queries against its references, many to a launch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import bounds_of
from gpudpc.backends.search.members import Lists, Members
from gpudpc.data.rows import Rows
from gpudpc.neighbors.buffers import TopK
from gpudpc.pairs.ivf.members import members_of, task_limits
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.fold import Partial
from gpudpc.pairs.sweep.space import Space, split

_MIN_PART = 8192
_ENOUGH_QUERIES = 2**16

type Task = tuple[Ints, Ints]  # for each list, where its queries start and stop; and its references


class Postings(NamedTuple):
    """Row numbers grouped by list. A query is in each list that it probes."""

    rows: Array  # int32, list after list
    edges: Ints  # on the host: where each list starts, and where the last one stops

    @classmethod
    def of(cls, backend: Backend, lists: Array, total: int, rows: Array = None) -> "Postings":
        """From the list of each of these rows, or of all rows."""
        xp = backend.xp
        # Sixteen-bit keys get a radix sort.
        lists = xp.astype(backend.asarray(lists), xp.int16 if total < 2**15 else xp.int32)
        order = xp.argsort(lists, stable=True)
        numbers = xp.arange(total + 1, dtype=lists.dtype, device=backend.device)
        edges = to_host(xp.searchsorted(take(lists, order), numbers)).astype(np.int64)
        return cls(xp.astype(order, xp.int32) if rows is None else take(rows, order), edges)

    @classmethod
    def all_pairs(cls, backend: Backend, queries: int, rows: int) -> tuple["Postings", "Postings"]:
        """Every query against every reference. Few queries get several lists of rows,
        or they would leave most of a device idle.
        """
        xp, parts = backend.xp, 1 + min(rows // _MIN_PART, _ENOUGH_QUERIES // queries)
        ours, theirs = (
            xp.arange(n, dtype=xp.int32, device=backend.device) for n in (queries * parts, rows)
        )
        numbers = np.arange(parts + 1)
        return cls(ours % queries, numbers * queries), cls(theirs, numbers * rows // parts)


def scan(
    space: Space,
    queries: Postings,
    references: Postings,
    buffers: Array,
    count: int,
    symmetric: bool = False,
    bounds: Array = None,
) -> Array:
    """The buffers, used up, with each list's pairs added. The geometry's queries each have one.

    With `symmetric` the references gain from those pairs too. `bounds` stand in for the buffers'.
    """
    bounds = bounds_of(buffers, count) if bounds is None else bounds
    size, side = buffers.shape[0], space.tile_rows
    fold = _Scan(size, count, queries.rows, references.rows, bounds, symmetric, side)
    tasks = list(_tasks(queries.edges, references.edges, *task_limits(space, count)))
    return space.fold(fold, tasks, (buffers,))[0]


def _tasks(ours: Ints, theirs: Ints, members: int, pairs: int) -> Iterator[Task]:
    """Runs of whole lists within these limits, and the pieces of lists that pass them alone."""
    used = np.flatnonzero(np.diff(ours) * np.diff(theirs))
    spans = np.column_stack([ours[used], ours[used + 1], theirs[used], theirs[used + 1]])
    high, wide = spans[:, 1] - spans[:, 0], spans[:, 3] - spans[:, 2]
    costs = np.maximum((high + wide) / members, high * wide / pairs)
    for top, bottom, left, right in spans[costs > 1].tolist():
        step = min(members // 2, max(math.isqrt(pairs), pairs // (bottom - top)))
        for across in split(left, right, step):
            step = min(members // 2, pairs // (across.stop - across.start))
            for down in split(top, bottom, step):
                yield np.array([[down.start, down.stop]]), np.array([[across.start, across.stop]])
    spans, totals, start = spans[costs <= 1], np.r_[0, np.cumsum(costs[costs <= 1])], 0
    while start < len(spans):
        stop = max(start + 1, int(totals.searchsorted(totals[start] + 1)) - 1)
        yield spans[start:stop, :2], spans[start:stop, 2:]
        start = stop


@dataclass(frozen=True, eq=False)
class _Scan(TopK):
    queries: Array
    references: Array
    bounds: Array
    symmetric: bool
    side: int

    def compute(self, geometry: Geometry, backend: Backend, batch: Sequence[Task]) -> list[Partial]:
        assert isinstance(geometry, Points)
        ((ours, theirs),) = batch
        sides = (
            self._members(backend, geometry.query_rows, self.queries, ours, True),
            self._members(backend, geometry.rows, self.references, theirs, self.symmetric),
        )
        lists = Lists(*sides, geometry.frame, geometry.sums_squares, geometry.queries is None)
        found = search_kernels(backend.kernels).search(lists, self.count, self.side)
        return [(side.ids, keys) for side, keys in zip(sides, found, strict=False)]

    def is_light(self, geometry: Geometry, tasks: Sequence[Task]) -> bool:
        return len(tasks) == 1

    def reads(self, task: Task) -> tuple[list[Array], list[Array]]:
        """The queries and the references of a task, for an executor that must fetch them."""
        ours, theirs = task
        return [_stretch(self.queries, ours)], [_stretch(self.references, theirs)]

    def _members(
        self, backend: Backend, rows: Rows, everyone: Array, spans: Ints, gaining: bool
    ) -> Members:
        xp, lengths = backend.xp, spans[:, 1] - spans[:, 0]
        edges = np.cumulative_sum(lengths, include_initial=True)
        ids = _stretch(everyone, spans)
        if ids.shape[0] > edges[-1]:  # some lists between these are left out
            places = xp.arange(int(edges[-1]), device=backend.device)
            number = xp.searchsorted(backend.asarray(edges[1:]), places, side="right")
            ids = take(everyone, places + take(backend.asarray(spans[:, 0] - edges[:-1]), number))
        return members_of(backend, rows, ids, edges, take(self.bounds, ids) if gaining else None)


def _stretch(rows: Array, spans: Ints) -> Array:
    return rows[int(spans[0, 0]) : int(spans[-1, 1])]
