"""The search's primitives in the array API: the specification that fused versions must meet."""

import math

import numpy as np

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.generic import Kernels
from gpudpc.backends.indexing import put, take
from gpudpc.backends.search.keys import EMPTY, ROW_MASK, Scale, keys_of, room, rows_of, values_of
from gpudpc.backends.search.members import Lists, Members

_ROUNDING = 1e-14  # of a float64 product, against the squared lengths that went into it


class SearchKernels:
    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.library, self.xp = kernels, kernels.library, kernels.xp

    def empty(self, size: int, count: int) -> Array:
        """Top-k buffers that hold nothing yet."""
        shape = size, room(count)
        return self.xp.full(shape, EMPTY, dtype=self.xp.int64, device=self.library.device)

    def merge(self, buffers: Array, slots: slice | Array, keys: Array, count: int) -> None:
        """Add each row of sorted `keys` to the buffer in its slot. Slots may repeat.

        A row that comes twice keeps its lesser key, so no order of merges changes the result.
        """
        xp, keys = self.xp, keys[:, : min(count, keys.shape[1])]
        if isinstance(slots, slice):
            held = xp.concat([buffers[slots, :count], keys], axis=1)
            buffers[slots, :count] = self._distinct_smallest(held, count)
            return
        order = xp.argsort(slots)
        slots, keys = xp.take(slots, order), xp.take(keys, order, axis=0)
        # Each slot's keys, side by side in as many columns as the busiest slot needs.
        starts = xp.searchsorted(slots, slots)
        firsts = xp.nonzero(starts == self._range(slots.shape[0]))[0]
        distinct = xp.take(slots, firsts)
        lengths = xp.searchsorted(slots, distinct, side="right") - firsts
        held, most = xp.take(buffers, distinct, axis=0)[:, :count], int(xp.max(lengths))
        step = 1 + 2 * slots.shape[0] // firsts.shape[0]
        for first in range(0, most, step):
            turns = self._range(min(step, most - first))[None, :] + first
            # Taking a slot's last keys again does no harm.
            more = _gather(xp, keys, firsts[:, None] + xp.minimum(turns, lengths[:, None] - 1))
            held = xp.concat([held, xp.reshape(more, (held.shape[0], -1))], axis=1)
            held = self._distinct_smallest(held, count)
        put(buffers, distinct, self._padded(held, count))

    def unpack(self, keys: Array, scale: Scale, rows: Array, distances: Array) -> None:
        """Fill `rows` and `distances` from the first columns of `keys`."""
        keys = keys[:, : rows.shape[1]]
        rows[...] = rows_of(keys)
        distances[...] = self.xp.astype(scale.distances(values_of(keys)), distances.dtype)

    def search(self, lists: Lists, count: int, side: int) -> list[Array]:
        """Top-k buffers for the members of each side that has bounds, from their own lists.

        Lists are cut into blocks of one shape, and go through the product a tile's worth at once.
        """
        sides = lists.queries, lists.references
        shape = [min(side, math.ceil(np.diff(members.edges).mean())) for members in sides]
        blocks = blocks_of(lists.queries.edges, lists.references.edges, *shape)
        cost = math.prod(shape) + sum(shape) * (lists.queries.rows.shape[1] + 2 * count)
        step = max(1, side**2 // cost)
        found = [self.empty(m.ids.shape[0], count) for m in sides if m.bounds is not None]
        for start in range(0, len(blocks), step):
            spans = self.library.asarray(blocks[start : start + step])
            self._search_blocks(lists, spans, shape, count, found)
        return found

    def _search_blocks(
        self, lists: Lists, spans: Array, shape: list[int], count: int, found: list[Array]
    ) -> None:
        xp, sides = self.xp, (lists.queries, lists.references)
        origin = self._coordinates(lists, lists.references, spans[:, 2:3])
        members, points, ids, absent = [], [], [], []
        for number, side in enumerate(sides):
            start, stop = spans[:, 2 * number, None], spans[:, 2 * number + 1, None]
            wanted = start + self._range(shape[number])[None, :]
            members.append(xp.minimum(wanted, stop - 1))
            points.append(self._coordinates(lists, side, members[-1]) - origin)
            ids.append(_gather(xp, side.ids, members[-1]))
            absent.append(wanted >= stop)
        unused = absent[0][:, :, None] | absent[1][:, None, :]
        if lists.skip_own:
            unused = unused | (ids[0][:, :, None] == ids[1][:, None, :])
        values = xp.where(unused, math.inf, self._values(points[0], points[1], lists.squared))
        for number, buffers in enumerate(found):
            keys = keys_of(values.mT if number else values, ids[1 - number][:, None, :])
            keys = xp.sort(xp.reshape(keys, (-1, keys.shape[2])), axis=1, stable=False)
            present = xp.nonzero(~xp.reshape(absent[number], (-1,)))[0]
            slots = xp.take(xp.reshape(members[number], (-1,)), present)
            self.merge(buffers, slots, take(keys[:, : min(count, keys.shape[1])], present), count)

    def _coordinates(self, lists: Lists, side: Members, members: Array) -> Array:
        xp = self.xp
        raw = take(side.rows, take(side.places, xp.reshape(members, (-1,))))
        return xp.reshape(self.kernels.coordinates(raw, lists.frame), (*members.shape, -1))

    def _values(self, first: Array, second: Array, squared: bool) -> Array:
        xp = self.xp
        if not squared:
            gaps = (first[:, :, None, f] - second[:, None, :, f] for f in range(first.shape[2]))
            return sum(map(xp.abs, gaps))
        sizes = (
            xp.sum(first * first, axis=2)[:, :, None] + xp.sum(second * second, axis=2)[:, None, :]
        )
        values = sizes - 2 * (first @ second.mT)
        return xp.where(values > _ROUNDING * sizes, values, 0.0)

    def _distinct_smallest(self, keys: Array, count: int) -> Array:
        xp = self.xp
        by_row = xp.sort((keys & ROW_MASK) << 32 | keys >> 31, axis=1, stable=False)
        rows = by_row >> 32
        keys = (by_row & 2**32 - 1) << 31 | rows
        later = xp.where(rows[:, 1:] == rows[:, :-1], EMPTY, keys[:, 1:])
        return xp.sort(xp.concat([keys[:, :1], later], axis=1), axis=1, stable=False)[:, :count]

    def _padded(self, keys: Array, count: int) -> Array:
        return self.xp.concat([keys, self.empty(keys.shape[0], count)[:, count:]], axis=1)

    def _range(self, stop: int) -> Array:
        return self.xp.arange(stop, device=self.library.device)


def _gather(xp: Array, array: Array, index: Array) -> Array:
    taken = xp.take(array, xp.reshape(index, (-1,)), axis=0)
    return xp.reshape(taken, (*index.shape, *array.shape[1:]))


def blocks_of(ours: Ints, theirs: Ints, high: int, wide: int) -> Ints:
    """For each block: where its queries start and their list's stop, and so for its references."""
    down, across = -(-np.diff(ours) // high), -(-np.diff(theirs) // wide)
    number = np.repeat(np.arange(len(down)), down * across)
    row, column = np.divmod(np.arange(len(number)) - number.searchsorted(number), across[number])
    tops, lefts = ours[number] + row * high, theirs[number] + column * wide
    return np.column_stack([tops, ours[number + 1], lefts, theirs[number + 1]])
