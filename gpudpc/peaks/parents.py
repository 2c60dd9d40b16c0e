"""Delta and parent: each row's nearest denser row."""

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.indexing import inverse
from gpudpc.pairs.cells import Cells, cell_count, partition
from gpudpc.pairs.closest import closest
from gpudpc.pairs.separation import row_bounds
from gpudpc.pairs.space import Space


def nearest_denser(space: Space, rank: Array) -> tuple[Floats, Ints]:
    """Exact (delta, parent), given distinct ranks that are lower for denser rows.

    The densest row has parent -1 and the largest of the other deltas.
    """
    cells = partition(space, cell_count(space, len(space)), np.random.default_rng(0))
    space = space.select(cells.order)
    order = space.backend.xp.argsort(space.backend.asarray(rank), stable=False)
    return nearest_denser_in_cells(space, cells, row_bounds(space, cells, space, cells), order)


def nearest_denser_in_cells(
    space: Space, cells: Cells, bounds: Array, order: Array
) -> tuple[Floats, Ints]:
    """The same, for a space and bounds in the cells' order. `order` has the densest row first."""
    xp, cell_order = space.backend.xp, space.backend.asarray(cells.order)
    rank = xp.take(inverse(order), cell_order)
    values, found = closest(space, cells, bounds, rank, rank)
    values = xp.where(rank == 0, xp.max(xp.where(rank == 0, 0.0, values)), values)
    parent = xp.where(rank == 0, -1, xp.take(order, found))
    places = inverse(cell_order)
    values, parent = (to_host(xp.take(part, places)) for part in (values, parent))
    return space.geometry.distance(values), parent
