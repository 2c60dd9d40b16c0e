"""Delta and parent: each row's nearest denser row."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.pairs.cells import Cells, cell_count, partition
from gpudpc.pairs.closest import closest
from gpudpc.pairs.separation import row_floors
from gpudpc.pairs.space import Space


def nearest_denser(space: Space, rank: Ints) -> tuple[Floats, Ints]:
    """Exact (delta, parent), given distinct ranks that are lower for denser rows.

    The densest row has parent -1 and the largest of the other deltas.
    """
    cells = partition(space, cell_count(space, len(space)), np.random.default_rng(0))
    space = space.select(cells.order)
    return nearest_denser_in_cells(space, cells, row_floors(space, cells, space, cells), rank)


def nearest_denser_in_cells(
    space: Space, cells: Cells, floors: Floats, rank: Ints
) -> tuple[Floats, Ints]:
    """The same, for a space and floors in the cells' order. Ranks and results are in row order."""
    rank = rank[cells.order]
    values, found = closest(space, cells, floors, rank, rank)
    values[found < 0] = values[found >= 0].max(initial=0.0)
    parent = np.where(found < 0, -1, cells.order[found])
    return cells.unsort(space.geometry.distance(values)), cells.unsort(parent)
