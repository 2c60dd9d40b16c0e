"""Exact neighbours: one symmetric sweep that skips the tiles no neighbour can lie in."""

import numpy as np

from gpudpc.pairs import plans
from gpudpc.pairs.cells import cell_count, partition
from gpudpc.pairs.neighbors.lists import Neighbors, finish
from gpudpc.pairs.separation import cell_gaps
from gpudpc.pairs.shortlists import Shortlists
from gpudpc.pairs.space import Space

# Ranks are all that the graph method reads, and near ties are settled directly.
_RANKING_TOLERANCE = 1e-3
_TIE = 2e-5
_SPARE = 4  # candidates past the last place, in case they tie with it


def exact_neighbors(space: Space, count: int, rng: np.random.Generator, precise: bool) -> Neighbors:
    cells = partition(space, cell_count(space, 1), rng)
    space = space.select(cells.order)
    tolerance = space.geometry.tolerance if precise else _RANKING_TOLERANCE
    lists = Shortlists(len(space), min(count + _SPARE, len(space) - 1), tolerance)
    blocks, homes = cells.blocks(space.tile_rows)
    # A block's own rows come first: they give bounds that few rows of other blocks pass.
    lists.search(space, plans.diagonal(blocks, (lists.bounds(),)))
    bounds = lists.bounds()
    reach = np.array([bounds[block].max() for block in blocks]) * (1 + tolerance)
    wanted = cell_gaps(space, cells)[np.ix_(homes, homes)] <= np.maximum.outer(reach, reach)
    lists.search(space, plans.triangle(blocks, wanted, (bounds,)))
    return finish(space, lists, cells.order, count, 1.0, np.inf if precise else _TIE)
