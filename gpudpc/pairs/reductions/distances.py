"""A small matrix of distances, for maps and for methods that need them all."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep.fold import Partial
from gpudpc.pairs.sweep.reduction import TileContext, TileMap
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.pairs.sweep.tasks import Block, one_way


def distance_matrix(space: Space, rows: Ints, columns: Ints) -> Floats:
    """The distance from each of `rows` to each of `columns`, through float64 products."""
    values = np.empty((len(rows), len(columns)))
    queries = Block(rows, (np.arange(len(rows)),))
    blocks = (
        Block(columns[part], (np.arange(part.start, part.stop),))
        for part in split(0, len(columns), space.tile_rows)
    )
    tasks = [task for references in blocks for task in one_way(space, references, queries)]
    for down, across, tile in _Values().on_host(space, tasks):
        values[down[0] : down[-1] + 1, across[0] : across[-1] + 1] = tile
    return space.geometry.distance(values)


class _Values(TileMap):
    def accepts(self, error: Error) -> bool:
        return error.relative < 1e-10

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        xp, values = context.backend.xp, context.backend.kernels.values(tile)
        return [(xp.where(values > context.error.absolute, values, 0.0),)]

    def collect(self, context: TileContext, side: Side) -> Partial:
        return context.queries.data[0], context.references.data[0], side[0]
