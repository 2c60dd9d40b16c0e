"""Lists of references in rank order, for searches in which a query may take only the first few.

The lists and the plan are made on the device. The host learns only where each block starts.
"""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.pairs.sweep.tasks import Block, Task, one_way


@dataclass(frozen=True, eq=False)
class RankedLists:
    """Each row of a space has a rank, from 0, and is in one list. Blocks carry their ranks."""

    backend: Backend
    keys: Array  # list × stride + rank, ascending
    rows: Array  # the row of each key
    ranks: Array

    @classmethod
    def of(cls, backend: Backend, lists: Array, rank: Array) -> "RankedLists":
        xp = backend.xp
        keys = lists * (rank.shape[0] + 1) + rank
        rows = xp.argsort(keys, stable=False)
        return cls(backend, xp.take(keys, rows), rows, xp.take(rank, rows))

    def first_ranks(self, count: int) -> Array:
        """The lowest rank in each of `count` lists; for an empty one, more than any limit."""
        xp, starts = self.backend.xp, self._numbers(count) * self._stride
        firsts = _take_wrapped(xp, self.keys, xp.searchsorted(self.keys, starts)) - starts
        return xp.where(firsts < 0, self._stride, firsts)

    def tasks(self, space: Space, wanted: Array, queries: Array, limits: Array) -> list[Task]:
        """Tiles that pair each query with the references ranked below its limit, in chosen lists.

        `wanted` is a table of lists × queries, and the limits are ascending.
        """
        xp, (count, width) = self.backend.xp, wanted.shape
        pairs = xp.nonzero(xp.reshape(wanted, (-1,)))[0]
        if not pairs.shape[0]:
            return []
        lists = self._numbers(count)
        ends = xp.searchsorted(pairs, (lists + 1) * width)
        widest = xp.take(limits, _take_wrapped(xp, pairs, ends - 1) % width)
        spans = [xp.searchsorted(self.keys, lists * self._stride + end) for end in (0, widest)]
        starts, stops, ends = to_host(xp.stack([*spans, ends])).tolist()
        blocks = [
            (number, part)
            for number in np.flatnonzero(np.diff(ends, prepend=0)).tolist()
            for part in split(starts[number], stops[number], space.tile_rows)
        ]
        if not blocks:
            return []
        # A block serves the last queries of its list: those whose limit passes its first rank.
        keys = xp.take(self.keys, self.backend.asarray(np.array([b.start for _, b in blocks])))
        passed = xp.searchsorted(limits, keys % self._stride, side="right")
        firsts = to_host(xp.searchsorted(pairs, keys // self._stride * width + passed)).tolist()
        rows, tasks = xp.take(queries, pairs % width), []
        for (number, part), first in zip(blocks, firsts, strict=True):
            references = Block(self.rows[part], (self.ranks[part],))
            tasks += one_way(space, references, Block(rows[first : ends[number]]))
        return tasks

    @property
    def _stride(self) -> int:
        return self.keys.shape[0] + 1

    def _numbers(self, count: int) -> Array:
        return self.backend.xp.arange(count, device=self.backend.device)


def _take_wrapped(xp: Array, values: Array, places: Array) -> Array:
    """A place past either end belongs to an empty list, whose value is not used."""
    return xp.take(values, places % values.shape[0])


def list_numbers(backend: Backend, edges: Array) -> Array:
    """The list of each row, for rows that lie list by list between these edges."""
    xp = backend.xp
    rows = xp.arange(int(edges[-1]), device=backend.device)
    return xp.searchsorted(backend.asarray(edges[1:]), rows, side="right")
