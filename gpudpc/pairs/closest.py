"""The one closest row, exactly: sort each cell, then take a masked minimum over it."""

from dataclasses import replace

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells, cell_count, home_cells, partition
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import positions
from gpudpc.pairs.separation import row_floors
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Arrays, Block, Meeting, Reduction, Visit, sweep

# How many more cells a row tries in each round. Most rows are done after the first.
_ROUND_WIDTHS = (1, 3, 12, None)
# With fewer guests, making cells takes longer than trying every row.
_GUESTS_FOR_CELLS = 1000


def ranked_cells(cells: Cells, rank: Ints | Floats) -> list[Ints]:
    """Each cell's rows, lowest rank first."""
    return [span.start + np.argsort(rank[span]) for span in cells.spans]


def closest(
    space: Space, cells: Cells, floors: Floats, rank: Ints, visitor_rank: Ints
) -> tuple[Floats, Ints]:
    """For each visiting row, the value and place of the closest row of lower rank, or (inf, -1).

    Ties go to the lower rank. The space's rows are in the cells' order. `floors`, cells ×
    visitors, bounds each cell's values from below, and is overwritten.
    """
    best = np.full(len(visitor_rank), np.inf)
    found = np.full(len(visitor_rank), -1)
    members = ranked_cells(cells, rank)
    for cell, rows in enumerate(members):
        floors[cell, visitor_rank <= (rank[rows[0]] if len(rows) else np.inf)] = np.inf
    active = np.arange(len(best))
    for width in _ROUND_WIDTHS:
        ceiling = np.minimum(best[active], _widest(floors, width))
        ceiling = np.minimum(ceiling, 2e38).astype(np.float32)
        visits: list[Visit] = []
        for cell, rows in enumerate(members):
            chosen = np.flatnonzero(floors[cell] <= ceiling)
            floors[cell, chosen] = np.inf
            visitors = active[chosen]
            for part in split(0, len(rows) if len(chosen) else 0, space.tile_rows):
                limits = np.searchsorted(rank[rows[part]], visitor_rank[visitors])
                block = Block(visitors, (limits, best[visitors])).subset(np.flatnonzero(limits))
                visits += plans.one_way(space, Block(rows[part]), block)
        for rows, values, others in sweep(space, _Closest(), visits, (best, found)):
            tied = (values == best[rows]) & (rank[others] < rank[found[rows]])
            better = (values < best[rows]) | tied
            best[rows[better]], found[rows[better]] = values[better], others[better]
        unsettled = floors.min(axis=0) <= np.minimum(best[active], 2e38)
        active, floors = active[unsettled], floors.compress(unsettled, axis=1)
        if not len(active):
            break
    return best, found


def closest_to_guests(space: Space, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each guest's closest row in a space of points, and its distance. Ties go to the lower row."""
    points = space.geometry
    assert isinstance(points, Points)
    guests = points.visitors
    if len(guests) < _GUESTS_FOR_CELLS:
        cells = Cells.runs(len(space), 1)
    else:
        cells = partition(space, cell_count(space, len(guests)), rng)
    homes = Cells.runs(len(guests), 1)
    if cells.centres is not None:
        homes = Cells.around(cells.centres, home_cells(space, cells.centres, guests))
        guests = guests.select(homes.order)
    hosts = points.rows if cells.centres is None else points.rows.select(cells.order)
    floors = row_floors(
        space.of(replace(points, rows=hosts, guests=None)),
        cells,
        space.of(replace(points, rows=guests, guests=None)),
        homes,
    )
    together = space.of(replace(points, rows=hosts, guests=guests))
    values, found = closest(together, cells, floors, cells.order, np.full(len(guests), len(space)))
    return homes.unsort(cells.order[found]), homes.unsort(points.distance(values))


def _widest(floors: Floats, width: int | None) -> Floats | float:
    """Each visitor's `width`-th lowest floor."""
    if width is None or width >= len(floors):
        return np.inf
    return floors.min(axis=0) if width == 1 else np.sort(floors.T.copy())[:, width - 1]


class _Closest(Reduction):
    def accepts(self, error: Error) -> bool:
        return True

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        limits = meeting.backend.asarray(meeting.rows.data[0])
        return [meeting.backend.kernels.masked_minimum(tile, limits)]

    def doubtful(self, meeting: Meeting, result: Arrays) -> Bools:
        least, _, runner_up = result
        near_tie = runner_up <= least + 2 * meeting.error.at(np.abs(least))
        return near_tie & self._promising(meeting, least)

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[Ints, Floats, Ints]:
        promising = self._promising(meeting, result[0])
        rows = positions(meeting.rows.rows)[promising]
        others = positions(meeting.columns.rows)[result[1][promising]]
        if not len(rows):
            return rows, np.empty(0), others
        return rows, to_host(meeting.geometry.pair_values(meeting.backend, rows, others)), others

    @staticmethod
    def _promising(meeting: Meeting, least: Floats) -> Bools:
        best = meeting.rows.data[1]
        return least <= best * (1 + 1e-12) + meeting.error.at(best)
