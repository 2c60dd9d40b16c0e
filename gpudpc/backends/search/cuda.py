"""The search's primitives on tensor cores: one launch for each side of any number of lists."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cuda.kernels import LIST_ROOMS
from gpudpc.backends.cuda.launch import Launcher
from gpudpc.backends.cuda.programs import lists as programs
from gpudpc.backends.generic import Kernels
from gpudpc.backends.search.generic import SearchKernels, blocks_of
from gpudpc.backends.search.keys import EMPTY, room
from gpudpc.backends.search.members import Lists, Members

_BLOCK: int = programs.BLOCK.value


class TritonSearch(SearchKernels):
    def __init__(self, kernels: Kernels, launch: Launcher) -> None:
        super().__init__(kernels)
        self._launch = launch

    def empty(self, size: int, count: int) -> Array:
        return self.xp.full((size, room(count)), EMPTY, dtype=np.int64)

    def merge(self, buffers: Array, slots: slice | Array, keys: Array, count: int) -> None:
        if count > max(LIST_ROOMS):
            return super().merge(buffers, slots, keys, count)
        xp, (total, given) = self.xp, keys.shape
        if isinstance(slots, slice):
            order, slots = xp.arange(total), xp.arange(slots.start, slots.stop, dtype=np.int32)
        else:
            order = xp.argsort(slots)
            slots = xp.ascontiguousarray(slots[order], np.int32)
        arguments = (
            buffers,
            buffers.shape[1],
            count,
            slots,
            order,
            total,
            xp.ascontiguousarray(keys),
        )
        blocks = -(-total // programs.MERGED.value)
        self._launch(programs.merge_keys, blocks, *arguments, given, ROOM=_held(count))
        return None

    def search(self, lists: Lists, count: int, side: int) -> list[Array]:
        if count > max(LIST_ROOMS):
            return super().search(lists, count, side)
        xp, sides = self.xp, (lists.queries, lists.references)
        ready = [self._side(lists, members) for members in sides]
        found = []
        # The references get their results from a second product, which needs no atomics.
        for ours, theirs in ((0, 1), (1, 0))[: 1 + (lists.references.bounds is not None)]:
            spans = blocks_of(sides[ours].edges, sides[theirs].edges, _BLOCK, 2**31)
            found.append(self.empty(len(sides[ours].ids), count))
            self._launch(
                programs.search_lists,
                len(spans),
                *(ready[ours], ready[theirs], xp.ascontiguousarray(sides[ours].bounds, np.float64)),
                self.library.asarray(spans.astype(np.int32)),
                *(
                    lists.queries.rows.shape[1],
                    lists.squared,
                    lists.skip_own,
                    count,
                    found[-1],
                    found[-1].shape[1],
                ),
                ROOM=_held(count),
            )
        return found

    def _side(self, lists: Lists, members: Members) -> tuple[Array, ...]:
        """A side as the programs take it. They see only pointers, and each dtype compiles anew."""
        xp, rows, places, total = self.xp, members.rows, members.places, len(members.ids)
        dtype = lists.dtype
        if rows.dtype != dtype or not rows.flags.c_contiguous:
            rows, places = xp.ascontiguousarray(rows[places], dtype), xp.arange(total)
        places = xp.ascontiguousarray(places, np.int32)
        factors = xp.full(total, lists.frame.scale, dtype=dtype)
        if lists.frame.unit_length:
            blocks = -(-total // _BLOCK)
            self._launch(programs.unit_factors, blocks, rows, places, total, rows.shape[1], factors)
        return rows, places, xp.ascontiguousarray(members.ids, np.int32), factors


def _held(count: int) -> int:
    return next(size for size in LIST_ROOMS if size >= count)
