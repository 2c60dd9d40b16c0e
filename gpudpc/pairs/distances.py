"""A small matrix of distances, for maps and for methods that need them all."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs import plans
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Arrays, Block, Meeting, Reduction, sweep


def distance_matrix(space: Space, rows: Ints, columns: Ints) -> Floats:
    """The distance from each of `rows` to each of `columns`, through float64 products."""
    values = np.empty((len(rows), len(columns)))
    visitors = Block(rows, (np.arange(len(rows)),))
    anchors = (
        Block(columns[part], (np.arange(part.start, part.stop),))
        for part in split(0, len(columns), space.tile_rows)
    )
    visits = [visit for anchor in anchors for visit in plans.one_way(space, anchor, visitors)]
    for down, across, tile in sweep(space, _Values(), visits):
        values[down[0] : down[-1] + 1, across[0] : across[-1] + 1] = tile
    return space.geometry.distance(values)


class _Values(Reduction):
    def accepts(self, error: Error) -> bool:
        return error.relative < 1e-10

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        xp, values = meeting.backend.xp, meeting.backend.kernels.values(tile)
        return [(xp.where(values > meeting.error.absolute, values, 0.0),)]

    def finish(self, meeting: Meeting, result: Arrays) -> Arrays:
        return meeting.rows.data[0], meeting.columns.data[0], result[0]
