"""Each cluster's border density, from only those pairs that could raise it."""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells
from gpudpc.pairs.closest import ranked_cells
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.rows import positions
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Arrays, Meeting, Reduction, Visit, sweep
from gpudpc.peaks.classic.decision import DecisionGraph

# Each cluster's densest rows go first: the borders that they find rule out most of the others.
_ROUND_SHARES = (1 / 64, 1 / 8, 1.0)


class Borders(NamedTuple):
    density: Floats  # the largest mean density over pairs within dc that cross the edge, or 0
    across: Ints  # the cluster on that pair's other side, or -1


def find_borders(space: Space, graph: DecisionGraph, rho: Floats, labels: Ints) -> Borders:
    border, across = np.zeros(labels.max() + 1), np.full(labels.max() + 1, -1)
    if len(border) == 1:
        return Borders(border, across)
    cells = Cells(graph.cell_order, graph.cell_edges)
    space, rho, labels = space.select(cells.order), rho[cells.order], labels[cells.order]
    reduction = _DensestForeign(space.geometry.value(graph.dc), space.geometry.tolerance)
    members = ranked_cells(cells, -rho)
    rounds = np.searchsorted(_ROUND_SHARES, _share_denser(rho, labels))
    for this_round in range(len(_ROUND_SHARES)):
        # How dense a row's partner must be to raise the border of the row's own cluster.
        needed = np.where(rounds == this_round, 2 * border[labels] - rho, np.inf)
        visits: list[Visit] = []
        for rows, touches in zip(members, graph.touches, strict=True):
            if len(rows):
                touching = np.flatnonzero(np.unpackbits(touches, count=len(rho)).view(bool))
                visits += _cell_visits(space, rows, touching, rho, labels, needed)
        for rows, partners in sweep(space, reduction, visits, (border, across)):
            means = (rho[rows] + rho[partners]) / 2
            for inside, outside in permutations((labels[rows], labels[partners])):
                np.maximum.at(border, inside, means)
                highest = means == border[inside]
                across[inside[highest]] = outside[highest]
    return Borders(border, across)


def _share_denser(rho: Floats, labels: Ints) -> Floats:
    """For each row, the share of its cluster that is denser."""
    order = np.lexsort((-rho, labels))
    sizes = np.bincount(labels)
    place = np.empty(len(order))
    place[order] = np.arange(len(order))
    return (place - (np.cumsum(sizes) - sizes)[labels]) / sizes[labels]


def _cell_visits(
    space: Space, members: Ints, touching: Ints, rho: Floats, labels: Ints, needed: Floats
) -> list[Visit]:
    """Tiles between a cell's rows, densest first, and the rows that come within dc of it."""
    touching = touching[needed[touching] < rho[members[0]]]
    # Most of a cell has one label, and visitors with that label need only see the rest.
    usual = np.bincount(labels[members]).argmax()
    alike = labels[touching] == usual
    meetings = (members, touching[~alike]), (members[labels[members] != usual], touching[alike])
    visits = []
    for hosts, visitors in meetings:
        hosts = hosts[rho[hosts] > needed[visitors].min(initial=np.inf)]
        for part in split(0, len(hosts), space.tile_rows):
            hopeful = visitors[needed[visitors] < rho[hosts[part.start]]]
            anchor = plans.block_of(hosts[part], (labels,))
            visits += plans.one_way(space, anchor, plans.block_of(hopeful, (labels,)))
    return visits


@dataclass(frozen=True)
class _DensestForeign(Reduction):
    radius: float
    tolerance: float

    def accepts(self, error: Error) -> bool:
        return error.at(self.radius) <= self.tolerance * self.radius

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        backend = meeting.backend
        # dc is itself a distance between two rows, and rounding must not drop that pair.
        radius = min(self.radius * (1 + 1e-14) + meeting.error.at(self.radius), 1e300)
        radius = min(radius, 1e30) if tile.precision.dtype == "float32" else radius
        labels = (backend.asarray(block.data[0]) for block in (meeting.rows, meeting.columns))
        return [backend.kernels.first_foreign(tile, radius, *labels)]

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[Ints, Ints]:
        hosts = positions(meeting.columns.rows)
        found = result[0] < len(hosts)
        return positions(meeting.rows.rows)[found], hosts[result[0][found]]
