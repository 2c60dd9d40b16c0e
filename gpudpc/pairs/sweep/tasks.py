"""The units of a sweep: blocks of rows, and tasks that pair them into tiles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Bools
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take
from gpudpc.data.rows import size, within
from gpudpc.pairs.sweep.space import Space, split

# Tasks stay short, so that work balances and Ctrl-C is prompt.
_SYMMETRIC_TILES = 16
_ONE_WAY_TILES = 4


class Block(NamedTuple):
    """Some rows, and what the reduction needs to know of each. Arrays may lie on the device."""

    rows: slice | Array
    data: tuple[Array, ...] = ()
    own: slice | Array | None = None  # each row's place among the references, if it has one

    def subset(self, chosen: Array) -> "Block":
        own = None if self.own is None else _part(self.own, chosen)
        return Block(_part(self.rows, chosen), tuple(take(part, chosen) for part in self.data), own)


class Task(NamedTuple):
    """A block of references, and the blocks of queries that each form a tile with it."""

    references: Block  # the tiles' columns
    queries: Sequence[Block]  # their rows
    symmetric: bool = False  # whether the references get a result from each tile too


def block_of(rows: slice | Array, data: tuple[Array, ...] = ()) -> Block:
    """A block with its share of arrays that have an entry for every row of the space."""
    return Block(rows, tuple(take(part, rows) for part in data))


def with_itself(block: Block) -> Task:
    return Task(block, [block._replace(own=slice(0, size(block.rows)))])


def diagonal(blocks: list[slice], data: tuple[Array, ...] = ()) -> list[Task]:
    """The pairs inside each block."""
    return [with_itself(block_of(rows, data)) for rows in blocks]


def triangle(
    blocks: list[slice], wanted: Bools | None = None, data: tuple[Array, ...] = ()
) -> list[Task]:
    """Each pair of different blocks once, or those that a blocks × blocks table wants."""
    ready = [block_of(rows, data) for rows in blocks]
    tasks = []
    for place, references in enumerate(ready):
        later = np.arange(place + 1, len(ready))
        queries = [ready[i] for i in (later if wanted is None else later[wanted[place, later]])]
        tasks += _tasks(references, queries, symmetric=True)
    # Tasks with the same queries run together, so that a disk or a network gives each block once
    # for all of them.
    panel = {id(block): place // _SYMMETRIC_TILES for place, block in enumerate(ready)}
    return sorted(tasks, key=lambda task: panel[id(task.queries[0])])


def one_way(space: Space, references: Block, queries: Block) -> list[Task]:
    """Any number of queries against references that fit in a tile."""
    rows = queries.rows
    parts = [
        Block(within(rows, part), tuple(take(array, part) for array in queries.data))
        for part in split(0, size(rows), space.tile_rows)
    ]
    return _tasks(references, parts, symmetric=False)


def _tasks(references: Block, queries: list[Block], symmetric: bool) -> list[Task]:
    most = _SYMMETRIC_TILES if symmetric else _ONE_WAY_TILES
    return [Task(references, queries[part], symmetric) for part in split(0, len(queries), most)]


def numbers(backend: Backend, index: slice | Array) -> Array:
    """An index's row numbers, on the backend's device."""
    if isinstance(index, slice):
        return backend.xp.arange(index.start, index.stop, device=backend.device)
    return backend.asarray(index)


def _part(index: slice | Array, chosen: Array) -> Array:
    return chosen + index.start if isinstance(index, slice) else take(index, chosen)
