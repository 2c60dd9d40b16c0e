"""The search's primitives on tensor cores: one launch for each side of any number of lists."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cuda.kernels import LIST_ROOMS, FusedKernels
from gpudpc.backends.cuda.programs import lists as programs
from gpudpc.backends.search.generic import SearchKernels, blocks_of
from gpudpc.backends.search.keys import EMPTY, room
from gpudpc.backends.search.members import Lists, Members

_BLOCK: int = programs.BLOCK.value
_WIDE = 32  # references at once; more do not fit in the registers beside the keys


class TritonSearch(SearchKernels):
    def __init__(self, kernels: FusedKernels) -> None:
        super().__init__(kernels)
        self._launch, self._split = kernels.launch, kernels.split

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
        firsts = self.library.asarray(lists.references.edges[:-1])
        origins = self._coordinates(lists, lists.references, firsts)
        ready = [self._side(lists, members, origins) for members in sides]
        features, depth, found = origins.shape[1], self._launch.depth, []
        # The references get their results from a second product, which needs no atomics.
        for ours, theirs in ((0, 1), (1, 0))[: 1 + (lists.references.bounds is not None)]:
            spans = blocks_of(sides[ours].edges, sides[theirs].edges, _BLOCK, 2**31)
            found.append(self.empty(len(sides[ours].ids), count))
            self._launch(
                programs.search_lists,
                len(spans),
                *(ready[ours], ready[theirs], xp.ascontiguousarray(sides[ours].bounds, np.float64)),
                self.library.asarray(spans.astype(np.int32)),
                *(features, -(-features // depth), lists.squared, lists.skip_own, count),
                *(found[-1], found[-1].shape[1]),
                DEPTH=depth,
                ROOM=_held(count),
                WIDE=_WIDE,
            )
        return found

    def _side(self, lists: Lists, members: Members, origins: Array) -> tuple[Array, ...]:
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
        operand = xp.empty(1, dtype=np.float16)
        if lists.squared:
            stops = self.library.asarray(members.edges[1:])
            numbers = xp.searchsorted(stops, xp.arange(total), side="right")
            operand = self._split(rows, lists.frame, origins, (places, numbers)).blocks
        return rows, places, xp.ascontiguousarray(members.ids, np.int32), factors, operand


def _held(count: int) -> int:
    return next(size for size in LIST_ROOMS if size >= count)
