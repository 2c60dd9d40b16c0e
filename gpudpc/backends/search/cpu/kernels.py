"""The search's primitives on the CPU."""

from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.search.cpu import loops
from gpudpc.backends.search.cpu.buffers import merge, unpack
from gpudpc.backends.search.cpu.scaling import Metric
from gpudpc.backends.search.generic import SearchKernels
from gpudpc.backends.search.keys import Scale, room
from gpudpc.backends.search.members import Lists, Members


class CompiledSearch(SearchKernels):
    def merge(self, buffers: Array, slots: slice | Array, keys: Array, count: int) -> None:
        if isinstance(slots, slice):
            slots = np.arange(slots.start, slots.stop)
        merge(buffers, _plain(slots, np.int32), _plain(keys, np.int64), count)

    def unpack(self, keys: Array, scale: Scale, rows: Array, distances: Array) -> None:
        unpack(_plain(keys, np.int64), scale, rows, distances)

    def search(self, lists: Lists, count: int, side: int) -> list[Array]:
        sides = lists.queries, lists.references
        found = [
            np.empty((len(m.ids) * (m.bounds is not None), room(count)), np.int64) for m in sides
        ]
        metric = Metric(lists.frame.scale, lists.frame.unit_length, lists.squared)
        longest = int(np.diff(lists.references.edges).max())
        work = loops.Workspace.of(lists.queries.rows.shape[1], longest, lists.squared)
        queries, references = (_typed(members, lists.dtype) for members in sides)
        job = loops.Job(queries, references, metric, lists.skip_own, count, *found)
        loops.search(job, work)
        return found[: 1 + (lists.references.bounds is not None)]


def _typed(members: Members, dtype: Any) -> Members:
    rows = members.rows
    if rows.dtype != dtype or not rows.flags.c_contiguous:
        members = members._replace(rows=rows[members.places], places=np.arange(len(members.ids)))
    bounds = np.empty(0) if members.bounds is None else members.bounds
    kinds = dtype, np.int32, np.int32, np.int64, np.float64
    return Members(*map(_plain, members._replace(bounds=bounds), kinds))


def _plain(array: Array, dtype: Any) -> Array:
    """Contiguous and read-only, so that few versions of a loop are compiled."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
