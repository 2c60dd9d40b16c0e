"""Delta and parent: each row's nearest denser row."""

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.indexing import inverse
from gpudpc.pairs.ivf.bounds import row_bounds
from gpudpc.pairs.ivf.lists import InvertedLists, build_lists, list_count
from gpudpc.pairs.reductions.closest import closest
from gpudpc.pairs.sweep.space import Space


def nearest_denser(space: Space, rank: Array) -> tuple[Floats, Ints]:
    """Exact (delta, parent), given distinct ranks that are lower for denser rows.

    The densest row has parent -1 and the largest of the other deltas.
    """
    lists = build_lists(space, list_count(space, len(space)), np.random.default_rng(0))
    space = space.select(lists.order)
    order = space.backend.xp.argsort(space.backend.asarray(rank), stable=False)
    return nearest_denser_in_lists(space, lists, row_bounds(space, lists, space, lists), order)


def nearest_denser_in_lists(
    space: Space, lists: InvertedLists, bounds: Array, order: Array
) -> tuple[Floats, Ints]:
    """The same, for a space and bounds in the lists' order. `order` has the densest row first."""
    xp, list_order = space.backend.xp, space.backend.asarray(lists.order)
    rank = xp.take(inverse(order), list_order)
    values, found = closest(space, lists, bounds, rank, rank)
    values = xp.where(rank == 0, xp.max(xp.where(rank == 0, 0.0, values)), values)
    parent = xp.where(rank == 0, -1, xp.take(order, found))
    places = inverse(list_order)
    values, parent = (to_host(xp.take(part, places)) for part in (values, parent))
    return space.geometry.distance(values), parent
