"""Which blocks meet: the triangle of all pairs, or chosen rows against chosen rows."""

import numpy as np

from gpudpc.backends.arrays import Bools
from gpudpc.pairs.rows import Index, size, within
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Arrays, Block, Visit

# Tasks stay short, so that work balances and Ctrl-C is prompt.
_MUTUAL_VISITORS = 16
_ONE_WAY_VISITORS = 4


def block_of(rows: Index, data: Arrays = ()) -> Block:
    """A block with its share of arrays that have an entry for every row of the space."""
    return Block(rows, tuple(part[rows] for part in data))


def with_itself(block: Block) -> Visit:
    return Visit(block, [block._replace(own=np.arange(size(block.rows)))])


def diagonal(blocks: list[slice], data: Arrays = ()) -> list[Visit]:
    """The pairs inside each block."""
    return [with_itself(block_of(rows, data)) for rows in blocks]


def triangle(blocks: list[slice], wanted: Bools | None = None, data: Arrays = ()) -> list[Visit]:
    """Each pair of different blocks once, or those that a blocks × blocks table wants."""
    ready = [block_of(rows, data) for rows in blocks]
    visits = []
    for place, anchor in enumerate(ready):
        later = np.arange(place + 1, len(ready))
        visitors = [ready[i] for i in (later if wanted is None else later[wanted[place, later]])]
        visits += _tasks(anchor, visitors, mutual=True)
    # Tasks with the same visitors run together, so that a disk or a network gives each block once
    # for all of them.
    panel = {id(block): place // _MUTUAL_VISITORS for place, block in enumerate(ready)}
    return sorted(visits, key=lambda visit: panel[id(visit.visitors[0])])


def one_way(space: Space, anchor: Block, visitors: Block) -> list[Visit]:
    """Any number of visiting rows against an anchor that fits in a tile."""
    rows = visitors.rows
    parts = [
        Block(within(rows, part), tuple(array[part] for array in visitors.data))
        for part in split(0, size(rows), space.tile_rows)
    ]
    return _tasks(anchor, parts, mutual=False)


def _tasks(anchor: Block, visitors: list[Block], mutual: bool) -> list[Visit]:
    most = _MUTUAL_VISITORS if mutual else _ONE_WAY_VISITORS
    return [Visit(anchor, visitors[part], mutual) for part in split(0, len(visitors), most)]
