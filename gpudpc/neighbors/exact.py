"""Exact neighbours on any geometry: sweeps that skip the tiles no neighbour can lie in."""

import math
from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.generic import Side
from gpudpc.backends.indexing import take
from gpudpc.backends.search.keys import bounds_of, keys_of, rows_of
from gpudpc.backends.tiles import Tile
from gpudpc.neighbors.buffers import TopK
from gpudpc.neighbors.results import finish
from gpudpc.pairs.ivf.bounds import list_gaps
from gpudpc.pairs.ivf.lists import build_lists, list_count
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep.fold import Partial
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.pairs.sweep.tasks import Block, Task, diagonal, numbers, one_way, triangle

# Ranks are all that the graph method reads, and near ties are settled directly.
_RANKING_TOLERANCE = 1e-3
_TIE = 2e-5
_SPARE = 4  # candidates past the last place, in case they tie with it


def exact_neighbors(
    space: Space, count: int, rng: np.random.Generator, precise: bool
) -> tuple[Array, Array]:
    """Indices and distances, from one symmetric sweep."""
    xp = space.backend.xp
    lists = build_lists(space, list_count(space, 1), rng)
    ordered, order = space.select(lists.order), space.backend.asarray(lists.order)
    tolerance = space.geometry.tolerance if precise else _RANKING_TOLERANCE
    kept = min(count + _SPARE, len(space) - 1)
    blocks, assigned = lists.blocks(space.tile_rows)
    # A block's own rows come first: they give bounds that few rows of other blocks pass.
    fold = _Nearest(len(space), kept, tolerance, order, _unbounded(space, len(space)))
    state = ordered.fold(fold, diagonal(blocks))
    if len(blocks) > 1:
        bounds = bounds_of(state[0], kept)
        radii = to_host(xp.stack([xp.max(bounds[block]) for block in blocks])) * (1 + tolerance)
        wanted = list_gaps(ordered, lists)[np.ix_(assigned, assigned)] <= np.maximum.outer(
            radii, radii
        )
        fold = _Nearest(len(space), kept, tolerance, order, bounds)
        state = ordered.fold(fold, triangle(blocks, wanted), state)
    buffers = take(state[0], xp.argsort(order))
    return finish(space, buffers, count, math.inf if precise else _TIE, kept - count)


def exact_search(space: Space, queries: int, count: int) -> tuple[Array, Array]:
    """Indices and distances for the geometry's queries, which are not among its rows."""
    kept, everyone = min(count + _SPARE, len(space)), Block(slice(0, queries))
    blocks = split(0, len(space), space.tile_rows)
    tasks = [task for block in blocks for task in one_way(space, Block(block), everyone)]
    fold = _Nearest(queries, kept, _RANKING_TOLERANCE, None, _unbounded(space, queries))
    return finish(space, space.fold(fold, tasks)[0], count, _TIE, kept - count)


def exact_lists(space: Space, rows: Ints, count: int) -> Array:
    """The indices of the neighbours of a few rows, which are in increasing order."""
    tasks = []
    for block in split(0, len(space), space.tile_rows):
        inside = (rows >= block.start) & (rows < block.stop)
        tasks += one_way(space, Block(block), Block(rows[~inside]))
        if inside.any():
            tasks.append(Task(Block(block), [Block(rows[inside], (), rows[inside] - block.start)]))
    fold = _Nearest(len(space), count, _RANKING_TOLERANCE, None, _unbounded(space, len(space)))
    return rows_of(take(space.fold(fold, tasks)[0], rows)[:, :count])


def exact_additions(space: Space, bounds: Array, count: int) -> Array:
    """Top-k buffers from the pairs with a new row. The old rows come first, and have `bounds`."""
    first = bounds.shape[0]
    new = split(first, len(space), space.tile_rows)
    tasks = diagonal(new) + triangle(new)
    for old in split(0, first, space.tile_rows):
        tasks += [Task(Block(old), [Block(block)], symmetric=True) for block in new]
    bounds = space.backend.xp.concat([bounds, _unbounded(space, len(space) - first)])
    return space.fold(_Nearest(len(space), count, _RANKING_TOLERANCE, None, bounds), tasks)[0]


def _unbounded(space: Space, size: int) -> Array:
    xp = space.backend.xp
    return xp.full(size, math.inf, dtype=xp.float64, device=space.backend.device)


@dataclass(frozen=True, eq=False)
class _Nearest(TopK, Reduction):
    tolerance: float
    ids: Array | None  # the number that each row has in keys, if not its own
    bounds: Array

    def accepts(self, error: Error) -> bool:
        return error.relative <= self.tolerance / 4

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        def bounds(block: Block) -> Array:
            ours = take(self.bounds, block.rows)
            return ours + context.error.at(ours)

        theirs = bounds(context.references) if symmetric else None
        return context.backend.kernels.nearest(tile, self.count, bounds(context.queries), theirs)

    def doubtful(self, context: TileContext, side: Side) -> Array:
        least = context.error.absolute / (self.tolerance - context.error.relative)
        return context.backend.xp.any(side[0] < least, axis=1)

    def collect(self, context: TileContext, side: Side) -> Partial:
        backend, xp, (values, columns) = context.backend, context.backend.xp, side
        rows = context.references.rows
        ids = numbers(backend, rows) if self.ids is None else take(self.ids, rows)
        found = xp.reshape(take(ids, xp.reshape(columns, (-1,))), columns.shape)
        slots = context.queries.rows
        slots = slots if isinstance(slots, slice) else backend.asarray(slots)
        return slots, xp.sort(keys_of(values, found), axis=1, stable=False)
